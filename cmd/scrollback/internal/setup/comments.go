package setup

import "strings"

// A span is a part of a text, by its offsets.
type span struct{ start, end int }

// findComments lists the // and /* */ comments in JSON. A line comment does not include its line end.
// One that is never closed is no comment, and so is left for the parser to refuse.
func findComments(text string) []span {
	var found []span
	quoted := false
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		length := 0
		switch {
		case quoted && text[i] == '\\':
			i++
		case text[i] == '"':
			quoted = !quoted
		case quoted:
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			length = len(strings.TrimSuffix(line, "\r"))
		case strings.HasPrefix(rest, "/*"):
			inner, _, closed := strings.Cut(rest[len("/*"):], "*/")
			if !closed {
				return found
			}
			length = len("/*") + len(inner) + len("*/")
		}
		if length > 0 {
			found = append(found, span{i, i + length})
			i += length - 1
		}
	}
	return found
}

// blankComments returns JSON with spaces in place of its comments. All else keeps its offset and its line.
func blankComments(text string) string {
	blanked := []byte(text)
	for _, comment := range findComments(text) {
		for i := comment.start; i < comment.end; i++ {
			if blanked[i] != '\n' {
				blanked[i] = ' '
			}
		}
	}
	return string(blanked)
}

// throughComments returns the text between two JSON values as far as the end of its last comment.
func throughComments(gap string) string {
	all := findComments(gap)
	if len(all) == 0 {
		return ""
	}
	return gap[:all[len(all)-1].end]
}

// afterComments returns comments followed by text, on a new line if the last comment would otherwise swallow it.
func afterComments(comments, text string) string {
	all := findComments(comments)
	endsInLineComment := len(all) > 0 && strings.HasPrefix(comments[all[len(all)-1].start:], "//")
	if endsInLineComment && !strings.HasPrefix(strings.TrimPrefix(text, "\r"), "\n") {
		return comments + "\n" + text
	}
	return comments + text
}

// withoutComma returns the text between two JSON values without the comma that divides them, if it has one.
func withoutComma(gap string) string {
	beforeKey, _, _ := strings.Cut(blankComments(gap), `"`)
	if at := strings.IndexByte(beforeKey, ','); at >= 0 {
		return gap[:at] + gap[at+1:]
	}
	return gap
}
