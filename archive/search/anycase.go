package search

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// containsAnyCase reports whether text holds name in any letter case. Converting all of text would cost
// more than the rest of a blame, so it compares only where one character of name is found.
func containsAnyCase(text, name []byte) bool {
	if len(name) == 0 {
		return true
	}
	offset := max(0, bytes.LastIndexByte(name, '.')) // a dot is rarer than most letters
	anchor, _ := utf8.DecodeRune(name[offset:])
	for _, variant := range slices.Compact([]rune{unicode.ToLower(anchor), unicode.ToUpper(anchor)}) {
		for from := offset; from < len(text); {
			found := bytes.IndexRune(text[from:], variant)
			if found < 0 {
				break
			}
			start := from + found - offset
			if bytes.EqualFold(text[start:min(start+len(name), len(text))], name) {
				return true
			}
			from += found + 1
		}
	}
	return false
}
