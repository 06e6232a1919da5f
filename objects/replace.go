package objects

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dgraph-io/badger/v4"

	"scrollback/internal/durable"
	"scrollback/internal/lockfile"
	"scrollback/internal/osutil"
	"scrollback/objects/internal/badgerfiles"
)

// A store is replaced by three renames, so that a crash at any point leaves the
// old store or the new one, whole:
//
//	store.building -> store.ready     the new store is complete
//	store          -> store.retired   or to a set-aside name, if it had damage
//	store.ready    -> store
const (
	buildingSuffix = ".building"
	readySuffix    = ".ready"
	retiredSuffix  = ".retired"
)

// Create makes an empty store, unless there is one.
func (s *Store) Create() error {
	if err := s.Tidy(); err != nil {
		return err
	}
	present, err := osutil.Exists(s.dir)
	if err != nil || present {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(s.dir)); err != nil {
		return err
	}
	return s.replace(func(*builder) (bool, error) { return false, nil })
}

// replace builds a new store with fill, and swaps it in. The old store is
// deleted, unless fill asks for it to be set aside.
func (s *Store) replace(fill func(*builder) (setAside bool, err error)) error {
	if err := s.Tidy(); err != nil {
		return err
	}
	building := s.dir + buildingSuffix
	defer func() { _ = os.RemoveAll(building) }() // the next Tidy tries again
	b, err := newBuilder(building)
	if err != nil {
		return err
	}
	setAside, err := fill(b)
	if err := errors.Join(err, b.store.Flush()); err != nil {
		return err
	}
	retired := s.dir + retiredSuffix
	if setAside {
		retired = filepath.Join(filepath.Dir(s.dir), setAsidePrefix+time.Now().UTC().Format("20060102-150405.000"))
	}
	err = s.withLock(lockfile.Lock, func() error {
		if err := rename(building, s.dir+readySuffix); err != nil {
			return err
		}
		if err := rename(s.dir, retired); osutil.UnlessMissing(err) != nil {
			return err
		}
		return rename(s.dir+readySuffix, s.dir)
	})
	if err != nil {
		return err
	}
	return s.Tidy()
}

// swapUnfinished reports whether a replacement stopped before its last rename.
func (s *Store) swapUnfinished() (bool, error) {
	present, err := osutil.Exists(s.dir)
	if err != nil || present {
		return false, err
	}
	return osutil.Exists(s.dir + readySuffix)
}

// finishSwap does the last rename of a replacement that stopped before it. The caller holds the exclusive lock.
func (s *Store) finishSwap() error {
	unfinished, err := s.swapUnfinished()
	if err != nil || !unfinished {
		return err
	}
	return rename(s.dir+readySuffix, s.dir)
}

// Tidy finishes or removes what an interrupted Rewrite or Salvage left. What it
// removes stays removed after a power cut.
func (s *Store) Tidy() error {
	for _, suffix := range []string{readySuffix, buildingSuffix, retiredSuffix} {
		left, err := osutil.Exists(s.dir + suffix)
		if err != nil {
			return err
		}
		if !left {
			continue
		}
		if err := s.withLock(lockfile.Lock, s.finishSwap); err != nil {
			return err
		}
		if err := os.RemoveAll(s.dir + suffix); err != nil {
			return err
		}
		if err := durable.SyncDir(filepath.Dir(s.dir)); err != nil {
			return err
		}
	}
	return nil
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(to))
}

// A builder fills a new, private store in bulk.
type builder struct {
	store        *Store
	keys, values [][]byte // not yet written
	size         int
}

// newBuilder starts an empty store in dir.
func newBuilder(dir string) (*builder, error) {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := needRoom(dir, 0); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, badgerfiles.OpenMarker), nil, 0o600); err != nil {
		return nil, err
	}
	watcher := new(badgerfiles.FaultWatcher)
	opened, err := badger.Open(badgerfiles.Options(dir).WithLogger(watcher))
	if err != nil {
		return nil, err
	}
	db := &database{DB: opened, watcher: watcher}
	return &builder{store: &Store{dir: dir}}, db.close(nil)
}

// add queues an entry, and writes the queue once it is large. It keeps key and value.
func (b *builder) add(key, value []byte) error {
	const batchSize = 24 << 20
	b.keys = append(b.keys, key)
	b.values = append(b.values, value)
	b.size += len(key) + len(value)
	if b.size < batchSize {
		return nil
	}
	return b.flush()
}

// flush writes the entries that are queued.
func (b *builder) flush() error {
	err := b.store.update(b.size, func(batch *batch) error {
		for i, key := range b.keys {
			if err := batch.set(key, b.values[i]); err != nil {
				return err
			}
		}
		return nil
	})
	*b = builder{store: b.store}
	return err
}
