package archive

import (
	"slices"
	"sync"

	"scrollback/archive/internal/table"
	"scrollback/archive/internal/wire"
	"scrollback/internal/parallel"
)

// This file turns the table's records back into files.

// A fileRecord is a file as the table has it, still encoded.
type fileRecord struct {
	number   fileNumber
	file     string
	versions []string
}

// decodeFile returns the file that has a number, as the table has it.
func (c *catalog) decodeFile(n fileNumber) (*File, error) {
	var files []*File
	count, err := c.readRecords(n, n+1, func(records []fileRecord) bool {
		files = decodeRecords(records, c.copiesStrings())
		return true
	})
	if err != nil {
		return nil, err
	}
	if count != 1 || len(files) != 1 {
		return nil, table.ErrDamaged
	}
	return files[0], nil
}

// decodeRange returns the files whose numbers are at least first and less than end, as
// the table has them. Other cores decode the records while this one reads more.
func (c *catalog) decodeRange(first, end fileNumber) ([]*File, error) {
	var count int
	var err error
	read := func(yield func([]fileRecord) bool) { count, err = c.readRecords(first, end, yield) }
	copyStrings := c.copiesStrings()
	decode := func(records []fileRecord) []*File { return decodeRecords(records, copyStrings) }
	files := slices.Concat(slices.Collect(parallel.Map(read, decode))...)
	if err != nil {
		return nil, err
	}
	if len(files) < count {
		return nil, table.ErrDamaged
	}
	return files, nil
}

// copiesStrings reports whether files get copies of their strings. Otherwise those are slices of a page of
// the table, which then stays in memory for as long as the file. Only in a large table is it worth the time.
func (c *catalog) copiesStrings() bool { return c.table.Size() >= 16<<20 }

// readRecords yields, a group at a time, the records whose numbers are at least
// first and less than end, until yield returns false. It returns how many it has read.
func (c *catalog) readRecords(first, end fileNumber, yield func([]fileRecord) bool) (count int, err error) {
	const groupSize = 64
	var group []fileRecord
	err = c.scanRange(recordKey(first), recordKey(end), func(key, value string) (bool, error) {
		if isVersion := len(key) != len(recordPrefix)+fileNumberSize; isVersion {
			if len(group) == 0 {
				return false, table.ErrDamaged
			}
			last := &group[len(group)-1]
			last.versions = append(last.versions, value)
			return true, nil
		}
		if len(group) == groupSize {
			full := group
			group = nil
			if !yield(full) {
				return false, nil
			}
			group = make([]fileRecord, 0, groupSize)
		}
		group = append(group, fileRecord{number: numberAtEndOf(key), file: value})
		count++
		return true, nil
	})
	if err == nil && len(group) > 0 {
		yield(group)
	}
	return count, err
}

// copiers holds *wire.Copier.
var copiers = sync.Pool{New: func() any { return new(wire.Copier) }}

// decodeRecords returns the files of records, or none if one is malformed.
func decodeRecords(records []fileRecord, copyStrings bool) []*File {
	decode := wire.Decode
	if copyStrings {
		copier := copiers.Get().(*wire.Copier)
		defer copiers.Put(copier)
		decode = copier.Decode
	}
	files := make([]*File, len(records))
	var next Version // it is copied once it is decoded, for the reason that wire.Slice gives
	for i, record := range records {
		f := &File{number: record.number, entered: true}
		if !decode(record.file, f.code) {
			return nil
		}
		for _, version := range record.versions {
			next = Version{}
			if !decode(version, next.code) {
				return nil
			}
			f.Versions = append(f.Versions, new(next))
		}
		files[i] = f
	}
	return files
}
