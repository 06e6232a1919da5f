package objects

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"

	"github.com/dgraph-io/badger/v4/table"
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
			readErrs = append(readErrs, withTable(path, func(t *table.Table) error { scanTable(t, keep); return nil }))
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

// scanTable starts again at each block, because damage ends an iterator.
func scanTable(t *table.Table, keep func(key, value []byte, meta byte)) {
	var last []byte
	for _, first := range t.KeySplits(int(t.KeyCount()), nil) {
		if last != nil && y.CompareKeys([]byte(first), last) <= 0 {
			continue
		}
		_ = guard(ErrDamaged, func() error { // a panic loses only this block
			it := t.NewIterator(table.NOCACHE)
			defer it.Close()
			for it.Seek([]byte(first)); it.Valid(); it.Next() {
				last = append(last[:0], it.Key()...)
				keep(it.Key(), it.Value().Value, it.Value().Meta)
			}
			return nil
		})
	}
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
