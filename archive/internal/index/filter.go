package index

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

const (
	gramSize = 6
	// The filter is built at this size and then halved while it stays sparse enough.
	workingWords = 1 << 14
	workingBits  = workingWords * 64
	// A gram that is absent passes for present at most this often.
	maxFillPercent = 50
)

// A Filter is a one-hash Bloom filter over the grams of some case-folded texts.
// A gram is any six bytes in a row. The filter's size is a power of two.
type Filter []byte

// A Probe is the hashes of the grams of a text that is sought. It is empty for a text shorter than a gram.
type Probe []uint32

// hashGram hashes the gram in the low bytes of window.
func hashGram(window uint64) uint32 {
	return uint32((window << (64 - 8*gramSize) * 0x9e3779b97f4a7c15) >> 44)
}

// NewProbe returns the Probe for folded text.
func NewProbe(folded []byte) Probe {
	var probe Probe
	var window uint64
	for i, c := range folded {
		window = window<<8 | uint64(c)
		if i >= gramSize-1 {
			probe = append(probe, hashGram(window))
		}
	}
	return probe
}

// MayHold reports whether one of the filter's texts may contain the probe's. False is certain.
func (f Filter) MayHold(probe Probe) bool {
	mask := uint32(len(f)*8 - 1)
	for _, hash := range probe {
		bit := hash & mask
		if f[bit/8]>>(bit%8)&1 == 0 {
			return false
		}
	}
	return true
}

// A Builder makes one Filter after another.
type Builder struct {
	words  [workingWords]uint64
	folded []byte
}

// Add takes in a text.
func (b *Builder) Add(text string) {
	const piece = 64 << 10
	var window uint64
	for len(text) > 0 {
		n := min(len(text), piece)
		for n < len(text) && n < piece+3 && !utf8.RuneStart(text[n]) { // never cut a rune
			n++
		}
		b.folded = Fold(b.folded[:0], text[:n])
		text = text[n:]
		for _, c := range b.folded {
			window = window<<8 | uint64(c)
			bit := hashGram(window) % workingBits
			b.words[bit/64] |= 1 << (bit % 64)
		}
	}
}

// Finish returns the filter of the texts added, and starts afresh.
func (b *Builder) Finish() Filter {
	words := b.words[:]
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
	filter := make(Filter, 0, 8*len(words))
	for _, word := range words {
		filter = binary.LittleEndian.AppendUint64(filter, word)
	}
	clear(b.words[:])
	return filter
}
