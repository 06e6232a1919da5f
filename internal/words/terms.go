package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// longestWord is the most bytes in a word that has terms. Anything longer is encoded data, which nobody remembers.
const longestWord = 128

// Terms returns the terms of a word: first its own and then, if it is an
// identifier such as retryBudget or retry_budget, those of its parts.
func Terms(word string) []string {
	if len(word) > longestWord {
		return nil
	}
	terms := []string{Stem(Fold(word))}
	parts := partsOf(word)
	if len(parts) == 1 && parts[0] == word {
		return terms
	}
	if len(parts) == 0 {
		return nil // it is only underscores
	}
	for _, part := range parts {
		terms = append(terms, Stem(Fold(part)))
	}
	return terms
}

// Stem returns the term for a word in lower case, which is the word without any English ending.
func Stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// Fold returns a word as Stem takes it: in lower case, with plain letters for
// full-width ones, and without the accents of Latin letters.
func Fold(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(word)
	}
	var base rune
	withoutAccent := func(r rune) rune {
		if !unicode.IsMark(r) {
			base = r
			return unicode.ToLower(unicode.ToUpper(r)) // some capitals have two small forms
		}
		if unicode.Is(unicode.Latin, base) {
			return -1
		}
		return r
	}
	return norm.NFC.String(strings.Map(withoutAccent, norm.NFKD.String(word)))
}

// partsOf divides an identifier at its underscores, and before each capital that starts a word.
func partsOf(identifier string) (parts []string) {
	for piece := range strings.FieldsFuncSeq(identifier, func(r rune) bool { return r == '_' }) {
		start := 0
		var previous rune
		for i, r := range piece {
			if i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(previous) || endsAcronym(piece[i+utf8.RuneLen(r):])) {
				parts = append(parts, piece[start:i])
				start = i
			}
			previous = r
		}
		parts = append(parts, piece[start:])
	}
	return parts
}

// endsAcronym reports whether a capital that follows another starts a word, given the rest
// of the identifier. It does in "HTTPServer", but not before the one small letter of "URLs".
func endsAcronym(rest string) bool {
	first, size := utf8.DecodeRuneInString(rest)
	second, _ := utf8.DecodeRuneInString(rest[size:])
	return unicode.IsLower(first) && unicode.IsLower(second)
}
