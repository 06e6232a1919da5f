package objects

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// A layout is what a store's directory holds.
type layout struct {
	tables     []string
	logs       []string // value logs and write-ahead logs
	emptyLogs  []string
	smallLogs  int
	levelZero  int
	manifest   badger.Manifest
	tableBytes int64
	logBytes   int64
	listing    []byte // changes whenever a file does
}

func list(dir string) (*layout, error) {
	const smallLog = 4 << 20
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files layout
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		path, size := filepath.Join(dir, entry.Name()), info.Size()
		files.listing = fmt.Appendln(files.listing, entry.Name(), size, info.ModTime().UnixNano())
		switch extension := filepath.Ext(path); {
		case extension == ".sst":
			files.tables, files.tableBytes = append(files.tables, path), files.tableBytes+size
		case extension != ".vlog" && extension != ".mem":
		case size == 0:
			files.emptyLogs = append(files.emptyLogs, path)
		default:
			files.logs, files.logBytes = append(files.logs, path), files.logBytes+size
			if size < smallLog {
				files.smallLogs++
			}
		}
	}
	return &files, nil
}

// inspect refuses what Badger would make worse. Badger deletes every table
// that its MANIFEST does not list, even when that file is missing or cut
// short, and panics beyond recovery on a table with a bad footer.
func inspect(dir string) (*layout, error) {
	files, err := list(dir)
	if err != nil {
		return nil, blame(err)
	}
	manifest, err := readManifest(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return nil, err
	}
	if len(manifest.Tables) != len(files.tables) && !exists(filepath.Join(dir, openMarker)) {
		return nil, fmt.Errorf("%w: %s has %d tables, and its MANIFEST lists %d", ErrBroken, dir, len(files.tables), len(manifest.Tables))
	}
	files.manifest, files.tables = manifest, nil // only the tables that it lists are complete
	for id, entry := range manifest.Tables {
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

// checkBlocks reads every table to its end. A damaged block stops an iterator
// without an error, so the keys are counted.
func (files *layout) checkBlocks() error {
	for _, path := range files.tables {
		err := withTable(path, func(t *table.Table) error {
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
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func withTable(path string, use func(*table.Table) error) error {
	err := withMapping(path, func(data []byte) error {
		t, err := table.OpenInMemoryTable(data, 0, &table.Options{ChkMode: options.OnBlockRead})
		if err != nil {
			return err
		}
		return use(t)
	})
	if err != nil {
		return fmt.Errorf("%w (%s)", err, path)
	}
	return nil
}

func withMapping(path string, use func(data []byte) error) error {
	return guard(ErrBroken, func() error {
		file, err := os.Open(path)
		if err != nil {
			return blame(err)
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return blame(err)
		}
		data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return blame(err)
		}
		defer func() { _ = unix.Munmap(data) }() // fails only on a bad address
		return blame(use(data))
	})
}

// CheckFiles returns ErrBroken if the store's own files are damaged.
func (s *Store) CheckFiles() error {
	if err := s.startReading(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	unlock, err := s.lock((*flock.Flock).RLock)
	if err != nil {
		return err
	}
	defer unlock()
	files, err := inspect(s.dir)
	if err != nil {
		return err
	}
	return files.checkBlocks()
}

// Fingerprint changes whenever a file of the store does. It takes no lock.
func (s *Store) Fingerprint() ID {
	files, err := list(s.dir)
	if err != nil {
		return ID{}
	}
	return Sum(files.listing)
}

// Cluttered reports whether many small batches have made a Rewrite worth its cost.
func (s *Store) Cluttered() bool {
	files, err := list(s.dir)
	return err == nil && (files.smallLogs > 150 || files.tableBytes > max(32<<20, files.logBytes/16))
}
