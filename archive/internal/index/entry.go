package index

import (
	"bytes"
	"sync"

	"scrollback/archive/clients"
	"scrollback/archive/internal/wire"
	"scrollback/archive/transcript"
)

// A Key names a block and the way in which it is read.
type Key [16]byte

// An Entry describes one block: which text it may hold, and which files its tool calls touched.
type Entry struct {
	Key    Key
	Filter Filter
	calls  []byte // encoded Calls
}

// maxCallText is the most CallText that an entry in the file may have.
const maxCallText = 100 << 10

// newEntry returns the entry for a block.
func newEntry(key Key, filter Filter, calls Calls) Entry {
	return Entry{Key: key, Filter: filter, calls: wire.Encode(nil, calls.code)}
}

// CallText returns the block's Calls still encoded. Each touched path stands in
// it verbatim, so a search can look for a name before it pays for decoding.
func (e Entry) CallText() []byte { return e.calls }

// OnlyFullPaths reports, without decoding, whether the block's Calls have nothing but
// Touches, and every name in their paths stands in CallText.
func (e Entry) OnlyFullPaths() bool { return bytes.HasPrefix(e.calls, []byte{0, 0, 0}) }

// Calls decodes what the block says of tool calls. Those that are decoded with one copier share their paths.
func (e Entry) Calls(copier *wire.Copier) (calls Calls, ok bool) {
	ok = copier.DecodeBytes(e.calls, calls.code)
	return calls, ok
}

// An EntryBuilder makes the Entry of one block from its records.
type EntryBuilder struct {
	filter *Builder
	calls  CallCollector
}

var filterBuilders = sync.Pool{New: func() any { return new(Builder) }}

// NewEntryBuilder starts on a block of a client's. The caller must call Finish.
func NewEntryBuilder(client clients.Client) *EntryBuilder {
	return &EntryBuilder{filter: filterBuilders.Get().(*Builder), calls: NewCallCollector(client)}
}

// Add takes in the block's next record, which is numbered from the end of the block's first linesBefore lines.
func (b *EntryBuilder) Add(r *transcript.Record, linesBefore int) {
	for _, e := range r.Events {
		b.filter.Add(e.Text)
	}
	b.calls.Add(r, linesBefore)
}

// AddFragment takes in text of the block that is in no record.
func (b *EntryBuilder) AddFragment(text string) {
	b.filter.Add(text)
	b.calls.noteFragment()
}

// Finish returns the entry, and whether it is small enough for the file. The builder cannot be used again.
func (b *EntryBuilder) Finish(key Key) (entry Entry, fits bool) {
	entry = newEntry(key, b.filter.Finish(), b.calls.Finish())
	filterBuilders.Put(b.filter)
	return entry, len(entry.calls) <= maxCallText
}
