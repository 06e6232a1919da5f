package words_test

import (
	"slices"
	"strings"
	"testing"

	"scrollback/internal/words"
)

func termsOf(text string) (terms []string) {
	text = words.Normalize(text)
	for word := range words.Split(text) {
		terms = append(terms, words.Terms(word.In(text))...)
	}
	return terms
}

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"Caching, cached: CACHES!":     "cach cach cach",
		"retryBudget max_retries":      "retrybudget retri budget max_retri max retri",
		"HTTPServer URLs base64Encode": "httpserver http server url base64encod base64 encod",
		"__init__ ___ src/a-b.go":      "__init__ init src a b go",
		"Café cafe\u0301 ＣＡＦＥ":         "cafe cafe cafe",
		"数据库":                          "数据 据库 库",
		"uvのキャッシュ":                     "uv のキ キャ ャッ ッシ シュ ュ",
		"캐시 \u1100\u1161\u11b9":        "캐시 시 값",
		"น้ำดี":                        "น้ำ ำดี ดี",
		"ΟΔΟΣ οδος":                    "οδοσ οδοσ",
		"a\xffb 🚀":                     "a b",
		strings.Repeat("QmFzZTY0", 20): "",
	} {
		if got, want := strings.Join(termsOf(text), " "), strings.ReplaceAll(want, "ำ", "\u0e4d\u0e32"); got != want {
			t.Errorf("%q has the terms %q, want %q", text, got, want)
		}
	}
}

func TestEachKindOfSlipIsCorrected(t *testing.T) {
	for _, typed := range []string{"budgt", "budgett", "budjet", "bugdet", "ubdget", "udget", "xbudget"} {
		if !slices.Contains(words.Corrections(typed), "budget") {
			t.Errorf("%q is not corrected", typed)
		}
	}
	for _, typed := range []string{"cahe", "123456"} {
		if guesses := words.Corrections(typed); guesses != nil {
			t.Errorf("%q has %d corrections", typed, len(guesses))
		}
	}
}

func TestEveryStartOfAWordLeadsToItsTerm(t *testing.T) {
	for _, word := range strings.Fields("running authentication queries normalization deployment reinstalled happiness") {
		term := words.Stem(word)
		for end := 1; end <= len(word); end++ {
			start := word[:end]
			leadsThere := func(whole string) bool { return words.Stem(whole) == term }
			if !strings.HasPrefix(term, start) && !slices.ContainsFunc(append(words.Completions(start), start), leadsThere) {
				t.Errorf("%q does not lead to %q", start, term)
			}
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("retryBudget 数据库 น้ำ e\u0301 \xff_")
	f.Fuzz(func(t *testing.T, text string) {
		text = words.Normalize(text)
		previous := words.Word{Start: -1}
		for word := range words.Split(text) {
			if word.Start <= previous.Start || word.End <= word.Start || word.End < previous.End || word.End > len(text) {
				t.Fatalf("%v follows %v", word, previous)
			}
			if !strings.Contains(words.Plain(text), words.Plain(word.In(text))) {
				t.Fatalf("%q is not a phrase of its own text", word.In(text))
			}
			words.Terms(word.In(text))
			previous = word
		}
	})
}
