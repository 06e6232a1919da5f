// Package words divides text into words, and turns each word into the terms
// under which ranked search files it. Text and queries go through the same
// functions, so that every spelling of a word meets in one term.
//
// A change to the terms of any word needs a new postings.Version.
package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Word is the place of one word in a text.
type Word struct {
	Start, End int // byte offsets
	// Unspaced says that it is in a script whose words cannot be told by spaces,
	// and is one or two characters rather than a real word.
	Unspaced bool
}

// In returns the word as text spells it.
func (w Word) In(text string) string { return text[w.Start:w.End] }

// Normalize composes letters and their accents, which macOS often stores
// apart. The other functions expect text in this form.
func Normalize(text string) string { return norm.NFC.String(text) }

// Split yields the words of text, in order. A word is a run of letters, digits
// and underscores. In Chinese, Japanese, Korean, Thai and their neighbours, one
// word starts at every character, and takes in the next character if there is one.
func Split(text string) iter.Seq[Word] {
	return func(yield func(Word) bool) {
		for word := nextUnit(text, 0); word.Start < len(text); {
			next := nextUnit(text, word.End)
			if word.Unspaced && next.Unspaced && next.Start == word.End {
				word.End = next.End
			}
			if !yield(word) {
				return
			}
			word = next
		}
	}
}

// Plain returns the words of text in lower case, with a space before and after
// each, and nothing else. One text has another as a phrase if its Plain form contains the other's.
func Plain(text string) string {
	var plain strings.Builder
	plain.WriteByte(' ')
	for unit := nextUnit(text, 0); unit.Start < len(text); unit = nextUnit(text, unit.End) {
		plain.WriteString(Fold(unit.In(text)))
		plain.WriteByte(' ')
	}
	return plain.String()
}

// nextUnit returns the first spaced word or unspaced character at or after
// from, with its combining marks. If there is none, the Start is len(text).
func nextUnit(text string, from int) Word {
	for from < len(text) {
		first, size := classAt(text, from)
		if first != spaced && first != unspaced {
			from += size
			continue
		}
		end := from + size
		for end < len(text) {
			if first == spaced && isASCIIWordByte[text[end]] { // as most are, which then need no call
				end++
				continue
			}
			next, size := classAt(text, end)
			if next != mark && (first != spaced || next != spaced) {
				break
			}
			end += size
		}
		return Word{Start: from, End: end, Unspaced: first == unspaced}
	}
	return Word{Start: len(text), End: len(text)}
}

// A class is the part that a character plays in words.
type class uint8

const (
	separator class = iota
	spaced
	unspaced
	mark // belongs to the character before it
)

// isASCIIWordByte is true for ASCII's letters and digits, and the underscore.
var isASCIIWordByte = func() (table [256]bool) {
	for c := range table {
		table[c] = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
	}
	return table
}()

// classAt returns the class and the size of the character at an offset.
func classAt(text string, offset int) (class, int) {
	c := text[offset]
	switch {
	case c >= utf8.RuneSelf:
		r, size := utf8.DecodeRuneInString(text[offset:])
		return classOf(r), size
	case isASCIIWordByte[c]:
		return spaced, 1
	}
	return separator, 1
}

func classOf(r rune) class {
	const longVowel = 'ー' // both kana use it, so Unicode gives it to neither
	switch {
	case !unicode.IsLetter(r) && !unicode.IsDigit(r):
		if unicode.IsMark(r) {
			return mark
		}
		return separator
	case r == longVowel || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return spaced
}
