package words

import (
	"slices"
	"strings"
	"unicode"
)

// commonWords say little of what a text is about.
const commonWords = " a about after all also an and any are as at be been before but by can could did do does for from " +
	"had has have he her his how i if in into is it its me my no not of on or our s she should so t than that the " +
	"their them then there these they this those to was we were what when where which who why will with would you your "

// IsCommon reports whether a word, in lower case, is one such as "the", which a query is better without.
func IsCommon(word string) bool { return strings.Contains(commonWords, " "+word+" ") }

// Corrections returns the words, in lower case, that one slip of the hand would turn into
// word: a letter left out, added, replaced, or swapped with the next. It returns none
// for a number, or for a word so short that it is one slip away from many.
func Corrections(word string) []string {
	const shortest, longest = 5, 40
	letters := []rune(word)
	if len(letters) < shortest || len(letters) > longest || !slices.ContainsFunc(letters, unicode.IsLetter) {
		return nil
	}
	alphabet := alphabetOf(letters[0])
	var guesses []string
	for i := range len(letters) + 1 {
		before, after := string(letters[:i]), letters[i:]
		for _, r := range alphabet {
			guesses = append(guesses, before+string(r)+string(after))
		}
		if len(after) == 0 {
			break
		}
		guesses = append(guesses, before+string(after[1:]))
		for _, r := range alphabet {
			guesses = append(guesses, before+string(r)+string(after[1:]))
		}
		if len(after) > 1 {
			guesses = append(guesses, before+string(after[1])+string(after[0])+string(after[2:]))
		}
	}
	return guesses
}

// alphabetOf returns the small letters that a word which starts with r is likely to be made of.
func alphabetOf(r rune) string {
	if unicode.Is(unicode.Cyrillic, r) {
		return "абвгдеёжзийклмнопрстуфхцчшщъыьэюяіїє"
	}
	return "abcdefghijklmnopqrstuvwxyz"
}

// endings are the common English endings that Stem removes or changes.
const endings = "able ably ally ance ant ation ative ator ed ely ence ency ent er es ful fully ibility ible ical " +
	"ication ies ing ion ism ity ive ively ization ize izing ly ment ness ous ously"

// Completions returns the words that start, in lower case, may become once its
// ending has been typed in full. A term has lost its ending, so "runni" is the start of no term, but "running" has one.
func Completions(start string) []string {
	const shortestStem = 3
	var whole []string
	for ending := range strings.FieldsSeq(endings) {
		for typed := 0; typed < len(ending) && len(start)-typed >= shortestStem; typed++ {
			if strings.HasSuffix(start, ending[:typed]) {
				whole = append(whole, start+ending[typed:])
			}
		}
	}
	return whole
}
