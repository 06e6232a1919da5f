package table

import (
	"encoding/binary"
	"os"
	"sort"
	"strings"

	"scrollback/archive/internal/wire"
)

// pageSize is the size at which a page takes no more entries.
const pageSize = 16 << 10

// A run is a sorted list of entries, which never changes.
type run struct {
	pages    []page
	size     int64    // of the pages
	contents extent   // where the list of its pages is saved; zero if the run is not saved
	scratch  *os.File // holds the pages of a run that is not saved, and too large for memory; or nil
}

func (r *run) saved() bool { return r.contents != extent{} }

// code describes the saved list of a run's pages.
func (r *run) code(c *wire.Codec) {
	wire.Int(c, &r.size)
	wire.Slice(c, &r.pages, func(p *page, c *wire.Codec) {
		c.String(&p.firstKey)
		p.extent.code(c)
	})
}

func sizeOf(runs []*run) (size int64) {
	for _, r := range runs {
		size += r.size
	}
	return size
}

// A page is the least part of a run that can be read.
type page struct {
	firstKey string
	extent   extent
	entries  *pageEntries // nil unless it is in memory
}

// pageEntries is the content of a page. Each entry is the length of its key, the length of its
// value plus one or else zero if it is deleted, the key, and the value. The lengths are varints.
type pageEntries struct {
	data   string
	starts []uint16
}

// parsePage finds the entries in data.
func parsePage(data string) (*pageEntries, error) {
	p := &pageEntries{data: data}
	for start := 0; start < len(data); {
		_, size := parseEntry(data[start:])
		if size == 0 || start >= pageSize {
			return nil, ErrDamaged
		}
		p.starts = append(p.starts, uint16(start))
		start += size
	}
	return p, nil
}

// parseEntry returns the entry with which data starts, and its size, which is 0 if it is malformed.
func parseEntry(data string) (e entry, size int) {
	keySize, rest, keyOK := wire.CutUint(data)
	valueCode, rest, valueOK := wire.CutUint(rest)
	valueSize := max(valueCode, 1) - 1
	if !keyOK || !valueOK || keySize > uint64(len(rest)) || valueSize > uint64(len(rest))-keySize {
		return entry{}, 0
	}
	e = entry{key: rest[:keySize], value: rest[keySize : keySize+valueSize], deleted: valueCode == 0}
	return e, len(data) - len(rest) + len(e.key) + len(e.value)
}

func (p *pageEntries) at(i int) entry {
	e, _ := parseEntry(p.data[p.starts[i]:])
	return e
}

// A runBuilder makes a run from entries that come in order.
type runBuilder struct {
	out *output // where the pages go, or nil to keep them in memory

	run    run
	data   []byte // of the page in the making
	starts []uint16
}

func (b *runBuilder) add(e entry) {
	valueCode := len(e.value) + 1
	if e.deleted {
		valueCode = 0
	}
	b.starts = append(b.starts, uint16(len(b.data)))
	b.data = binary.AppendUvarint(b.data, uint64(len(e.key)))
	b.data = binary.AppendUvarint(b.data, uint64(valueCode))
	b.data = append(b.data, e.key...)
	b.data = append(b.data, e.value...)
	if len(b.data) >= pageSize {
		b.endPage()
	}
}

func (b *runBuilder) endPage() {
	if len(b.data) == 0 {
		return
	}
	entries := &pageEntries{data: string(b.data), starts: b.starts}
	p := page{firstKey: strings.Clone(entries.at(0).key)}
	if b.out == nil {
		p.entries = entries
	} else {
		p.extent = b.out.write(b.data)
	}
	b.run.pages = append(b.run.pages, p)
	b.run.size += int64(len(b.data))
	b.data = b.data[:0]
	b.starts = nil
}

func (b *runBuilder) finish() *run {
	b.endPage()
	return &b.run
}

// A pagePolicy says what becomes of a page that has been read from the file.
type pagePolicy bool

const (
	keepInMemory pagePolicy = true
	readOnce     pagePolicy = false
)

// A cursor walks the entries of a run whose keys are less than to, or all if that is empty.
type cursor struct {
	file   *os.File
	run    *run
	to     string
	policy pagePolicy

	entry entry
	done  bool

	nextPage  int
	entries   *pageEntries // of the present page
	nextEntry int
}

// seek moves to the first entry whose key is at least from.
func (c *cursor) seek(from string) error {
	pages := c.run.pages
	c.nextPage = max(0, sort.Search(len(pages), func(i int) bool { return pages[i].firstKey > from })-1)
	if err := c.turnPage(); err != nil || c.done {
		return err
	}
	c.nextEntry = sort.Search(len(c.entries.starts), func(i int) bool { return c.entries.at(i).key >= from })
	return c.next()
}

// next moves to the next entry.
func (c *cursor) next() error {
	for c.nextEntry == len(c.entries.starts) {
		if err := c.turnPage(); err != nil || c.done {
			return err
		}
	}
	c.entry = c.entries.at(c.nextEntry)
	c.nextEntry++
	c.done = c.isBeyond(c.entry.key)
	return nil
}

func (c *cursor) isBeyond(key string) bool { return c.to != "" && key >= c.to }

// turnPage reads the next page, unless the walk has ended.
func (c *cursor) turnPage() error {
	if c.nextPage == len(c.run.pages) || c.isBeyond(c.run.pages[c.nextPage].firstKey) {
		c.done = true
		return nil
	}
	p := &c.run.pages[c.nextPage]
	c.nextPage++
	c.nextEntry = 0
	c.entries = p.entries
	if c.entries != nil {
		return nil
	}
	data, err := p.extent.read(c.file)
	if err != nil {
		return err
	}
	c.entries, err = parsePage(data)
	if c.policy == keepInMemory {
		p.entries = c.entries
	}
	return err
}
