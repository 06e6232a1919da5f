package postings

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"scrollback/internal/durable"
)

// Only one process at a time may use the functions that write the file. None
// waits for the disk, since whatever a crash does shows in the checksums.

// Append adds a segment from a Builder to the file at path, which it creates if need be.
func Append(path string, segment []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if _, err = file.Write(segment); err != nil {
		err = errors.Join(err, file.Truncate(end)) // a part of a segment would hide all later ones
	}
	return errors.Join(err, file.Close())
}

// Overgrown reports whether the file at path has grown by enough to be worth
// compacting, which reads alsoRead other bytes too. Its first segment is what the last compaction wrote.
func Overgrown(path string, alsoRead int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // on failure, the header does not fit
	first, ok := readHeader(file, 0, size)
	return !ok || size > first.segmentSize()+(first.segmentSize()+alsoRead)/8+32<<10
}

// dropped stands for the new number of a passage that a compaction leaves out.
const dropped = math.MaxUint32

// Compact replaces the file at path with one segment, which has those of the
// index's blocks whose keys are in live. No term of any other is left in the file.
func (ix *Index) Compact(path string, live map[Key]bool) error {
	var kept []Block
	renumbered := slices.Repeat([]uint32{dropped}, int(ix.passages))
	var next uint32
	for _, s := range ix.segments {
		for i := range s.blocks {
			block := &s.blocks[i]
			if !live[block.Key] || ix.blocks[block.Key] != block {
				continue
			}
			kept = append(kept, *block)
			for n := range block.Count {
				renumbered[block.First+n] = next + n
			}
			next += block.Count
		}
	}
	return durable.Replace(path, func(file *os.File) error {
		w := newSegmentWriter(io.NewOffsetWriter(file, headerSize))
		if err := ix.mergeTerms(w, renumbered); err != nil {
			return err
		}
		header, err := w.finish(kept)
		if err != nil {
			return err
		}
		_, err = file.WriteAt(header, 0)
		return err
	})
}

// mergeTerms writes the terms of all segments in order, each once, with its passages renumbered.
func (ix *Index) mergeTerms(w *segmentWriter, renumbered []uint32) error {
	var queue cursorQueue
	for _, s := range ix.segments {
		if err := queue.stepAndInsert(&cursor{segment: s}); err != nil {
			return err
		}
	}
	var postings []Posting
	var merged list
	for len(queue) > 0 {
		term := string(queue.first().term)
		merged = list{encoded: merged.encoded[:0]}
		for len(queue) > 0 && string(queue.first().term) == term {
			c := queue.takeFirst()
			var err error
			if postings, err = c.segment.appendPostings(postings[:0], c.list); err != nil {
				return err
			}
			for _, p := range postings {
				if renumbered[p.Passage] != dropped {
					merged.add(Posting{renumbered[p.Passage], p.Count})
				}
			}
			if err := queue.stepAndInsert(c); err != nil {
				return err
			}
		}
		if len(merged.encoded) > 0 {
			w.addTerm(term, merged.encoded)
		}
	}
	return nil
}

// A cursorQueue orders cursors by their terms, and then by their segments. The first is at the end of the slice.
type cursorQueue []*cursor

func (q cursorQueue) first() *cursor { return q[len(q)-1] }

func (q *cursorQueue) takeFirst() *cursor {
	c := q.first()
	*q = (*q)[:len(*q)-1]
	return c
}

// stepAndInsert moves a cursor to its next term, and queues it unless it has no more.
func (q *cursorQueue) stepAndInsert(c *cursor) error {
	c.step()
	if c.done {
		return c.err
	}
	at, _ := slices.BinarySearchFunc(*q, c, func(a, b *cursor) int {
		return cmp.Or(bytes.Compare(b.term, a.term), cmp.Compare(b.segment.first, a.segment.first))
	})
	*q = slices.Insert(*q, at, c)
	return nil
}
