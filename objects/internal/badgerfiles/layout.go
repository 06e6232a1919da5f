package badgerfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"

	"scrollback/internal/osutil"
)

const (
	// OpenMarker is a file of our own, which exists from before the database is
	// opened for writing until it has been closed without a fault.
	OpenMarker = "WRITING"
	// smallLogSize is the size below which a value log is mostly overhead.
	smallLogSize = 4 << 20
	// discardFile holds Badger's statistics for a garbage collection that never runs here.
	discardFile = "DISCARD"
	discardSize = 1 << 20
)

// A Layout describes the files in a Badger directory.
type Layout struct {
	dir        string
	tableSizes map[string]int64 // by path
	Tables     []string         // paths
	Logs       []string         // paths of the value logs and write-ahead logs that are not empty
	Useless    []string         // paths of files that hold nothing, and on which Badger would fail
	falseLogs  []string         // paths of Finder's files that Badger would take for logs
	SmallLogs  int
	TableBytes int64
	LogBytes   int64
	Unclosed   bool   // the open marker is there
	Listing    []byte // the names, sizes and times, which change whenever a file does

	// These are set by Inspect.
	Manifest  badger.Manifest
	LevelZero int // tables that have not been compacted
}

// isLog reports whether path names a value log or a write-ahead log.
func isLog(path string) bool { return IsValueLog(path) || filepath.Ext(path) == ".mem" }

// IsValueLog reports whether path names a value log.
func IsValueLog(path string) bool { return filepath.Ext(path) == ".vlog" }

// List describes the files in dir without opening any.
func List(dir string) (*Layout, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := &Layout{dir: dir, tableSizes: map[string]int64{}}
	for _, entry := range entries {
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // a writer has just deleted it
		} else if err != nil {
			return nil, err
		}
		files.add(info)
	}
	return files, nil
}

func (files *Layout) add(info fs.FileInfo) {
	name, size := info.Name(), info.Size()
	path := filepath.Join(files.dir, name)
	if osutil.IsFinderFile(name) {
		if isLog(name) {
			files.falseLogs = append(files.falseLogs, path)
		}
		return
	}
	files.Listing = fmt.Appendln(files.Listing, name, size, info.ModTime().UnixNano())
	switch {
	case name == OpenMarker:
		files.Unclosed = true
	case filepath.Ext(name) == ".sst":
		files.Tables = append(files.Tables, path)
		files.TableBytes += size
		files.tableSizes[path] = size
	case isLog(name) && size == 0, name == discardFile && size < discardSize:
		files.Useless = append(files.Useless, path)
	case isLog(name):
		files.Logs = append(files.Logs, path)
		files.LogBytes += size
		if size < smallLogSize {
			files.SmallLogs++
		}
	}
}

// Inspect is List for a directory that is about to be opened. It returns
// ErrBroken for what Badger would make worse: Badger deletes every table that
// its MANIFEST does not list, even when that file is missing or cut short, and
// panics beyond recovery on a table with a bad footer. It deletes those of
// Finder's files that would keep Badger from opening.
func Inspect(dir string) (*Layout, error) {
	files, err := List(dir)
	if err != nil {
		return nil, Classify(err)
	}
	for _, path := range files.falseLogs {
		if err := osutil.UnlessMissing(os.Remove(path)); err != nil {
			return nil, err
		}
	}
	files.Manifest, err = readManifest(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return nil, err
	}
	// A writer that was killed may have left a table that it never listed.
	if len(files.Manifest.Tables) != len(files.Tables) && !files.Unclosed {
		return nil, fmt.Errorf("%w: %s has %d tables, and its MANIFEST lists %d",
			ErrBroken, dir, len(files.Tables), len(files.Manifest.Tables))
	}
	files.Tables = nil
	for id, entry := range files.Manifest.Tables {
		path := table.NewFilename(id, dir)
		if err := withTable(path, func(*table.Table) error { return nil }); err != nil {
			return nil, err
		}
		files.Tables = append(files.Tables, path)
		if entry.Level == 0 {
			files.LevelZero++
		}
	}
	return files, nil
}

// CheckBlocks reads every table to its end, and returns ErrBroken if a block is damaged.
func (files *Layout) CheckBlocks() error { return checkBlocks(files.Tables) }

func checkBlocks(tables []string) error {
	for _, path := range tables {
		if err := withTable(path, countKeys); err != nil {
			return err
		}
	}
	return nil
}

// countKeys returns an error if t yields fewer keys than it claims to have. A
// damaged block stops an iterator without any other sign.
func countKeys(t *table.Table) error {
	it := t.NewIterator(table.NOCACHE)
	defer it.Close()
	var keys uint32
	for it.Rewind(); it.Valid(); it.Next() {
		keys++
	}
	if keys != t.KeyCount() {
		return errors.New("a block fails its checksum")
	}
	return nil
}

// withTable opens the table at path for use, without a database.
func withTable(path string, use func(*table.Table) error) error {
	err := withMapping(path, func(data []byte) error {
		t, err := table.OpenInMemoryTable(data, 0, &table.Options{ChkMode: options.OnBlockRead})
		if err == nil {
			err = use(t)
		}
		return Classify(err)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return Classify(err)
	} else if err != nil {
		return fmt.Errorf("%w (%s)", err, path)
	}
	return nil
}

// withMapping passes the bytes of the file at path to use, which must not keep them.
func withMapping(path string, use func(data []byte) error) error {
	data, unmap, err := osutil.MapFile(path)
	if err != nil {
		return err
	}
	defer unmap()
	return Guard(ErrBroken, func() error { return use(data) })
}
