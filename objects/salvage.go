package objects

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"slices"

	"github.com/dgraph-io/badger/v4/y"
)

// Badger sets this bit on an entry that only points into a value log.
const valuePointerBit = 1 << 1

// Salvage sets the store aside and starts a new one with every entry that can
// still be read from its files, without Badger's help or its MANIFEST.
func (s *Store) Salvage() error {
	return s.replace(func(b *builder) (bool, error) {
		files, err := list(s.dir)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		var writeErr error
		newest := map[string]uint64{}
		keep := func(versionedKey, value []byte, meta byte) {
			name, version := y.ParseKey(versionedKey), y.ParseTs(versionedKey)
			ours := len(name) > 1 && (name[0] == objectSpace || name[0] == spareSpace || name[0] == refSpace)
			if ours && writeErr == nil && meta&valuePointerBit == 0 && version > newest[string(name)] {
				newest[string(name)] = version
				writeErr = b.add(bytes.Clone(name), bytes.Clone(value))
			}
		}
		var readErrs []error
		for _, path := range files.tables {
			readErrs = append(readErrs, withMapping(path, func(data []byte) error { scanTable(data, keep); return nil }))
		}
		for _, path := range files.logs {
			readErrs = append(readErrs, withMapping(path, func(data []byte) error { scanLog(data, keep); return nil }))
		}
		for _, err := range readErrs {
			if err != nil && !errors.Is(err, ErrBroken) {
				return false, err
			}
		}
		return true, errors.Join(writeErr, b.flush())
	})
}

// scanTable finds a table's blocks by their checksums, since Badger reads none
// of a table whose index, first block or last block is damaged. A block ends
// with the byte 0x10, the CRC-32C of what came before as a varint, and the
// length of those two in four bytes. The next block follows at once.
func scanTable(data []byte, keep func(key, value []byte, meta byte)) {
	starts := []int{0} // the end of the last sound block, and of what looked like blocks since
	for at, c := range data {
		if c != 0x10 {
			continue
		}
		sum, n := binary.Uvarint(data[at+1:])
		end := at + 1 + n + 4
		if n <= 0 || end > len(data) || binary.BigEndian.Uint32(data[end-4:]) != uint32(n+1) {
			continue
		}
		for _, start := range starts[max(0, len(starts)-8):] {
			if start <= at && uint64(crc32.Checksum(data[start:at], y.CastagnoliCrcTable)) == sum {
				scanBlock(data[start:at], keep)
				starts = nil
				break
			}
		}
		starts = append(starts, end)
	}
}

// scanBlock reads entries, then the offset of each, then their number. An entry
// is how much of its key is the block's first key and how much follows, in two
// bytes each; the rest of the key; and the value as Badger encodes it.
func scanBlock(block []byte, keep func(key, value []byte, meta byte)) {
	_ = guard(ErrDamaged, func() error { // the table's index has a checksum too, and is no block
		count := int(binary.BigEndian.Uint32(block[len(block)-4:]))
		entries, offsets := block[:len(block)-4-4*count], block[len(block)-4-4*count:len(block)-4]
		var firstKey []byte
		for ; len(offsets) > 0; offsets = offsets[4:] {
			entry := entries
			if len(offsets) > 4 {
				entry = entry[:binary.NativeEndian.Uint32(offsets[4:])]
			}
			entry = entry[binary.NativeEndian.Uint32(offsets):]
			shared, own := binary.NativeEndian.Uint16(entry), int(binary.NativeEndian.Uint16(entry[2:]))
			key := slices.Concat(firstKey[:shared], entry[4:4+own])
			if firstKey == nil {
				firstKey = key
			}
			var value y.ValueStruct
			value.Decode(entry[4+own:])
			keep(key, value.Value, value.Meta)
		}
		return nil
	})
}

// scanLog finds the entries of a value log or write-ahead log by their
// checksums, moving on a byte at a time through damage. An entry is two flag
// bytes; the key's length, the value's and an expiry, as varints; the key, the
// value, and the CRC-32C of all that.
func scanLog(data []byte, keep func(key, value []byte, meta byte)) {
	const shortestKey, longestKey = 10, 127 // with the 8 bytes of version
	for ; len(data) > 3; data = data[1:] {
		keySize := int(data[2])
		if data[1] != 0 || keySize < shortestKey || keySize > longestKey {
			continue
		}
		valueSize, n := binary.Uvarint(data[3:])
		keyAt := 3 + n + 1
		if n <= 0 || valueSize > 2*MaxSize {
			continue
		}
		end := keyAt + keySize + int(valueSize)
		if end+crc32.Size > len(data) || data[keyAt-1] != 0 ||
			crc32.Checksum(data[:end], y.CastagnoliCrcTable) != binary.BigEndian.Uint32(data[end:]) {
			continue
		}
		keep(data[keyAt:keyAt+keySize], data[keyAt+keySize:end], data[0])
		data = data[end+crc32.Size-1:]
	}
}
