package mask

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// PrivateKey is the Kind of a private key.
const PrivateKey = "private-key"

var (
	keyArmour = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`-----(BEGIN|END) ?([A-Z0-9 _-]{0,100}PRIVATE KEY(?: BLOCK)?)-----`)
	})
	base64Run = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(base64 + `{8,}=*`) })
)

// A full line of a key has at least this many characters.
const leastKeyLine = 40

// An armourLine is the line that begins or ends a private key.
type armourLine struct {
	Span
	begins bool
	label  string
}

// findPrivateKeys returns the keys in text. All between a key's BEGIN and END lines is masked. Where only one of those
// lines is there, as in the output of head or tail, the runs of base64 beside it are.
func findPrivateKeys(text []byte) []Secret {
	const longestKey = 16 << 10
	armour := findArmour(text)
	if len(armour) == 0 {
		return nil
	}
	var found []Secret
	previous := armourLine{}
	for _, next := range append(armour, armourLine{Span: Span{len(text), len(text)}, begins: true}) {
		between := Span{previous.End, next.Start}
		switch {
		case previous.begins && !next.begins && between.End-between.Start <= longestKey:
			found = append(found, Secret{Span: between, doubtful: true})
			found = appendKey(found, text, previous.label, keyLines(text, between))
		case previous.begins:
			lines := keyLines(text, Span{between.Start, min(between.End, between.Start+longestKey)})
			found = appendKey(found, text, previous.label, adjoining(lines, previous.Span))
			found = appendDoubtful(found, lines)
			found = appendDoubtful(found, cutLine(text, between))
		case !next.begins:
			lines := keyLines(text, Span{max(between.Start, between.End-longestKey), between.End})
			slices.Reverse(lines)
			near := slices.Clone(adjoining(lines, next.Span))
			slices.Reverse(near)
			found = appendKey(found, text, next.label, near)
			found = appendDoubtful(found, lines)
		}
		previous = next
	}
	return slices.DeleteFunc(found, func(s Secret) bool { return s.Start == s.End })
}

// findArmour returns the BEGIN and END lines in text. It runs the pattern only near the words that they all have.
func findArmour(text []byte) []armourLine {
	const words, reach = "PRIVATE KEY", 120
	var lines []armourLine
	for done := 0; ; {
		at := bytes.Index(text[done:], []byte(words))
		if at < 0 {
			return lines
		}
		start := done + max(0, at-reach)
		done += at + len(words)
		near := text[start:min(len(text), done+len(" BLOCK-----"))]
		if m := keyArmour().FindSubmatchIndex(near); m != nil {
			lines = append(lines, armourLine{Span{start + m[0], start + m[1]}, near[m[2]] == 'B', string(near[m[4]:m[5]])})
			done = max(done, start+m[1])
		}
	}
}

// keyLines returns the runs of base64 in a part of text that may be lines of a key: full ones, and a last, short one.
func keyLines(text []byte, within Span) []Span {
	var lines []Span
	afterFull := false
	for _, run := range base64Run().FindAllIndex(text[within.Start:within.End], -1) {
		line := Span{within.Start + run[0], within.Start + run[1]}
		if line.Start > 0 && text[line.Start-1] == '\\' {
			line.Start++ // past the n of an escaped line feed
		}
		full := line.End-line.Start >= leastKeyLine
		if full || afterFull && gap(lines[len(lines)-1], line) <= longestLineBreak && endsKey(text[line.End:]) {
			lines = append(lines, line)
		}
		afterFull = full
	}
	return lines
}

// cutLine returns the run of base64, if any, that the first ellipsis in a part of text cuts short, as in a title.
func cutLine(text []byte, within Span) []Span {
	const longestTitle = 1 << 10
	at := bytes.Index(text[within.Start:min(within.End, within.Start+longestTitle)], []byte("…"))
	if at < 0 {
		return nil
	}
	return []Span{{runStart(text, within.Start+at, at, isBase64), within.Start + at}}
}

// longestLineBreak is the most bytes between two lines of a key. They may be escaped, indented and numbered.
const longestLineBreak = 32

// endsKey reports whether rest, which follows a short run of base64, goes on to the END line.
func endsKey(rest []byte) bool {
	const end = "-----END"
	return bytes.Contains(rest[:min(len(rest), longestLineBreak+len(end))], []byte(end))
}

// gap returns the number of bytes between two spans, in either order.
func gap(a, b Span) int { return max(a.Start, b.Start) - min(a.End, b.End) }

// adjoining returns the first of lines, as far as each lies next to the one before it, and the first next to armour.
func adjoining(lines []Span, armour Span) []Span {
	const longestHeaders = 160 // such as Proc-Type and DEK-Info
	previous, most := armour, longestHeaders
	for i, line := range lines {
		if gap(previous, line) > most {
			return lines[:i]
		}
		previous, most = line, longestLineBreak
	}
	return lines
}

// appendKey appends the key that has these lines. It leaves out a line that all OpenSSH keys of one type begin with.
func appendKey(found []Secret, text []byte, label string, lines []Span) []Secret {
	const openSSHHeader, openSSHWidth = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU", 70
	var values []string
	for _, line := range lines {
		value := string(text[line.Start:line.End])
		if !strings.HasPrefix(value, openSSHHeader) || len(value) > openSSHWidth {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return found
	}
	span := Span{lines[0].Start, lines[len(lines)-1].End}
	return append(found, Secret{Span: span, Kind: PrivateKey, Label: label, Value: strings.Join(values, "\n")})
}

func appendDoubtful(found []Secret, spans []Span) []Secret {
	for _, span := range spans {
		found = append(found, Secret{Span: span, doubtful: true})
	}
	return found
}
