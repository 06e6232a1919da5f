package postings

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"scrollback/internal/words"
)

// A Builder makes a segment in memory. The zero value is ready for use.
type Builder struct {
	blocks   []Block
	passages uint32
	terms    map[string]*term
	// termsOf remembers the terms of each word as it was spelt, since working them out is the slow part.
	termsOf map[string][]*term
	memory  int // a rough count of the bytes in use

	present []*term // the terms of the passage that is being added
}

// A term is a list in the making.
type term struct {
	list
	count uint32 // in the passage that is being added
}

// Add takes in a block, and the passages that were collected from it.
func (b *Builder) Add(key Key, collected *Collector) {
	block := Block{Key: key, Count: uint32(len(collected.passages)), Partial: collected.partial}
	previousLine := 0
	for i, p := range collected.passages {
		entry := Entry{Line: collected.lines[i], Length: b.addText(p.Text), Minor: p.Minor, Hash: p.Hash}
		block.entries = appendEntry(block.entries, entry, previousLine)
		block.Length += entry.Length
		previousLine = entry.Line
	}
	b.blocks = append(b.blocks, block)
	b.memory += len(block.entries) + len(key)
}

// addText adds the postings of the next passage, and returns how many terms it has.
func (b *Builder) addText(text string) (length uint32) {
	text = words.Normalize(text)
	b.present = b.present[:0]
	for word := range words.Split(text) {
		for _, t := range b.lookUp(word.In(text)) {
			if t.count == 0 {
				b.present = append(b.present, t)
			}
			t.count++
			length++
		}
	}
	for _, t := range b.present {
		t.add(Posting{b.passages, t.count})
		t.count = 0
	}
	b.passages++
	b.memory += 2 * len(b.present)
	return length
}

// lookUp returns the terms of a word.
func (b *Builder) lookUp(word string) []*term {
	const bytesPerEntry = 100
	terms, known := b.termsOf[word]
	if known {
		return terms
	}
	if b.terms == nil {
		b.terms = map[string]*term{}
		b.termsOf = map[string][]*term{}
	}
	word = strings.Clone(word) // or the maps would keep its whole passage in memory
	for _, text := range words.Terms(word) {
		if b.terms[text] == nil {
			b.terms[text] = &term{}
			b.memory += bytesPerEntry
		}
		terms = append(terms, b.terms[text])
	}
	b.termsOf[word] = terms
	b.memory += bytesPerEntry + len(word)
	return terms
}

// Full reports whether the builder takes so much memory that it is time to Finish.
func (b *Builder) Full() bool { return b.memory > 24<<20 }

// Finish returns the segment, or nil if no block was added, and starts afresh.
func (b *Builder) Finish() []byte {
	if len(b.blocks) == 0 {
		return nil
	}
	out := bytes.NewBuffer(make([]byte, headerSize))
	w := newSegmentWriter(out)
	for _, text := range slices.Sorted(maps.Keys(b.terms)) {
		w.addTerm(text, b.terms[text].encoded)
	}
	header, _ := w.finish(b.blocks) // writing to memory cannot fail
	copy(out.Bytes(), header)
	*b = Builder{}
	return out.Bytes()
}
