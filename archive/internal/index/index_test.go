package index

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"scrollback/archive/internal/wire"
)

func TestFoldAgreesWithUnicode(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		if other := unicode.SimpleFold(r); other != r && !bytes.Equal(Fold(nil, string(r)), Fold(nil, string(other))) {
			t.Fatalf("%q and %q fold apart", r, other)
		}
	}
}

func FuzzFold(f *testing.F) {
	f.Add("Eight @[`{ AZ bytes at ONCE, ſome ÄÖ \u212a\xff\n", 9)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		whole := Fold(nil, text)
		if utf8.ValidString(text) && !strings.EqualFold(string(whole), text) {
			t.Fatalf("%q became %q", text, whole)
		}
		if cut >= 0 && cut < len(text) && utf8.RuneStart(text[cut]) && !bytes.Equal(Fold(Fold(nil, text[:cut]), text[cut:]), whole) {
			t.Fatalf("%q folds differently when cut at %d", text, cut)
		}
	})
}

func TestFilterHoldsEverySubstringAndLittleElse(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var text []rune
	for len(text) < 100_000 {
		text = append(text, []rune(fmt.Sprintf("Wörd%x ไทย", rng.IntN(5000)))...)
	}
	var b Builder
	b.Add(string(text))
	filter, passed := b.Finish(), 0
	for at := range len(text) - 12 {
		if phrase := strings.ToUpper(string(text[at : at+1+at%12])); !filter.MayHold(NewProbe(Fold(nil, phrase))) {
			t.Fatalf("lost %q", phrase)
		}
	}
	for range 1000 {
		if filter.MayHold(NewProbe(fmt.Appendf(nil, "absent %x", rng.Uint64()))) {
			passed++
		}
	}
	if passed > 10 {
		t.Fatalf("%d of 1000 absent phrases passed", passed)
	}
}

func TestFilterRulesOutShortWordsMadeOfCommonParts(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	letters := func(n int) string {
		word := make([]byte, n)
		for i := range word {
			word[i] = byte('a' + rng.IntN(26))
		}
		return string(word)
	}
	var text strings.Builder
	sought := map[int][]string{}
	for range 2000 {
		word := letters(5)
		fmt.Fprintf(&text, "%s %s, ", word[:4], word[1:])
		sought[5] = append(sought[5], word)
		sought[4] = append(sought[4], letters(4))
	}
	var b Builder
	b.Add(text.String())
	filter := b.Finish()
	for size, words := range sought {
		passed := 0
		for _, word := range words {
			if filter.MayHold(NewProbe([]byte(word))) {
				passed++
			}
		}
		if passed > len(words)/10 {
			t.Errorf("%d of %d words of %d bytes passed", passed, len(words), size)
		}
	}
}

func FuzzFilterHoldsEverySubstring(f *testing.F) {
	f.Add("a snake_Case wörd, x-1.2 and ไทย\xff", 3, 5)
	f.Add("\x00\x00abcdefg", 0, 7)
	f.Fuzz(func(t *testing.T, text string, start, size int) {
		var b Builder
		b.Add(text)
		folded := Fold(nil, text)
		if start < 0 || size < 0 || start > len(folded) || size > len(folded)-start {
			return
		}
		if part := folded[start : start+size]; !b.Finish().MayHold(NewProbe(part)) {
			t.Fatalf("%q was lost from %q", part, text)
		}
	})
}

func FuzzEntries(f *testing.F) {
	f.Add(newEntry(Key{1}, new(Builder).Finish(), Calls{Touches: []Touch{{Dir: "/src", Line: 3}}}).AppendTo(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "index")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		var again []byte
		for entry := range Entries(path) {
			entry.Filter.MayHold(NewProbe([]byte("a word or two")))
			entry.Calls(new(wire.Copier))
			again = entry.AppendTo(again)
		}
		if !bytes.HasPrefix(data, again) {
			t.Fatal("the entries are not what the file holds")
		}
	})
}
