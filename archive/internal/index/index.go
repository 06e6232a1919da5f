// Package index is the cache that lets a search skip blocks. It is one file of
// entries, only appended to or replaced. A block with no sound entry is read
// instead, so damage here costs time and never an answer.
package index

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"

	"scrollback/archive/internal/wire"
	"scrollback/archive/transcript"
	"scrollback/internal/durable"
)

// An entry is, with little-endian lengths:
//
//	CRC-32C of the rest (4), filter length (4), touches length (4), key (16), filter, touches
const headerSize = 28

// Path is where the archive in dir keeps its index.
func Path(dir string) string { return filepath.Join(dir, "cache", "index") }

// A Key names a block and the way in which it is read.
type Key [16]byte

// An Entry describes one block.
type Entry struct {
	Key     Key
	Filter  Filter
	touches []byte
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

// NewEntry returns the entry for a block.
func NewEntry(key Key, filter Filter, touches []Touch) Entry {
	return Entry{key, filter, wire.Encode(nil, func(c *wire.Codec) { wire.Slice(c, &touches, (*Touch).code) })}
}

// TouchText holds each touched path verbatim, for a quick look before Touches.
func (e Entry) TouchText() []byte { return e.touches }

// Touches decodes the block's touches.
func (e Entry) Touches() (touches []Touch, ok bool) {
	ok = wire.Decode(string(e.touches), func(c *wire.Codec) { wire.Slice(c, &touches, (*Touch).code) })
	return touches, ok
}

// AppendTo appends e as it is in the file.
func (e Entry) AppendTo(out []byte) []byte {
	start := len(out)
	out = binary.LittleEndian.AppendUint32(out, 0)
	out = binary.LittleEndian.AppendUint32(out, uint32(len(e.Filter)))
	out = binary.LittleEndian.AppendUint32(out, uint32(len(e.touches)))
	out = append(append(append(out, e.Key[:]...), e.Filter...), e.touches...)
	binary.LittleEndian.PutUint32(out[start:], checksum(out[start+4:]))
	return out
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// Entries yields the entries up to the first that is damaged. Each is valid
// only until the next.
func Entries(path string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		file, err := os.Open(path)
		if err != nil {
			return
		}
		defer file.Close()
		in := bufio.NewReaderSize(file, 256<<10)
		for {
			entry, size := next(in)
			if size == 0 || !yield(entry) {
				return
			}
			_, _ = in.Discard(size) // these bytes are in the buffer
		}
	}
}

// MaxTouchText is the most TouchText that an entry in the file may have.
const MaxTouchText = 100 << 10

func next(in *bufio.Reader) (entry Entry, size int) {
	header, err := in.Peek(headerSize)
	if err != nil {
		return entry, 0
	}
	filterSize := int(binary.LittleEndian.Uint32(header[4:]))
	data, err := in.Peek(headerSize + filterSize + int(binary.LittleEndian.Uint32(header[8:])))
	if err != nil || filterSize == 0 || checksum(data[4:]) != binary.LittleEndian.Uint32(data) {
		return entry, 0
	}
	return Entry{Key(data[12:]), data[headerSize : headerSize+filterSize], data[headerSize+filterSize:]}, len(data)
}

// SoundSize returns how much of the file comes before any damage.
func SoundSize(path string) (size int64) {
	for entry := range Entries(path) {
		size += int64(headerSize + len(entry.Filter) + len(entry.touches))
	}
	return size
}

// Compact rewrites the file with one entry for each key in live, which it
// empties of the keys that it found, and returns the new size.
func Compact(path string, live map[Key]bool) (size int64, err error) {
	err = durable.Replace(path, func(file *os.File) error {
		out := bufio.NewWriterSize(file, 256<<10)
		for entry := range Entries(path) {
			if live[entry.Key] {
				delete(live, entry.Key)
				if _, err := out.Write(entry.AppendTo(out.AvailableBuffer())); err != nil {
					return err
				}
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
		size, err = file.Seek(0, io.SeekCurrent)
		return err
	})
	return size, err
}

// AppendTouches appends those of a record.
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
