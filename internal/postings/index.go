package postings

import (
	"bytes"
	"io"
	"os"
	"slices"
	"sort"
)

// An Index is a set of sound segments, whose passages it numbers in one
// sequence. Apart from Add and Close, its methods are safe for concurrent use.
type Index struct {
	file     *os.File
	segments []*segment
	blocks   map[Key]*Block
	passages uint32
}

// Open checks every byte of the file at path, and returns the index of its sound
// segments. It cannot fail: what is unreadable or damaged is simply not in the index.
func Open(path string) *Index {
	ix := &Index{blocks: map[Key]*Block{}}
	file, err := os.Open(path)
	if err != nil {
		return ix
	}
	ix.file = file
	if info, err := file.Stat(); err == nil {
		ix.addAll(file, info.Size())
	}
	return ix
}

// Close closes the index's file.
func (ix *Index) Close() {
	if ix.file != nil {
		_ = ix.file.Close() // it was only read
	}
}

// Add takes in a segment from a Builder, which may be nil. It does not write it to the file.
func (ix *Index) Add(segment []byte) { ix.addAll(bytes.NewReader(segment), int64(len(segment))) }

// addAll takes in the sound segments of source, up to the first whose header is damaged.
func (ix *Index) addAll(source io.ReaderAt, size int64) {
	buffer := make([]byte, 1+min(size, 128<<10))
	for offset := int64(0); ; {
		h, ok := readHeader(source, offset, size)
		if !ok {
			return
		}
		if s := readSegment(source, offset, h, buffer); s != nil {
			ix.addSegment(s)
		}
		offset += h.segmentSize()
	}
}

func (ix *Index) addSegment(s *segment) {
	s.first = ix.passages
	ix.passages += s.passages
	ix.segments = append(ix.segments, s)
	for i := range s.blocks {
		block := &s.blocks[i]
		block.First += s.first
		ix.blocks[block.Key] = block // if it was indexed twice, either will do
	}
}

// Block returns the block with a key, or nil if it is not indexed.
func (ix *Index) Block(key Key) *Block { return ix.blocks[key] }

// Lookup returns the postings of those terms that have any, each in the order of the passages' numbers.
func (ix *Index) Lookup(terms []string) (map[string][]Posting, error) {
	terms = slices.Compact(slices.Sorted(slices.Values(terms)))
	found := map[string][]Posting{}
	for _, s := range ix.segments {
		c := cursor{segment: s}
		for _, term := range terms {
			c.seek(term)
			if !c.done && string(c.term) == term {
				found[term], c.err = s.appendPostings(found[term], c.list)
			}
			if c.err != nil {
				return nil, c.err
			}
		}
	}
	return found, nil
}

// LookupPrefix is Lookup for all the terms that start with prefix.
func (ix *Index) LookupPrefix(prefix string) (map[string][]Posting, error) {
	found := map[string][]Posting{}
	for _, s := range ix.segments {
		c := cursor{segment: s}
		for c.seek(prefix); !c.done && bytes.HasPrefix(c.term, []byte(prefix)); c.step() {
			postings, err := s.appendPostings(found[string(c.term)], c.list)
			if err != nil {
				return nil, err
			}
			found[string(c.term)] = postings
		}
		if c.err != nil {
			return nil, c.err
		}
	}
	return found, nil
}

// In returns those of some postings, which must be in order, that are of the block's passages.
func (b *Block) In(postings []Posting) []Posting {
	start := sort.Search(len(postings), func(i int) bool { return postings[i].Passage >= b.First })
	postings = postings[start:min(len(postings), start+int(b.Count))]
	end := sort.Search(len(postings), func(i int) bool { return postings[i].Passage >= b.First+b.Count })
	return postings[:end]
}
