package index

import "math/bits"

const (
	// With these, a piece that is absent passes for present about once in 18 times.
	bitsPerPiece   = 6
	hashesPerPiece = 4
	// largestWordFilter is reached only by text such as base64, for which no filter of a useful size helps.
	largestWordFilter = 64 << 10
)

// A wordFilter is a Bloom filter over the pieces of the words in some case-folded texts.
// A piece is four or five bytes in a row. A short word has few, so each gets several bits.
type wordFilter []byte

// pieceBits returns the positions of the filter's bits that stand for the piece with a hash.
func (f wordFilter) pieceBits(hash uint32) (positions [hashesPerPiece]uint64) {
	mixed := uint64(hash) + 1
	for i := range positions {
		mixed = (mixed ^ mixed>>29) * 0xbf58476d1ce4e5b9
		positions[i], _ = bits.Mul64(mixed, uint64(8*len(f)))
	}
	return positions
}

// mayHold reports whether the filter's texts may have all the pieces with these hashes. False is certain.
func (f wordFilter) mayHold(hashes []uint32) bool {
	for _, hash := range hashes {
		for _, bit := range f.pieceBits(hash) {
			if f[bit/8]>>(bit%8)&1 == 0 {
				return false
			}
		}
	}
	return true
}

// newWordFilter returns the filter for the pieces whose hashes are in seen. It is never empty.
func newWordFilter(seen *hashSet) wordFilter {
	count := 0
	for _, word := range seen {
		count += bits.OnesCount64(word)
	}
	filter := make(wordFilter, min(1+count*bitsPerPiece/8, largestWordFilter))
	for i, word := range seen {
		for ; word != 0; word &= word - 1 {
			for _, bit := range filter.pieceBits(uint32(64*i + bits.TrailingZeros64(word))) {
				filter[bit/8] |= 1 << (bit % 8)
			}
		}
	}
	return filter
}
