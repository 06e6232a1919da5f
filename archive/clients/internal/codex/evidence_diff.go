package codex

import (
	"strings"

	"scrollback/internal/evidence"
)

// applyHunks returns text with the hunks of one file's part of a patch applied. They name no line
// numbers, and the client is lenient in placing them. So this reports false unless each fits
// exactly, and in only one place.
func applyHunks(text, hunks string) (string, bool) {
	if strings.Contains(text, "\r") || !strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\n\n") {
		return "", false // releases differ in what they make of such line ends
	}
	rest := "\n" + text // each line follows a line end, so that a match starts where a line does
	var out strings.Builder
	for hunk := range strings.SplitSeq("\n"+hunks, "\n@@") {
		_, body, _ := strings.Cut(hunk, "\n")
		if body == "" {
			continue
		}
		before, after := evidence.SidesOfHunk(body)
		old := "\n" + strings.Join(before, "")
		at := strings.Index(rest, old)
		if len(before) == 0 || at < 0 || at != strings.LastIndex(rest, old) {
			return "", false
		}
		out.WriteString(rest[1 : at+1])
		out.WriteString(strings.Join(after, ""))
		rest = rest[at+len(old)-1:]
	}
	out.WriteString(rest[1:])
	return out.String(), true
}
