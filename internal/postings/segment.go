// Package postings is the word index, the cache behind ranked search. For each
// term it lists the passages that have it, and for each block of a transcript
// the passages in it.
//
// The index is one file of segments, which is only ever appended to or replaced
// whole. It knows nothing of sessions: a block is filed under a hash of its
// content, and a search asks for the blocks that the catalog lists. So an entry can be
// missing, which the search notices and puts right, but it cannot be out of date.
package postings

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
)

// Version must change whenever the same records would give another segment:
// with the layout, the passages or their terms. Segments of another version are ignored.
const Version = 2

// A segment indexes some blocks. It numbers their passages from 0, in order. Its layout is:
//
//	header   version (4), checksum of pages and table (4), size of pages (8), size of table (8)
//	pages    for each term, in order: how many bytes it shares with the one before
//	         it in the page, the rest of it, and its list of postings
//	table    the number of blocks; for each, its key (16), whether it is partial, how many
//	         passages and terms it has, and its entries; for each page, its first term and size
//
// The header's numbers are little-endian, and all others are varints. Whatever
// has no fixed size comes after its length. entries.go has the layout of a list and an entry.
type segment struct {
	source   io.ReaderAt
	blocks   []Block
	pages    []page
	passages uint32 // how many its blocks have
	first    uint32 // the number that the Index gives to its first passage
}

const (
	headerSize = 24
	pageSize   = 4 << 10 // a page ends with the first term that takes it past this
)

// A page is a run of terms that is read at once.
type page struct {
	firstTerm    string
	offset, size int64
}

// errMalformed means that a segment with the right checksum makes no sense, which takes a fault in this package.
var errMalformed = errors.New("the word index is malformed: delete the file cache/words in the archive")

type header struct {
	Version, Checksum    uint32
	PagesSize, TableSize uint64
}

func (h header) segmentSize() int64 { return int64(headerSize + h.PagesSize + h.TableSize) }

// readHeader reads the header at an offset of source, which ends at end. It
// reports false unless that is of this Version, and of a segment that fits.
func readHeader(source io.ReaderAt, offset, end int64) (h header, ok bool) {
	if binary.Read(io.NewSectionReader(source, offset, headerSize), binary.LittleEndian, &h) != nil {
		return h, false
	}
	room := uint64(end - offset)
	return h, h.Version == Version && h.PagesSize <= room && h.TableSize <= room && uint64(h.segmentSize()) <= room
}

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

// readSegment checks all of the segment at an offset of source, reading
// through buffer, and decodes its table. It returns nil if the segment is damaged.
func readSegment(source io.ReaderAt, offset int64, h header, buffer []byte) *segment {
	pagesStart := offset + headerSize
	sum := crc32.New(castagnoli())
	body := io.NewSectionReader(source, pagesStart, int64(h.PagesSize+h.TableSize))
	if _, err := io.CopyBuffer(sum, body, buffer); err != nil || sum.Sum32() != h.Checksum {
		return nil
	}
	pagesEnd := pagesStart + int64(h.PagesSize)
	table := make([]byte, h.TableSize)
	if _, err := source.ReadAt(table, pagesEnd); err != nil {
		return nil
	}

	s := &segment{source: source}
	in := decoder{rest: table}
	count := int(in.number())
	s.blocks = make([]Block, 0, min(count, len(table)/len(Key{})))
	for n := count; n > 0 && !in.failed; n-- {
		block := Block{First: s.passages}
		copy(block.Key[:], in.fixed(len(block.Key)))
		block.Partial = in.number() != 0
		block.Count = in.number()
		block.Length = in.number()
		block.entries = in.sized()
		in.require(int(block.Count) <= len(block.entries))
		s.blocks = append(s.blocks, block)
		s.passages += block.Count
	}
	at := pagesStart
	for len(in.rest) > 0 {
		p := page{firstTerm: string(in.sized()), offset: at, size: int64(in.number())}
		s.pages = append(s.pages, p)
		at += p.size
	}
	if in.failed || at != pagesEnd {
		return nil
	}
	return s
}

