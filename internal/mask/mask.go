// Package mask finds secrets of well-known shapes, for masking and for `scrollback secrets` alike. It goes by prefixes
// and names, and never by how random a text looks. So it cannot know a password that has no shape, and masked text
// still needs a look before it is shared.
//
// vendors.go lists the tokens, names.go finds credentials by what stands before them, and keys.go finds private keys.
package mask

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"scrollback/internal/escapes"
)

// Masked stands where a secret was.
const Masked = "[masked]"

// A Span is where a secret lies in a text: text[Start:End].
type Span struct{ Start, End int }

// A Secret is one occurrence of a secret in a text.
type Secret struct {
	Span
	Kind string // such as "github-token"
	// Label is the part that gives nothing away: a token's prefix, or the name that a password was given.
	Label string
	// Value is the secret without any colour codes. That of a private key is its lines of base64, joined by line feeds.
	Value string

	byName bool // it is known only by what stands before it
	// doubtful marks what is worth masking but is no finding: a token that was cut short, or a likely placeholder.
	doubtful bool
}

// Find returns the spans of all that is to be masked in text. They are in order and do not overlap.
func Find(text string) []Span {
	var spans []Span
	for _, secret := range detect([]byte(text)) {
		spans = append(spans, secret.Span)
	}
	return merge(spans)
}

// Secrets returns the whole secrets in text, in order. Where two overlap, it keeps the one
// that has a vendor's shape, or else the one that starts first, or else the longer.
func Secrets(text []byte) []Secret {
	found := slices.DeleteFunc(detect(text), func(s Secret) bool { return s.doubtful })
	slices.SortStableFunc(found, func(a, b Secret) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var kept []Secret
	for _, secret := range found {
		last := len(kept) - 1
		switch {
		case last < 0 || kept[last].End <= secret.Start:
			kept = append(kept, secret)
		case kept[last].byName && !secret.byName:
			kept[last] = secret
		}
	}
	return kept
}

// detect returns every secret in text, in no order, and some more than once. A colour code may divide a token from
// the word before it, or lie inside one, so a text that has any is read both with and without them.
func detect(text []byte) []Secret {
	found := slices.Concat(findTokens(text), findByName(text), findPrivateKeys(text))
	colours := escapes.Scheme(escapes.Colours)
	plain, coloured := colours.Decode(nil, text)
	if !coloured {
		return found
	}
	found = slices.DeleteFunc(found, func(s Secret) bool { return s.byName }) // their values would take in the codes
	mapper := colours.Mapper(text)
	for _, secret := range slices.Concat(findTokens(plain), findByName(plain), findPrivateKeys(plain)) {
		secret.Span = Span(mapper.Raw(escapes.Span(secret.Span)))
		found = append(found, secret)
	}
	return found
}

// Text returns text with Masked in place of each secret that Find finds. The line feeds within a
// secret stay, so that the lines after it keep their numbers.
func Text(text string) string {
	spans := Find(text)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for _, span := range spans {
		out.WriteString(text[copied:span.Start])
		out.WriteString(Masked)
		out.WriteString(strings.Repeat("\n", strings.Count(text[span.Start:span.End], "\n")))
		copied = span.End
	}
	out.WriteString(text[copied:])
	return out.String()
}

// merge sorts spans, and joins those that overlap.
func merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var merged []Span
	for _, span := range spans {
		last := len(merged) - 1
		if last >= 0 && span.Start < merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// occurrences yields each position of mark in text.
func occurrences(text []byte, mark string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			next := bytes.Index(text[at:], []byte(mark))
			if at += next; next < 0 || !yield(at) {
				return
			}
		}
	}
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }
func isLower(c byte) bool  { return c >= 'a' && c <= 'z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }

// isBase64 reports whether c is in either of base64's alphabets.
func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '-' || c == '_' }

// runEnd returns the end of the run of bytes in a class that starts at from, or from+most if it is longer.
func runEnd(text []byte, from, most int, inClass func(byte) bool) int {
	end := from
	for end < len(text) && end-from < most && inClass(text[end]) {
		end++
	}
	return end
}

// runStart returns the start of the run of bytes in a class that ends at to, or to-most if it is longer.
func runStart(text []byte, to, most int, inClass func(byte) bool) int {
	start := to
	for start > 0 && to-start < most && inClass(text[start-1]) {
		start--
	}
	return start
}
