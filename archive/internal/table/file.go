package table

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"unsafe"

	"scrollback/archive/internal/wire"
)

// The file is its header, a pointer to the root, and then parts that are only
// ever appended: pages, lists of a run's pages, and roots. The root names the
// runs' lists, and they name the pages. Each name includes a checksum, so that
// nothing but the very bytes that were meant is ever used.

// An extent names a part of the file.
type extent struct {
	offset    int64
	size, sum uint32
}

// pointerSize is the size of the root's extent after the header: its fields, little-endian.
const pointerSize = 16

func (e extent) pointer() []byte {
	out := binary.LittleEndian.AppendUint64(nil, uint64(e.offset))
	out = binary.LittleEndian.AppendUint32(out, e.size)
	return binary.LittleEndian.AppendUint32(out, e.sum)
}

func parsePointer(pointer []byte) extent {
	return extent{
		offset: int64(binary.LittleEndian.Uint64(pointer)),
		size:   binary.LittleEndian.Uint32(pointer[8:]),
		sum:    binary.LittleEndian.Uint32(pointer[12:]),
	}
}

func (e *extent) code(c *wire.Codec) {
	wire.Int(c, &e.offset)
	wire.Int(c, &e.size)
	wire.Int(c, &e.sum)
}

func (e extent) end() int64 { return e.offset + int64(e.size) }

// read returns the checked bytes of the extent.
func (e extent) read(file *os.File) (string, error) {
	data := make([]byte, e.size)
	if _, err := file.ReadAt(data, e.offset); errors.Is(err, io.EOF) {
		return "", ErrDamaged
	} else if err != nil {
		return "", err
	}
	if crc32.ChecksumIEEE(data) != e.sum {
		return "", ErrDamaged
	}
	return unsafe.String(unsafe.SliceData(data), len(data)), nil //nolint:gosec // nothing else refers to data
}

// A root is one saved state of the table.
type root struct {
	note string
	runs []extent // of their lists of pages
}

func (r *root) code(c *wire.Codec) {
	c.String(&r.note)
	wire.Slice(c, &r.runs, (*extent).code)
}

// Open returns the table in the file at path, and the note with which it was
// last saved. A file with another header counts as damaged.
func Open(path, header string) (t *Table, note string, err error) {
	t = New(path, header)
	if t.file, err = os.Open(path); err != nil {
		return nil, "", err
	}
	if note, err = t.readRoot(); err != nil {
		return nil, "", errors.Join(err, t.file.Close())
	}
	return t, note, nil
}

// readRoot finds the table's runs, and returns its note.
func (t *Table) readRoot() (string, error) {
	start := make([]byte, len(t.header)+pointerSize)
	if _, err := t.file.ReadAt(start, 0); err != nil {
		return "", err
	}
	info, err := t.file.Stat()
	if err != nil {
		return "", err
	}
	// The pointer has no checksum of its own, and a wild size must not be allocated.
	at := parsePointer(start[len(t.header):])
	if string(start[:len(t.header)]) != t.header || at.offset < 0 || at.end() > info.Size() {
		return "", ErrDamaged
	}
	var saved root
	if err := t.decode(at, saved.code); err != nil {
		return "", err
	}
	for _, contents := range saved.runs {
		r := &run{contents: contents}
		if err := t.decode(contents, r.code); err != nil {
			return "", err
		}
		t.runs = append(t.runs, r)
	}
	t.end = at.end()
	return saved.note, nil
}

func (t *Table) decode(at extent, describe func(*wire.Codec)) error {
	data, err := at.read(t.file)
	if err == nil && !wire.Decode(data, describe) {
		return ErrDamaged
	}
	return err
}

// isAtPath reports whether the table's file is still the one at its path.
func (t *Table) isAtPath() bool {
	if t.file == nil {
		return false
	}
	own, ownErr := t.file.Stat()
	named, err := os.Stat(t.path)
	return ownErr == nil && err == nil && os.SameFile(own, named) && own.Size() >= t.end
}

// Discard deletes the table's file, unless another has replaced it, and returns an empty table for the same path.
func (t *Table) Discard() *Table {
	if t.isAtPath() {
		_ = os.Remove(t.path) // if it stays, its next reader meets the same fault
	}
	return New(t.path, t.header)
}
