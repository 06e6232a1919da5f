package objects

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
	// openMarker is a file of our own, which exists from before the database is
	// opened for writing until it has been closed without a fault.
	openMarker = "WRITING"
	// smallLogSize is the size below which a value log is mostly overhead.
	smallLogSize = 4 << 20
	// discardFile holds Badger's statistics for a garbage collection that never runs here.
	discardFile = "DISCARD"
	discardSize = 1 << 20
)

// A layout describes the files in a Badger directory.
type layout struct {
	dir        string
	tables     []string // paths
	logs       []string // paths of the value logs and write-ahead logs that are not empty
	useless    []string // paths of files that hold nothing, and on which Badger would fail
	smallLogs  int
	tableBytes int64
	logBytes   int64
	unclosed   bool   // the open marker is there
	listing    []byte // the names, sizes and times, which change whenever a file does

	// These are set by inspect.
	manifest  badger.Manifest
	levelZero int // tables that have not been compacted
}

// isLog reports whether path names a value log or a write-ahead log.
func isLog(path string) bool { return isValueLog(path) || filepath.Ext(path) == ".mem" }

func isValueLog(path string) bool { return filepath.Ext(path) == ".vlog" }

// list describes the files in dir without opening any.
func list(dir string) (*layout, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := &layout{dir: dir}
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

func (files *layout) add(info fs.FileInfo) {
	name, size := info.Name(), info.Size()
	path := filepath.Join(files.dir, name)
	files.listing = fmt.Appendln(files.listing, name, size, info.ModTime().UnixNano())
	switch {
	case name == openMarker:
		files.unclosed = true
	case filepath.Ext(name) == ".sst":
		files.tables = append(files.tables, path)
		files.tableBytes += size
	case isLog(name) && size == 0, name == discardFile && size < discardSize:
		files.useless = append(files.useless, path)
	case isLog(name):
		files.logs = append(files.logs, path)
		files.logBytes += size
		if size < smallLogSize {
			files.smallLogs++
		}
	}
}

// inspect is list for a directory that is about to be opened. It returns
// ErrBroken for what Badger would make worse: Badger deletes every table that
// its MANIFEST does not list, even when that file is missing or cut short, and
// panics beyond recovery on a table with a bad footer.
func inspect(dir string) (*layout, error) {
	files, err := list(dir)
	if err != nil {
		return nil, classify(err)
	}
	files.manifest, err = readManifest(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return nil, err
	}
	// A writer that was killed may have left a table that it never listed.
	if len(files.manifest.Tables) != len(files.tables) && !files.unclosed {
		return nil, fmt.Errorf("%w: %s has %d tables, and its MANIFEST lists %d",
			ErrBroken, dir, len(files.tables), len(files.manifest.Tables))
	}
	files.tables = nil
	for id, entry := range files.manifest.Tables {
		path := table.NewFilename(id, dir)
		if err := withTable(path, func(*table.Table) error { return nil }); err != nil {
			return nil, err
		}
		files.tables = append(files.tables, path)
		if entry.Level == 0 {
			files.levelZero++
		}
	}
	return files, nil
}

// checkBlocks reads every table to its end, and returns ErrBroken if a block is damaged.
func (files *layout) checkBlocks() error {
	for _, path := range files.tables {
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
		return classify(err)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return classify(err)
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
	return guard(ErrBroken, func() error { return use(data) })
}
