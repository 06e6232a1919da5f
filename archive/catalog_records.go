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

// decodeFiles returns the files whose records' keys start with prefix, as the table has them.
func (c *catalog) decodeFiles(prefix string) ([]*File, error) {
	return c.decodeRange(prefix, table.After(prefix))
}

// decodeRange is decodeFiles for the records whose keys are at least from and less than to. It decodes many on several cores.
func (c *catalog) decodeRange(from, to string) ([]*File, error) {
	const (
		share = 128 // records that one core takes at a time
		// A file's strings are slices of a page of the table, which then stays in memory
		// for as long as the file. From this size on, it is worth the time to copy them.
		largeTable = 16 << 20
	)
	records, err := c.readRecords(from, to)
	if err != nil {
		return nil, err
	}
	copyStrings := c.table.Size() >= largeTable
	decodeShare := func(records []fileRecord) []*File { return decodeRecords(records, copyStrings) }
	var files []*File
	if len(records) <= share {
		files = decodeShare(records)
	} else {
		files = slices.Concat(slices.Collect(parallel.Map(slices.Chunk(records, share), decodeShare))...)
	}
	if len(files) < len(records) {
		return nil, table.ErrDamaged
	}
	return files, nil
}

// readRecords returns the records whose keys are at least from and less than to.
func (c *catalog) readRecords(from, to string) (records []fileRecord, err error) {
	err = c.scanRange(from, to, func(key, value string) (bool, error) {
		switch {
		case len(key) == len(recordPrefix)+fileNumberSize:
			records = append(records, fileRecord{number: numberAtEndOf(key), file: value})
		case len(records) == 0:
			return false, table.ErrDamaged
		default:
			last := &records[len(records)-1]
			last.versions = append(last.versions, value)
		}
		return true, nil
	})
	return records, err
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
