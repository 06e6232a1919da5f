// Package anchors samples long lines by their content, so that two copies of
// the same bytes give the same samples wherever they lie.
package anchors

import "bytes"

// A Hash is the hash of 64 bytes in a row.
type Hash uint64

// An Anchor is a run of 64 bytes that was picked because the highest bits of its hash are zero.
type Anchor struct {
	Hash Hash
	End  int // the offset just past it
}

const (
	spacingBits = 13
	// Spacing is how many bytes there are to an anchor, on average.
	Spacing = 1 << spacingBits
	// leastSpacing bounds the number of anchors in data that repeats itself over short distances.
	leastSpacing = 512
)

// Find returns the anchors in data's long lines, in order.
func Find(data []byte) []Anchor { return FindFrom(data, 0) }

// FindFrom is Find for the part of data that begins at the offset start.
func FindFrom(data []byte, start int) []Anchor {
	var found []Anchor
	for line := range bytes.Lines(data[start:]) {
		if isLong(line) {
			found = appendAnchors(found, line, start)
		}
		start += len(line)
	}
	return found
}

// isLong reports whether a line is worth sampling. Text compresses well, so its shorter repeats
// are left to that. A line with hardly any spaces is likely to be base64, which does not.
func isLong(line []byte) bool {
	const longText, longData = 64 << 10, 16 << 10
	return len(line) >= longText || len(line) >= longData && bytes.Count(line, []byte(" ")) < len(line)/100
}

// appendAnchors appends the anchors of a line that lies at the offset start.
func appendAnchors(found []Anchor, line []byte, start int) []Anchor {
	var hash Hash
	earliest := 0
	for i, c := range line {
		hash = hash<<1 + (Hash(c)+1)*0x9e3779b97f4a7c15 // so each byte is shifted out 64 bytes later
		if hash>>(64-spacingBits) == 0 && i >= earliest {
			found = append(found, Anchor{hash, start + i + 1})
			earliest = i + leastSpacing
		}
	}
	return found
}
