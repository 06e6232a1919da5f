package index

import (
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// Fold appends text to out with one spelling for all letters that a
// case-insensitive regexp takes as equal. Line ends and invalid bytes stay.
func Fold(out []byte, text string) []byte {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	in := unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // only read, to load eight bytes at once
	out = slices.Grow(out, len(in))
	for len(in) > 0 {
		// ASCII is folded eight bytes at a time, and the rest rune by rune.
		for len(in) >= 8 {
			word := binary.LittleEndian.Uint64(in)
			if word&highBits != 0 {
				break
			}
			// In each byte from A to Z this sets the high bit. Shifted, that is the bit that makes a letter lower case.
			capitals := (word + ones*(0x80-'A')) &^ (word + ones*(0x80-'Z'-1)) & highBits
			out = binary.LittleEndian.AppendUint64(out, word|capitals>>2)
			in = in[8:]
		}
		for ; len(in) > 0 && in[0] < utf8.RuneSelf; in = in[1:] {
			out = append(out, lowerASCII(in[0]))
		}
		for len(in) > 0 && in[0] >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(in)
			if isCaseless(r) {
				out = append(out, in[:size]...)
			} else {
				out = utf8.AppendRune(out, foldRune(r))
			}
			in = in[size:]
		}
	}
	return out
}

// isCaseless reports whether r is known to have no case: it stands for an invalid byte, or it is
// among the arrows, box drawing, CJK and Hangul that are common in transcripts.
func isCaseless(r rune) bool {
	return r == utf8.RuneError || r >= 0x2190 && r < 0x2460 || r >= 0x2500 && r < 0x2c00 ||
		r >= 0x3000 && r < 0xa000 || r >= 0xac00 && r < 0xd800
}

// foldRune returns the lowest of the runes that differ from r only in case, in lower case if that is ASCII.
func foldRune(r rune) rune {
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	if least < utf8.RuneSelf {
		return rune(lowerASCII(byte(least)))
	}
	return least
}

func lowerASCII(c byte) byte {
	if c >= 'A' && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
