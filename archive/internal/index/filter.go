package index

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

const (
	gramSize   = 6
	shortPiece = 4
	longPiece  = 5
	// hashBits is the size of the hash of a gram or a piece.
	hashBits = 20
	// A gram that is absent passes for present at most this often.
	maxFillPercent = 40
)

// A Filter tells whether some case-folded texts may contain another. It has
// one part for what lies within a word, and one for all else.
type Filter struct {
	// grams is a Bloom filter with one hash, whose size is a power of two.
	// A gram is six bytes in a row that are not all part of one word.
	grams []byte
	words wordFilter
}

// A Probe is the hashes of the grams and the pieces of words in a text that is sought.
type Probe struct{ grams, pieces []uint32 }

// Empty reports whether the text is too short for any Filter to rule it out.
func (p Probe) Empty() bool { return len(p.grams)+len(p.pieces) == 0 }

// A window is the last bytes of a folded text. The latest is the lowest in both fields.
type window struct {
	bytes     uint64
	wordBytes uint64 // has a bit for each, which is set if it may be part of a word
}

// isWordByte is 1 for digits, the underscore, lower-case letters, and all that is not ASCII.
var isWordByte = func() (table [256]uint8) {
	for c := range table {
		if c >= '0' && c <= '9' || c == '_' || c >= 'a' && c <= 'z' || c >= utf8.RuneSelf {
			table[c] = 1
		}
	}
	return table
}()

// with returns the window after one more byte.
func (w window) with(c byte) window {
	return window{w.bytes<<8 | uint64(c), w.wordBytes<<1 | uint64(isWordByte[c])}
}

// inWord returns 1 if the last size bytes are all part of a word, and otherwise 0.
// It is a number so that indexing needs no branch.
func (w window) inWord(size int) uint64 { return (w.wordBytes&(1<<size-1) + 1) >> size }

// hash returns the hash of the last size bytes.
func (w window) hash(size int) uint32 {
	return uint32((w.bytes << (64 - 8*size) * 0x9e3779b97f4a7c15) >> (64 - hashBits))
}

// NewProbe returns the Probe for folded text.
func NewProbe(folded []byte) Probe {
	var probe Probe
	var w window
	for i, c := range folded {
		w = w.with(c)
		if i >= gramSize-1 && w.inWord(gramSize) == 0 {
			probe.grams = append(probe.grams, w.hash(gramSize))
		}
		for _, size := range []int{shortPiece, longPiece} {
			if w.inWord(size) == 1 {
				probe.pieces = append(probe.pieces, w.hash(size))
			}
		}
	}
	return probe
}

// MayHold reports whether one of the filter's texts may contain the probe's. False is certain.
func (f Filter) MayHold(probe Probe) bool {
	mask := uint32(len(f.grams)*8 - 1)
	for _, hash := range probe.grams {
		bit := hash & mask
		if f.grams[bit/8]>>(bit%8)&1 == 0 {
			return false
		}
	}
	return f.words.mayHold(probe.pieces)
}

// A hashSet has a bit for each possible hash.
type hashSet [1 << hashBits / 64]uint64

// addIf adds hash to the set if wanted is 1, and does nothing if it is 0.
func (s *hashSet) addIf(wanted uint64, hash uint32) { s[hash/64] |= wanted << (hash % 64) }

// A Builder makes one Filter after another.
type Builder struct {
	grams, pieces hashSet
	folded        []byte
}

// Add takes in a text.
func (b *Builder) Add(text string) {
	const portion = 64 << 10
	var w window
	for len(text) > 0 {
		n := min(len(text), portion)
		for n < len(text) && n < portion+3 && !utf8.RuneStart(text[n]) { // never cut a rune
			n++
		}
		b.folded = Fold(b.folded[:0], text[:n])
		text = text[n:]
		for _, c := range b.folded {
			w = w.with(c)
			b.grams.addIf(1-w.inWord(gramSize), w.hash(gramSize))
			b.pieces.addIf(w.inWord(shortPiece), w.hash(shortPiece))
			b.pieces.addIf(w.inWord(longPiece), w.hash(longPiece))
		}
	}
}

// Finish returns the filter of the texts added, and starts afresh.
func (b *Builder) Finish() Filter {
	filter := Filter{grams: newGramFilter(&b.grams), words: newWordFilter(&b.pieces)}
	clear(b.grams[:])
	clear(b.pieces[:])
	return filter
}

// newGramFilter makes a filter by halving seen for as long as it stays sparse enough. That destroys seen.
func newGramFilter(seen *hashSet) []byte {
	words := seen[:]
	for len(words) > 1 {
		low, high := words[:len(words)/2], words[len(words)/2:]
		set := 0
		for i := range low {
			set += bits.OnesCount64(low[i] | high[i])
		}
		if set*100 > len(low)*64*maxFillPercent {
			break
		}
		for i := range low {
			low[i] |= high[i]
		}
		words = low
	}
	filter := make([]byte, 0, 8*len(words))
	for _, word := range words {
		filter = binary.LittleEndian.AppendUint64(filter, word)
	}
	return filter
}
