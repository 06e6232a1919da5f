package conversation

import "testing"

func TestParseSpan(t *testing.T) {
	for text, want := range map[string]Span{"7": {7, 7}, "7-9": {7, 9}, "7 - 9": {7, 9}, "7..9": {7, 9}, "7:9": {7, 9}, "7-": {7, 0}, "-9": {0, 9}} {
		if got, err := ParseSpan(text); got != want || err != nil {
			t.Errorf("ParseSpan(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-", "0", "9-7", "7--9", "a", "1 2", "99999999999999999999"} {
		if got, err := ParseSpan(text); err == nil {
			t.Errorf("ParseSpan(%q) = %v", text, got)
		}
	}
}

func FuzzParseSpan(f *testing.F) {
	f.Add("12-40")
	f.Fuzz(func(t *testing.T, text string) {
		if span, err := ParseSpan(text); err == nil && (span == Span{} || !span.Has(max(1, span.From))) {
			t.Errorf("ParseSpan(%q) = %v", text, span)
		}
	})
}
