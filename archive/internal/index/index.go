// Package index is the cache that lets a search skip blocks. It is one file of
// entries, which is only ever appended to or replaced whole. A search reads any
// block that has no valid entry, so damage here costs time and never changes an answer.
package index

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"

	"scrollback/internal/durable"
)

// Version must change whenever the same records would give another entry: with
// the layout, the filter, the folding or the calls. The next writer then
// rebuilds the index, and leaves the catalog as it is. Until then, searches read every block.
const Version = 8

// headerSize is the size of the fixed part of an entry. In the file an entry is, with little-endian numbers:
//
//	checksum of the rest (4), the length of each part (3 × 4), key (16), and the parts: grams, words, calls
const headerSize = 32

// largestEntry is more than any entry's size.
const largestEntry = 320 << 10

// parts returns the entry's fields that vary in size, in the file's order.
func (e *Entry) parts() [3]*[]byte {
	return [3]*[]byte{&e.Filter.grams, (*[]byte)(&e.Filter.words), &e.calls}
}

// Path returns where the archive in dir keeps its index.
func Path(dir string) string { return filepath.Join(dir, "cache", "index") }

// AppendTo appends e as it is stored in the file.
func (e Entry) AppendTo(out []byte) []byte {
	start := len(out)
	out = binary.LittleEndian.AppendUint32(out, 0) // the checksum goes here
	for _, part := range e.parts() {
		out = binary.LittleEndian.AppendUint32(out, uint32(len(*part)))
	}
	out = append(out, e.Key[:]...)
	for _, part := range e.parts() {
		out = append(out, *part...)
	}
	binary.LittleEndian.PutUint32(out[start:], checksum(out[start+4:]))
	return out
}

// checksum returns a CRC-32C that starts from Version, so that no entry of another version passes for valid.
func checksum(data []byte) uint32 {
	return crc32.Update(Version, crc32.MakeTable(crc32.Castagnoli), data)
}

// Entries yields the entries up to the first that is damaged. Each is valid
// only until the next.
func Entries(path string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		file, err := os.Open(path)
		if err != nil {
			return
		}
		defer file.Close()
		in := bufio.NewReaderSize(file, largestEntry)
		for {
			entry, size := peekEntry(in)
			if size == 0 || !yield(entry) {
				return
			}
			_, _ = in.Discard(size) // these bytes are in the buffer
		}
	}
}

// peekEntry decodes the next entry without consuming it. The size is 0 at the end of the file, or at damage.
func peekEntry(in *bufio.Reader) (entry Entry, size int) {
	header, err := in.Peek(headerSize)
	if err != nil {
		return Entry{}, 0
	}
	var sizes [3]int
	for i := range sizes {
		sizes[i] = int(binary.LittleEndian.Uint32(header[4+4*i:]))
	}
	data, err := in.Peek(headerSize + sizes[0] + sizes[1] + sizes[2])
	if err != nil || sizes[0] == 0 || sizes[1] < rowSize || checksum(data[4:]) != binary.LittleEndian.Uint32(data) {
		return Entry{}, 0
	}
	entry.Key = Key(data[headerSize-len(entry.Key):])
	rest := data[headerSize:]
	for i, part := range entry.parts() {
		*part, rest = rest[:sizes[i]], rest[sizes[i]:]
	}
	return entry, len(data)
}

// SoundSize returns how much of the file comes before any damage.
func SoundSize(path string) (size int64) {
	for entry := range Entries(path) {
		size += int64(headerSize + len(entry.Filter.grams) + len(entry.Filter.words) + len(entry.calls))
	}
	return size
}

// Compact rewrites the file with one entry for each key in live, and returns
// the new size. It deletes from live each key that it found, which leaves those that have no entry.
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
