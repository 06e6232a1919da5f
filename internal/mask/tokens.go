package mask

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A shape is one kind of token.
type shape struct {
	kind string
	// mark is text that every such token has. As a rule it is the prefix.
	mark string
	// lead is how many bytes of the token come before mark.
	lead int
	// pattern matches from the token's start. The secret is its group if it has one, or else the whole match.
	pattern func() *regexp.Regexp
}

// A shapeIndex finds the shapes whose marks may start at a position, by a hash of the three bytes there.
// So a text is read once, however many shapes there are.
type shapeIndex struct {
	slots  [1 << 16]uint8 // positions in groups; 0 for most
	groups [][]shape
	short  []shape // those whose marks have fewer than three bytes, each of which takes a search of its own
}

func slotOf(fourBytes []byte) uint16 {
	return uint16((binary.LittleEndian.Uint32(fourBytes) << 8) * 0x9e3779b1 >> 16)
}

// shapes returns the index of all vendors' shapes. It is made on first use, to keep start-up fast.
var shapes = sync.OnceValue(func() *shapeIndex {
	index := &shapeIndex{groups: [][]shape{nil}}
	for _, s := range vendorShapes() {
		if len(s.mark) < 3 {
			index.short = append(index.short, s)
			continue
		}
		slot := &index.slots[slotOf([]byte(s.mark+" "))]
		if *slot == 0 {
			*slot = uint8(len(index.groups))
			index.groups = append(index.groups, nil)
		}
		index.groups[*slot] = append(index.groups[*slot], s)
	}
	return index
})

// findTokens returns the tokens in text that have a vendor's shape.
func findTokens(text []byte) []Secret {
	index := shapes()
	var found []Secret
	for at := 0; at+4 <= len(text); at++ {
		group := index.slots[slotOf(text[at:at+4])]
		if group == 0 {
			continue
		}
		for i := range index.groups[group] {
			if secret, ok := index.groups[group][i].match(text, at); ok {
				found = append(found, secret)
			}
		}
	}
	const leastAfterShort = 17
	for _, s := range index.short {
		for at := range occurrences(text, s.mark) {
			rest := at + len(s.mark)
			if runEnd(text, rest, leastAfterShort, isBase64) < rest+leastAfterShort {
				continue
			}
			secret, ok := s.match(text, at)
			// Without a digit, or before an argument list, it is likely a name in code.
			if ok && strings.ContainsAny(secret.Value, "0123456789") && !bytes.HasPrefix(text[secret.End:], []byte("(")) {
				found = append(found, secret)
			}
		}
	}
	return found
}

// match returns the token of this shape whose mark is at a position, if there is one.
func (s *shape) match(text []byte, mark int) (Secret, bool) {
	const longest, ellipsis = 8 << 10, "…"
	start := mark - s.lead
	if start < 0 || !bytes.HasPrefix(text[mark:], []byte(s.mark)) || isAlnum(text[start]) && endsInWord(text[:start]) {
		return Secret{}, false
	}
	end := runEnd(text, mark+len(s.mark), longest, isTokenByte)
	match := s.pattern().FindSubmatchIndex(text[start:min(len(text), end+len(ellipsis))])
	if match == nil {
		return Secret{}, false
	}
	span := Span{Start: start + match[len(match)-2], End: start + match[len(match)-1]}
	for text[span.End-1] == '.' { // it ends the sentence
		span.End--
	}
	if insideBase64(text, Span{start, span.End}) {
		return Secret{}, false
	}
	secret := Secret{Span: span, Kind: s.kind, Value: string(text[span.Start:span.End])}
	secret.doubtful = strings.HasSuffix(secret.Value, ellipsis)
	if s.lead == 0 {
		secret.Label = s.mark
	}
	return secret, true
}

func isTokenByte(c byte) bool { return isBase64(c) || strings.IndexByte(".=~@|%", c) >= 0 }

// trailingEscape matches an escape that ends a text with a letter or digit: \n, \u003d, \x3d, %20 or a colour code.
var trailingEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\\[a-z]|\\u[[:xdigit:]]{4}|(?:\\x|%|%25)[[:xdigit:]]{2}|\[[0-9;]*[mK])$`)
})

// endsInWord reports whether text ends in an ASCII letter or digit that is not the end of an escape.
func endsInWord(text []byte) bool {
	const longestEscape = 24
	if len(text) == 0 || !isAlnum(text[len(text)-1]) {
		return false
	}
	tail := text[max(0, len(text)-longestEscape):]
	lead := runStart(tail, len(tail), longestEscape, func(c byte) bool { return isAlnum(c) || c == ';' }) - 1
	mayBeEscape := lead >= 0 && strings.IndexByte(`\%[`, tail[lead]) >= 0
	return !mayBeEscape || !trailingEscape().Match(tail[lead:])
}

// insideBase64 reports whether a span is only part of a longer run of base64, in which any prefix turns up by chance.
// A path or a name is made of the same characters, but has far more separators, or lacks capitals or digits.
func insideBase64(text []byte, span Span) bool {
	const enough, certain = 32, 256
	before := text[runStart(text, span.Start, certain, isBase64):span.Start]
	after := text[span.End:runEnd(text, span.End, certain, isBase64)]
	if len(before)+len(after) < enough {
		return false
	}
	around := slices.Concat(before, after)
	separators := len(slices.DeleteFunc(slices.Clone(around), isAlnum))
	mixed := slices.ContainsFunc(around, isUpper) && slices.ContainsFunc(around, isLower) && slices.ContainsFunc(around, isDigit)
	return separators <= len(around)/10 && (mixed || len(around) >= certain)
}
