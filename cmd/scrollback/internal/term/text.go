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
		switch n := colourCode(text); {
		case n > 0:
			size = n
		case strings.HasPrefix(text, "\r\n"):
		case r < ' ' && isControl(r):
			out.WriteRune('␀' + r)
		case isControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// isControl includes the marks that reorder the text around them.
func isControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// colourCode returns the length of the SGR sequence that starts text, or 0.
func colourCode(text string) int {
	parameters, ok := strings.CutPrefix(text, "\x1b[")
	if rest := strings.TrimLeft(parameters, "0123456789;"); ok && strings.HasPrefix(rest, "m") {
		return len(text) - len(rest) + 1
	}
	return 0
}

// Line is Safe for text that must stay on one line.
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
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return len(text)
	}
	return ansi.StringWidth(text)
}

// Cut shortens text to width columns, ending it with an ellipsis. A width of 0 is no limit.
func Cut(text string, width int) string {
	if width <= 0 || Width(text) <= width {
		return text
	}
	return ansi.Truncate(text, width, "…")
}

// CutStart is Cut for text whose end matters most, such as a path.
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
