// Package term makes text fit for a terminal: harmless, coloured, aligned and paged.
package term

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Safe returns text that cannot drive a terminal. Colour codes, which tools
// print all the time, are dropped; other control characters are shown as
// symbols or escapes. Tabs and line feeds stay.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		codeLength := colourCodeLength(text)
		switch {
		case codeLength > 0:
			size = codeLength
		case strings.HasPrefix(text, "\r\n"):
			// The carriage return is dropped.
		case r < ' ' && isControl(r):
			out.WriteRune('␀' + r) // Unicode has a symbol for each, in the same order
		case isControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// isControl reports whether r can drive a terminal. That includes the marks that reorder the text around them.
func isControl(r rune) bool {
	if unicode.IsControl(r) {
		return r != '\n' && r != '\t'
	}
	return (r >= 0x202a && r <= 0x202e) || (r >= 0x2066 && r <= 0x2069)
}

// colourCodeLength returns the length of the SGR sequence that starts text, or 0.
func colourCodeLength(text string) int {
	parameters, ok := strings.CutPrefix(text, "\x1b[")
	if !ok {
		return 0
	}
	rest := strings.TrimLeft(parameters, "0123456789;")
	if !strings.HasPrefix(rest, "m") {
		return 0
	}
	return len(text) - len(rest) + 1
}

// Line returns text as Safe does, but with tabs and line breaks turned into spaces.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, Safe(text))
}

// Width returns the columns that text takes up.
func Width(text string) int {
	if !strings.ContainsFunc(text, needsMeasuring) {
		return utf8.RuneCountInString(text)
	}
	return ansi.StringWidth(text)
}

// needsMeasuring reports whether r is other than printable ASCII or the ellipsis, which take one column each.
func needsMeasuring(r rune) bool { return (r < ' ' || r > '~') && r != '…' }

// Cut shortens text to width columns, ending it with an ellipsis. A width of 0 is no limit.
func Cut(text string, width int) string {
	if width <= 0 || Width(text) <= width {
		return text
	}
	return ansi.Truncate(text, width, "…")
}

// CutStart shortens text as Cut does, but from its start. It suits a path, whose end matters most.
func CutStart(text string, width int) string {
	excess := Width(text) - width
	if width <= 0 || excess <= 0 {
		return text
	}
	cut := ansi.TruncateLeft(text, excess+1, "…")
	if Width(cut) > width { // the cut fell inside a wide character
		cut = ansi.TruncateLeft(text, excess+2, "…")
	}
	return cut
}

// A Style is a terminal's SGR parameters.
type Style string

// The styles.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Blue    Style = "34"
	Magenta Style = "35"
	Cyan    Style = "36"
	Match   Style = "1;31"
)
