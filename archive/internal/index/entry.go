package index

import (
	"path/filepath"
	"sync"
	"time"

	"scrollback/archive/internal/wire"
	"scrollback/archive/transcript"
)

// A Key names a block and the way in which it is read.
type Key [16]byte

// An Entry describes one block: which text it may hold, and which files its tool calls touched.
type Entry struct {
	Key     Key
	Filter  Filter
	touches []byte // encoded
}

// maxTouchText is the most TouchText that an entry in the file may have.
const maxTouchText = 100 << 10

// NewEntry returns the entry for a block.
func NewEntry(key Key, filter Filter, touches []Touch) Entry {
	encoded := wire.Encode(nil, func(c *wire.Codec) { wire.Slice(c, &touches, (*Touch).code) })
	return Entry{Key: key, Filter: filter, touches: encoded}
}

// TouchText returns the block's touches still encoded. Each path stands in it
// verbatim, so a search can look for a name before it pays for Touches.
func (e Entry) TouchText() []byte { return e.touches }

// Touches decodes the block's touches.
func (e Entry) Touches() (touches []Touch, ok bool) {
	ok = wire.Decode(string(e.touches), func(c *wire.Codec) { wire.Slice(c, &touches, (*Touch).code) })
	return touches, ok
}

// An EntryBuilder makes the Entry of one block from its records.
type EntryBuilder struct {
	filter  *Builder
	touches []Touch
}

var filterBuilders = sync.Pool{New: func() any { return new(Builder) }}

// NewEntryBuilder starts on a block. The caller must call Finish.
func NewEntryBuilder() *EntryBuilder {
	return &EntryBuilder{filter: filterBuilders.Get().(*Builder)}
}

// Add takes in the block's next record.
func (b *EntryBuilder) Add(r *transcript.Record) {
	for _, e := range r.Events {
		b.filter.Add(e.Text)
	}
	b.touches = AppendTouches(b.touches, r)
}

// Finish returns the entry, and whether it is small enough for the file. The builder cannot be used again.
func (b *EntryBuilder) Finish(key Key) (entry Entry, fits bool) {
	entry = NewEntry(key, b.filter.Finish(), b.touches)
	filterBuilders.Put(b.filter)
	return entry, len(entry.touches) <= maxTouchText
}

// A Touch is a tool's access to a file, and where the transcript says so.
type Touch struct {
	transcript.Touch
	Dir  string // the record's working directory, if Path is relative
	Time time.Time
	Line int // within the block
}

func (t *Touch) code(c *wire.Codec) {
	c.String((*string)(&t.Action), &t.Path, &t.Dir)
	c.Time(&t.Time)
	wire.Int(c, &t.Line)
}

// AppendTouches appends the touches of a record's tool calls.
func AppendTouches(touches []Touch, r *transcript.Record) []Touch {
	for _, e := range r.Events {
		if e.Call == nil {
			continue
		}
		for _, touch := range e.Call.Touches {
			t := Touch{Touch: touch, Time: r.Time, Line: r.Line}
			if !filepath.IsAbs(touch.Path) {
				t.Dir = r.Dir
			}
			touches = append(touches, t)
		}
	}
	return touches
}
