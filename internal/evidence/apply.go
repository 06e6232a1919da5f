package evidence

import (
	"fmt"
	"slices"
	"strings"
)

// Replace returns text with old replaced. It reports false unless old occurs exactly once or, if all is set, at least once.
func Replace(text, old, replacement string, all bool) (string, bool) {
	found := strings.Count(text, old)
	if old == "" || found == 0 || found > 1 && !all {
		return "", false
	}
	return strings.ReplaceAll(text, old, replacement), true
}

// ApplyUnifiedDiff returns text with a unified diff applied. It reports false unless each hunk fits
// exactly, at the line that it names.
func ApplyUnifiedDiff(text, diff string) (string, bool) {
	lines := slices.Collect(strings.Lines(text))
	var out strings.Builder
	next := 0 // the first of lines that no hunk has reached
	hunks := strings.Split("\n"+diff, "\n@@ ")[1:]
	for _, hunk := range hunks {
		header, body, _ := strings.Cut(hunk, "\n")
		var start int
		if _, err := fmt.Sscanf(header, "-%d", &start); err != nil {
			return "", false
		}
		old, replacement := SidesOfHunk(body)
		if len(old) > 0 {
			start-- // a hunk with no old lines names the line before it
		}
		if start < next || start > len(lines)-len(old) || !slices.Equal(lines[start:start+len(old)], old) {
			return "", false
		}
		out.WriteString(strings.Join(lines[next:start], ""))
		out.WriteString(strings.Join(replacement, ""))
		next = start + len(old)
	}
	out.WriteString(strings.Join(lines[next:], ""))
	return out.String(), len(hunks) > 0
}

// SidesOfHunk returns the lines of a hunk as they were before it and after it, with their line ends.
func SidesOfHunk(hunk string) (before, after []string) {
	lines := strings.Split(strings.TrimSuffix(hunk, "\n"), "\n")
	for i, line := range lines {
		if line == "" { // an empty line of context that has lost its space
			line = " "
		}
		text := line[1:]
		if i+1 == len(lines) || !strings.HasPrefix(lines[i+1], `\ No newline`) {
			text += "\n"
		}
		if line[0] == ' ' || line[0] == '-' {
			before = append(before, text)
		}
		if line[0] == ' ' || line[0] == '+' {
			after = append(after, text)
		}
	}
	return before, after
}
