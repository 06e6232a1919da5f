package index

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"
)

const (
	gramSize   = 6
	shortPiece = 4 // a long piece has one byte more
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
type Probe struct {
	grams  []uint32
	pieces []rowBits
}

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

// An ending says whether a gram, and whether a piece of a word, ends with a window's last byte.
// The fields are numbers so that indexing needs no branch.
type ending struct {
	gram  uint64 // 1 or 0
	piece uint64 // all bits or none
}

// endings has the ending for each value of the last gramSize wordBytes.
var endings = func() (table [1 << gramSize]ending) {
	for wordBytes := range table {
		inWord := func(size int) bool { return bits.TrailingZeros(^uint(wordBytes)) >= size }
		if !inWord(gramSize) {
			table[wordBytes].gram = 1
		}
		if inWord(shortPiece) {
			table[wordBytes].piece = math.MaxUint64
		}
	}
	return table
}()

func (w window) ending() *ending { return &endings[w.wordBytes%(1<<gramSize)] }

// gramHash returns the hash of the last gramSize bytes.
func (w window) gramHash() uint32 {
	return uint32((w.bytes << (64 - 8*gramSize) * 0x9e3779b97f4a7c15) >> (64 - hashBits))
}

// rowBits are some hashes that lie in one row of a hashSet.
type rowBits struct {
	row  uint32
	bits uint64
}

// pieceBits has, for the byte before a short piece, a bit for that piece and another
// for the long piece that the byte starts, if it is part of the word too.
var pieceBits = func() (table [256]uint64) {
	for c := range table {
		table[c] = 1 | uint64(isWordByte[c])<<(1+c%63)
	}
	return table
}()

// pieces returns the hashes of the pieces that end with the window's last byte, if any do.
// A long piece's hash is in the same row as the short one's, so that one write adds both.
func (w window) pieces() rowBits {
	hash := uint32(w.bytes) * 0x9e3779b1 >> (32 - hashBits)
	both := pieceBits[byte(w.bytes>>(8*shortPiece))] & w.ending().piece
	return rowBits{hash / 64, bits.RotateLeft64(both, int(hash))}
}

// NewProbe returns the Probe for folded text.
func NewProbe(folded []byte) Probe {
	var probe Probe
	var w window
	for i, c := range folded {
		w = w.with(c)
		if i >= gramSize-1 && w.ending().gram == 1 {
			probe.grams = append(probe.grams, w.gramHash())
		}
		if pieces := w.pieces(); pieces.bits != 0 {
			probe.pieces = append(probe.pieces, pieces)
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

// A hashSet has a bit for each possible hash, in rows of 64.
type hashSet [1 << hashBits / 64]uint64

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
		w = b.addFolded(w)
	}
}

// addFolded takes in the gram and the pieces that end at each byte of b.folded,
// which follows the bytes in w. It returns the window at the end.
func (b *Builder) addFolded(w window) window {
	for _, c := range b.folded {
		w = w.with(c)
		pieces := w.pieces()
		b.pieces[pieces.row] |= pieces.bits
		gram := w.gramHash()
		b.grams[gram/64] |= w.ending().gram << (gram % 64)
	}
	return w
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