// A segmentWriter writes the pages and the table of a segment. The header, which precedes them, is known last.
type segmentWriter struct {
	out      *bufio.Writer // which remembers the first error
	header   header
	page     []byte
	previous string // the last term in page
	pageList []byte // the table's part about the pages so far
}

func newSegmentWriter(out io.Writer) *segmentWriter {
	return &segmentWriter{out: bufio.NewWriterSize(out, 64<<10), header: header{Version: Version}}
}

// addTerm adds a term, which must sort after all so far, with its list of postings.
func (w *segmentWriter) addTerm(term string, list []byte) {
	if len(w.page) == 0 {
		w.pageList = appendSized(w.pageList, term)
		w.previous = ""
	}
	shared := 0
	for shared < min(len(term), len(w.previous)) && term[shared] == w.previous[shared] {
		shared++
	}
	w.page = appendNumber(w.page, shared)
	w.page = appendSized(w.page, term[shared:])
	w.page = appendSized(w.page, list)
	w.previous = term
	if len(w.page) >= pageSize {
		w.endPage()
	}
}

func (w *segmentWriter) endPage() {
	if len(w.page) > 0 {
		w.pageList = appendNumber(w.pageList, len(w.page))
		w.write(w.page, &w.header.PagesSize)
		w.page = w.page[:0]
	}
}

// write writes a part of the segment, and adds its length to size.
func (w *segmentWriter) write(part []byte, size *uint64) {
	_, _ = w.out.Write(part) // finish returns any failure
	w.header.Checksum = crc32.Update(w.header.Checksum, castagnoli(), part)
	*size += uint64(len(part))
}

// finish writes the table, and returns the header.
func (w *segmentWriter) finish(blocks []Block) ([]byte, error) {
	w.endPage()
	w.write(appendNumber(nil, len(blocks)), &w.header.TableSize)
	var row []byte
	for _, block := range blocks {
		row = append(row[:0], block.Key[:]...)
		row = appendNumber(row, withFlag(0, block.Partial))
		row = appendNumber(row, block.Count)
		row = appendNumber(row, block.Length)
		row = appendSized(row, block.entries)
		w.write(row, &w.header.TableSize)
	}
	w.write(w.pageList, &w.header.TableSize)
	header, err := binary.Append(nil, binary.LittleEndian, w.header)
	return header, errors.Join(err, w.out.Flush())
}

// A cursor steps through the terms of a segment, in order.
type cursor struct {
	segment  *segment
	nextPage int
	buffer   []byte
	page     decoder // the rest of the present page

	term []byte
	list []byte // the term's postings, until the next step
	done bool   // it is past the last term, or err is set
	err  error
}

// step moves to the next term.
func (c *cursor) step() {
	if len(c.page.rest) == 0 {
		if c.done = c.nextPage == len(c.segment.pages); c.done {
			return
		}
		p := c.segment.pages[c.nextPage]
		c.nextPage++
		c.buffer = slices.Grow(c.buffer[:0], int(p.size))[:p.size]
		_, c.err = c.segment.source.ReadAt(c.buffer, p.offset)
		c.page = decoder{rest: c.buffer}
	}
	shared := int(c.page.number())
	c.page.require(shared <= len(c.term))
	c.term = append(c.term[:min(shared, len(c.term))], c.page.sized()...)
	c.list = c.page.sized()
	if c.err == nil && c.page.failed {
		c.err = errMalformed
	}
	c.done = c.err != nil
}

// seek moves forward to the first term that does not sort before term. It reads no page that cannot have that.
func (c *cursor) seek(term string) {
	at, found := slices.BinarySearchFunc(c.segment.pages, term, func(p page, term string) int {
		return strings.Compare(p.firstTerm, term)
	})
	if !found {
		at = max(0, at-1)
	}
	if at >= c.nextPage && !c.done {
		c.nextPage = at
		c.page.rest = nil
		c.step()
	}
	for !c.done && string(c.term) < term {
		c.step()
	}
}
