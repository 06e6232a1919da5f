package durable

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
)

// A cache file is a header that names its layout, a body, and the CRC-32 of
// both. It is written without waiting for the disk, since whatever a crash does
// to it shows in the checksum, and its owner can make it again.

// WriteCache replaces the cache file at path.
func WriteCache(path, header string, body []byte) error {
	sum := crc32.Update(crc32.ChecksumIEEE([]byte(header)), crc32.IEEETable, body)
	return Replace(path, func(file *os.File) error {
		for _, part := range [][]byte{[]byte(header), body, binary.BigEndian.AppendUint32(nil, sum)} {
			if _, err := file.Write(part); err != nil {
				return err
			}
		}
		return nil
	})
}

// ReadCache returns the body of the cache file at path. It reports false if
// the file is missing, unreadable or damaged, or has another header.
func ReadCache(path, header string) (body []byte, ok bool) {
	data, err := os.ReadFile(path)
	if err != nil || len(data) < len(header)+crc32.Size {
		return nil, false
	}
	end := len(data) - crc32.Size
	if crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, false
	}
	return bytes.CutPrefix(data[:end], []byte(header))
}
