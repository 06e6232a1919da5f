package postings

import (
	"encoding/binary"
	"math"
	"slices"
)

// A Key names a block and the way in which it is read.
type Key = [16]byte

// A Block is what the index has of one block of a file. Its passages have the Count numbers from First on.
type Block struct {
	Key          Key
	First, Count uint32
	Length       uint32 // the sum of its entries'
	Partial      bool   // some of it could not be read, or a passage was cut

	entries []byte
}

// An Entry is what the index has of one passage. In a segment it is the
// line less the previous entry's, the length with Minor as its lowest bit, and the hash (4).
type Entry struct {
	Line   int    // in the block
	Length uint32 // how many terms it has
	Minor  bool
	Hash   uint32
}

func appendEntry(out []byte, e Entry, previousLine int) []byte {
	out = appendNumber(out, uint32(e.Line-previousLine)) // a step back wraps around, and wraps again when it is read
	out = appendNumber(out, withFlag(e.Length, e.Minor))
	return binary.LittleEndian.AppendUint32(out, e.Hash)
}

// AppendEntries appends an entry for each of the block's passages, in order.
func (b *Block) AppendEntries(entries []Entry) []Entry {
	in := decoder{rest: b.entries}
	var line uint32
	for range b.Count {
		line += in.number()
		length := in.number()
		hash := binary.LittleEndian.Uint32(in.fixed(4))
		entries = append(entries, Entry{Line: int(line), Length: length >> 1, Minor: length&1 == 1, Hash: hash})
	}
	return entries
}

// A Posting says how often one passage has a term.
type Posting struct {
	Passage, Count uint32
}

// A list is a term's postings, encoded. Each is its passage's number less the
// previous one's, with a lowest bit that says whether a count other than 1 follows.
type list struct {
	encoded []byte
	last    uint32 // the passage of the last posting
}

// add appends a posting, whose passage must come after all so far.
func (l *list) add(p Posting) {
	l.encoded = appendNumber(l.encoded, withFlag(p.Passage-l.last, p.Count != 1))
	if p.Count != 1 {
		l.encoded = appendNumber(l.encoded, p.Count)
	}
	l.last = p.Passage
}

// appendPostings decodes one of the segment's lists, and numbers the passages as the Index does.
func (s *segment) appendPostings(postings []Posting, encoded []byte) ([]Posting, error) {
	postings = slices.Grow(postings, len(encoded)) // each takes a byte or two
	in := decoder{rest: encoded}
	var passage uint32
	for len(in.rest) > 0 {
		step := in.number()
		passage += step >> 1
		count := uint32(1)
		if step&1 == 1 {
			count = in.number()
		}
		if in.failed || passage >= s.passages {
			return nil, errMalformed
		}
		postings = append(postings, Posting{s.first + passage, count})
	}
	return postings, nil
}

// withFlag returns number with one more bit at its low end.
func withFlag(number uint32, flag bool) uint32 {
	if flag {
		return number<<1 | 1
	}
	return number << 1
}

func appendNumber[T int | uint32](out []byte, number T) []byte {
	return binary.AppendUvarint(out, uint64(number))
}

func appendSized[T string | []byte](out []byte, data T) []byte {
	return append(appendNumber(out, len(data)), data...)
}

// A decoder reads values one after another. Once it has failed, all are zero.
type decoder struct {
	rest   []byte
	failed bool
}

// require fails unless ok is true.
func (d *decoder) require(ok bool) {
	if !ok {
		d.failed = true
		d.rest = nil
	}
}

func (d *decoder) number() uint32 {
	if len(d.rest) > 0 && d.rest[0] < 0x80 { // as most are
		number := d.rest[0]
		d.rest = d.rest[1:]
		return uint32(number)
	}
	number, size := binary.Uvarint(d.rest)
	d.require(size > 0 && number <= math.MaxUint32)
	if d.failed {
		return 0
	}
	d.rest = d.rest[size:]
	return uint32(number)
}

// fixed reads a few bytes, whose number both sides know.
func (d *decoder) fixed(size int) []byte {
	d.require(size <= len(d.rest))
	if d.failed {
		return make([]byte, size)
	}
	data := d.rest[:size]
	d.rest = d.rest[size:]
	return data
}

// sized reads what appendSized wrote.
func (d *decoder) sized() []byte {
	size := int(d.number())
	d.require(size <= len(d.rest))
	if d.failed {
		return nil
	}
	return d.fixed(size)
}
