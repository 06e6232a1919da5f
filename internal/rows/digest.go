package rows

import (
	"cmp"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"scrollback/internal/sqlite"
)

// A Digest tells whether a session has changed, at less cost than exporting it.
type Digest struct {
	Hash uint64 // changes with any of the session's rows
	Size int64  // roughly that of its export
	Rows int
}

// lineOverhead is roughly what a line of an export takes besides the row's size: names, ids and times.
const lineOverhead = 150

// Digest returns the digest of the session that has the client's id.
func (db *DB) Digest(id string) (Digest, error) {
	var digest Digest
	for _, t := range db.tables {
		query := "SELECT " + cmp.Or(t.Markers, t.selectList) + " FROM " + t.Name + " WHERE " + t.Owner + " = ?"
		err := db.Query(query, []string{id}, func(row sqlite.Row) error {
			hash, size := hashRow(row)
			if t.Markers != "" {
				size = row.Int(0)
			}
			digest.Hash += hash // a sum does not depend on the order, so the rows need no sorting
			digest.Size += size + lineOverhead
			digest.Rows++
			return nil
		})
		if err != nil {
			return Digest{}, err
		}
	}
	return digest, nil
}

// hashRow returns a hash of a row's values, and the size of those that are not integers.
func hashRow(row sqlite.Row) (hash uint64, size int64) {
	var hasher xxhash.Digest
	hasher.Reset()
	for column := range row.Len() {
		var number int64
		var text []byte
		kind := row.Type(column)
		if kind == sqlite.Integer {
			number = row.Int(column)
		} else {
			text = row.Bytes(column)
			number = int64(len(text))
		}
		head := [9]byte{byte(kind)}
		binary.LittleEndian.PutUint64(head[1:], uint64(number))
		_, _ = hasher.Write(head[:]) // never fails
		_, _ = hasher.Write(text)
		size += int64(len(text))
	}
	return hasher.Sum64(), size
}
