package badgerfiles

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/dgraph-io/badger/v4/y"
)

// valuePointerBit is set on an entry that only points into a value log.
const valuePointerBit = 1 << 1

// An Entry is a key and its value, as found in one of Badger's files. Its
// slices are valid only while the function that receives it runs.
type Entry struct {
	Key     []byte
	Version uint64 // of two entries with one key, the higher is the newer
	Value   []byte

	Path   string
	Offset int64 // of the value in the file
}

// Scan passes to found every entry in the files at paths that passes its
// checksum, without Badger's help or its MANIFEST. It goes on past damage, and
// stops at the first file that it cannot read, or when found fails.
func Scan(paths []string, found func(Entry) error) error {
	for _, path := range paths {
		scan := scanTable
		if isLog(path) {
			scan = scanLog
		}
		err := withMapping(path, func(data []byte) (foundErr error) {
			scan(data, func(versionedKey, value []byte, meta byte) {
				if foundErr != nil || meta&valuePointerBit != 0 || len(versionedKey) <= versionSize {
					return
				}
				foundErr = found(Entry{
					Key:     y.ParseKey(versionedKey),
					Version: y.ParseTs(versionedKey),
					Value:   value,
					Path:    path,
					Offset:  int64(cap(data) - cap(value)), // value is a slice of data
				})
			})
			return foundErr
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// versionSize is the number of bytes that Badger adds to the end of each key.
const versionSize = 8

// scanTable passes to keep the entries of each sound block of a table. It finds
// the blocks by their checksums, since Badger reads none of a table whose index,
// first block or last block is damaged.
//
// A block ends with the byte 0x10, the CRC-32C of what came before as a varint,
// and the length of those two in four bytes. The next block follows at once.
func scanTable(data []byte, keep func(key, value []byte, meta byte)) {
	const startsToTry = 8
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
		for _, start := range starts[max(0, len(starts)-startsToTry):] {
			if start <= at && uint64(crc32.Checksum(data[start:at], y.CastagnoliCrcTable)) == sum {
				scanBlock(data[start:at], keep)
				starts = nil
				break
			}
		}
		starts = append(starts, end)
	}
}

// scanBlock passes to keep the entries of a block that has passed its checksum.
// It stops at anything malformed: the table's index has a checksum too, and is no block.
//
// A block holds entries, then the offset of each, then their number. An entry
// holds two sizes of two bytes each (how much of its key is that of the block's
// first entry, and how much follows), the rest of the key, and the value.
func scanBlock(block []byte, keep func(key, value []byte, meta byte)) {
	if len(block) < 4 {
		return
	}
	offsetsEnd := len(block) - 4
	entriesEnd := offsetsEnd - 4*int(binary.BigEndian.Uint32(block[offsetsEnd:]))
	if entriesEnd < 0 {
		return
	}
	var firstKey []byte
	for offsets := block[entriesEnd:offsetsEnd]; len(offsets) > 0; offsets = offsets[4:] {
		start := int(binary.NativeEndian.Uint32(offsets))
		end := entriesEnd
		if len(offsets) > 4 {
			end = int(binary.NativeEndian.Uint32(offsets[4:]))
		}
		if start+4 > end || end > entriesEnd {
			return
		}
		entry := block[start:end]
		shared := int(binary.NativeEndian.Uint16(entry))
		keyEnd := 4 + int(binary.NativeEndian.Uint16(entry[2:]))
		// The value starts with two flag bytes and an expiry, which is always zero here.
		if shared > len(firstKey) || keyEnd+3 > len(entry) || entry[keyEnd+2] != 0 {
			return
		}
		key := slices.Concat(firstKey[:shared], entry[4:keyEnd])
		if firstKey == nil {
			firstKey = key
		}
		keep(key, entry[keyEnd+3:], entry[keyEnd])
	}
}

// scanLog passes to keep each sound entry of a value log or write-ahead log. It
// finds them by their checksums, and moves on a byte at a time through damage.
//
// An entry holds two flag bytes; the key's length, the value's length and an
// expiry, as varints; the key; the value; and the CRC-32C of all that.
func scanLog(data []byte, keep func(key, value []byte, meta byte)) {
	const (
		shortestKey = versionSize + 2
		longestKey  = 127 // so that its length is one byte
	)
	for ; len(data) > 3; data = data[1:] {
		keySize := int(data[2])
		if data[1] != 0 || keySize < shortestKey || keySize > longestKey {
			continue
		}
		valueSize, n := binary.Uvarint(data[3:])
		if n <= 0 || valueSize > longestValue {
			continue
		}
		keyAt := 3 + n + 1
		valueAt := keyAt + keySize
		end := valueAt + int(valueSize)
		if end+crc32.Size > len(data) || data[keyAt-1] != 0 ||
			crc32.Checksum(data[:end], y.CastagnoliCrcTable) != binary.BigEndian.Uint32(data[end:]) {
			continue
		}
		keep(data[keyAt:valueAt], data[valueAt:end], data[0])
		data = data[end+crc32.Size-1:]
	}
}
