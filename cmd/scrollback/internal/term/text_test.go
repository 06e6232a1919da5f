package term

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext ไทย\n":     "plain\ttext ไทย\n",
		"\x1b[1;31mred\x1b[m":   "red",
		"\x1b]0;title\a\x1b[2J": "␛]0;title␇␛[2J",
		"a\r\nb\rc":             "a\nb␍c",
		"\u009b\x7f\u202e\x9b":  `\u009b\u007f\u202e` + "\ufffd",
	} {
		if got := Safe(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add("\x1b[31m한글 🚀\n\x1b[", uint8(4))
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		line := Line(text)
		if !utf8.ValidString(line) || strings.ContainsFunc(line, isControl) || strings.ContainsAny(line, "\n\t") {
			t.Fatalf("%q became %q", text, line)
		}
		if cut := Cut(line, int(width)+2); utf8.RuneCountInString(cut) > utf8.RuneCountInString(line)+1 {
			t.Fatalf("%q grew to %q", line, cut)
		}
	})
}
