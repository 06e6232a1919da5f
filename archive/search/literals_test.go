package search

import (
	"testing"

	"scrollback/archive/internal/index"
)

func TestPatternsRuleOutWhatLacksTheirLiterals(t *testing.T) {
	var b index.Builder
	b.Add("the retry budget of the invoice exporter")
	filter := b.Finish()
	for pattern, mayMatch := range map[string]bool{
		`RETRY budget`: true, `retry limits? here`: false, `(retry|backoff) budget`: true, `(timeout|backoff) interval`: false,
		`invoice.*exporter`: true, `invoice.*\bimportation\b`: false, `\d+ milliseconds later`: false, `\w+`: true, `unheard of words|.`: true,
	} {
		m, err := compile(Query{Patterns: []string{pattern}})
		if err != nil || m.requirement.metByFilter(filter) != mayMatch {
			t.Errorf("%q: want %v; error %v", pattern, mayMatch, err)
		}
	}
}

func FuzzLiteralsNeverHideAMatch(f *testing.F) {
	f.Add(`(?i)stra(ss|ß)e\b|[kq]elvin+`, "ſTRAßE \u212aelvin", false)
	f.Add("caf\ufffd au lait", "caf\xe9 au lait", true)
	f.Fuzz(func(t *testing.T, pattern, text string, ignoreCase bool) {
		m, err := compile(Query{Patterns: []string{pattern}, IgnoreCase: ignoreCase})
		if err != nil || !m.regexp.MatchString(text) {
			return
		}
		var b index.Builder
		b.Add(text)
		if !m.requirement.metByText(index.Fold(nil, text)) || !m.requirement.metByFilter(b.Finish()) {
			t.Fatalf("%q matches %q, which its literals rule out", pattern, text)
		}
	})
}
