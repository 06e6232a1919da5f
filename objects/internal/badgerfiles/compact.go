package badgerfiles

import (
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"

	"scrollback/internal/durable"
)

// Compact merges the smaller tables (see nextMerge) into as few as they fit in, reads
// those back, and then lists them in a new MANIFEST. A crash leaves either the old
// tables in use or the new. Badger deletes the others when it next opens.
//
// Badger's own compaction must never run. If it cannot create a table it loses
// the error, and still deletes all the tables that it was merging.
//
// The caller holds the exclusive lock, has called CheckNextMerge, and has set the
// open marker. The database is closed.
func (files *Layout) Compact() error {
	// After a power cut, only the marker excuses a table that is not listed.
	if err := durable.SyncDir(files.dir); err != nil {
		return err
	}
	next := files.nextMerge()
	merged := mergedTables{
		dir:    files.dir,
		level:  next.level,
		lastID: slices.Max(slices.Collect(maps.Keys(files.Manifest.Tables))),
		listed: maps.Clone(files.Manifest.Tables),
	}
	for _, id := range next.tables {
		delete(merged.listed, id)
	}
	seed := maphash.MakeSeed()
	var wanted, written uint64
	err := withTables(files.paths(next.tables), func(tables []*table.Table) error {
		wanted = hashEntries(seed, newestEntries(tables))
		return merged.write(newestEntries(tables))
	})
	if err != nil {
		return err
	}
	err = withTables(merged.paths, func(tables []*table.Table) error {
		written = hashEntries(seed, newestEntries(tables))
		return nil
	})
	// The store is sound whatever the new tables hold, so this must not be ErrBroken.
	if errors.Is(err, ErrBroken) || err == nil && written != wanted {
		return fmt.Errorf("the merged tables in %s do not read back as they were written", files.dir)
	} else if err != nil {
		return err
	}
	if err := durable.SyncDir(files.dir); err != nil {
		return err
	}
	return replaceManifest(files.dir, merged.listed)
}

// withTables is withTable for several tables at once. It returns use's error as it is.
func withTables(paths []string, use func([]*table.Table) error) error {
	if len(paths) == 0 {
		return use(nil)
	}
	var useErr error
	err := withTable(paths[0], func(first *table.Table) error {
		useErr = withTables(paths[1:], func(rest []*table.Table) error { return use(append(rest, first)) })
		return nil
	})
	return errors.Join(err, useErr)
}

// newestEntries yields the newest version of each key in tables, in order of
// key. A key, which ends in its version, is valid only until the next is yielded.
func newestEntries(tables []*table.Table) iter.Seq2[[]byte, y.ValueStruct] {
	return func(yield func([]byte, y.ValueStruct) bool) {
		var iterators []y.Iterator
		for _, t := range tables {
			iterators = append(iterators, t.NewIterator(table.NOCACHE))
		}
		all := table.NewMergeIterator(iterators, false)
		defer func() { _ = all.Close() }() // the tables are in memory
		var previous []byte
		for all.Rewind(); all.Valid(); all.Next() {
			if y.SameKey(all.Key(), previous) {
				continue // a key's newest version sorts first
			}
			previous = append(previous[:0], all.Key()...)
			if !yield(all.Key(), all.Value()) {
				return
			}
		}
	}
}

func hashEntries(seed maphash.Seed, entries iter.Seq2[[]byte, y.ValueStruct]) uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	for key, value := range entries {
		// Writing to a Hash never fails.
		_, _ = hash.Write(key)
		_ = hash.WriteByte(value.Meta)
		_, _ = hash.Write(value.Value)
	}
	return hash.Sum64()
}

// mergedTables are the new tables of a compaction.
type mergedTables struct {
	dir    string
	level  uint8
	lastID uint64 // the highest that any table has
	paths  []string
	listed map[uint64]badger.TableManifest // these, and the tables that stay
}

// write stores entries, which are in order, in new tables of Badger's usual size.
func (m *mergedTables) write(entries iter.Seq2[[]byte, y.ValueStruct]) error {
	o := Options(m.dir)
	options := table.Options{
		TableSize:          uint64(o.BaseTableSize),
		BlockSize:          o.BlockSize,
		BloomFalsePositive: o.BloomFalsePositive,
		Compression:        o.Compression,
	}
	listing := badger.TableManifest{Level: m.level, Compression: o.Compression}

	builder := table.NewTableBuilder(options)
	for key, value := range entries {
		if builder.ReachedCapacity() {
			if err := m.save(builder, listing); err != nil {
				return err
			}
			builder = table.NewTableBuilder(options)
		}
		builder.Add(key, value, 0) // the length of a value in the log is only a statistic
	}
	return m.save(builder, listing)
}

// save closes builder, and writes its table to a new file.
func (m *mergedTables) save(builder *table.Builder, listing badger.TableManifest) error {
	defer builder.Close()
	m.lastID++
	path := table.NewFilename(m.lastID, m.dir)
	m.paths = append(m.paths, path)
	m.listed[m.lastID] = listing
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(builder.Finish())
	return errors.Join(err, file.Sync(), file.Close())
}
