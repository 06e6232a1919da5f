package index

import (
	"encoding/binary"
	"math/bits"
)

const (
	// With these, a piece that is absent passes for present about once in 16 times.
	bitsPerPiece   = 6
	hashesPerPiece = 3
	// largestWordFilter is reached only by text such as base64, for which no filter of a useful size helps.
	largestWordFilter = 64 << 10
	// rowSize is the number of bytes in a row: 64 bits of a hashSet or of a wordFilter.
	rowSize = 8
)

// A wordFilter is a Bloom filter over the pieces of the words in some case-folded texts.
// A piece is four or five bytes in a row. A short word has few, so each gets several bits.
//
// It is made from a hashSet a row at a time, which is much faster than a piece at a time:
// each row of the set is rotated and added to a row of the filter, once for each hash function.
type wordFilter []byte

// placeOf returns the bytes of the filter to which a hash function adds a row of a hashSet, and by how much it rotates it.
func (f wordFilter) placeOf(row, function int) (place []byte, rotation int) {
	// The filter's size goes in too. Or a word that collides with common ones in one block would do so in most.
	mixed := (uint64(len(f))<<32 | uint64(row*hashesPerPiece+function)) * 0x9e3779b97f4a7c15
	mixed = (mixed ^ mixed>>29) * 0xbf58476d1ce4e5b9
	target, _ := bits.Mul64(mixed, uint64(len(f)/rowSize))
	return f[target*rowSize:][:rowSize], int(mixed >> 24 % 64)
}

// mayHold reports whether the filter's texts may have all the pieces with these hashes. False is certain.
func (f wordFilter) mayHold(hashes []rowBits) bool {
	for _, pieces := range hashes {
		for function := range hashesPerPiece {
			place, rotation := f.placeOf(int(pieces.row), function)
			if bits.RotateLeft64(pieces.bits, rotation)&^binary.LittleEndian.Uint64(place) != 0 {
				return false
			}
		}
	}
	return true
}

// newWordFilter returns the filter for the pieces whose hashes are in seen. It is never empty.
func newWordFilter(seen *hashSet) wordFilter {
	count := 0
	for _, pieces := range seen {
		count += bits.OnesCount64(pieces)
	}
	filter := make(wordFilter, min(rowSize*(1+count*bitsPerPiece/64), largestWordFilter))
	for row, pieces := range seen {
		if pieces == 0 {
			continue
		}
		for function := range hashesPerPiece {
			place, rotation := filter.placeOf(row, function)
			binary.LittleEndian.PutUint64(place, binary.LittleEndian.Uint64(place)|bits.RotateLeft64(pieces, rotation))
		}
	}
	return filter
}
