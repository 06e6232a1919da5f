package objects

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/gofrs/flock"

	"scrollback/internal/durable"
)

// A replacement store is built under one name, and takes another once complete.
const (
	buildingSuffix = ".building"
	readySuffix    = ".ready"
	retiredSuffix  = ".retired"
	setAsidePrefix = "store.damaged-"
)

// Create makes an empty store, unless there is one.
func (s *Store) Create() error {
	if exists(s.dir) || exists(s.dir+readySuffix) {
		return nil
	}
	return s.replace(func(*builder) (bool, error) { return false, nil })
}

// Rewrite replaces the store with one that holds only keep and refs, and so
// leaves no trace of anything else. Objects whose bases go are encoded alone.
// The new store is read back in full first. The old one is set aside rather
// than deleted if it has damage, or if the caller asks.
func (s *Store) Rewrite(keep []ID, refs []Ref, setAside bool) error {
	if files, err := list(s.dir); err == nil {
		if err := needRoom(s.dir, files.tableBytes+files.logBytes); err != nil {
			return err
		}
	}
	kept := make(map[ID]bool, len(keep))
	for _, id := range keep {
		kept[id] = true
	}
	return s.replace(func(b *builder) (damaged bool, err error) {
		for _, id := range keep {
			unreadable, err := s.copyObject(b, id, kept)
			if err != nil {
				return false, err
			}
			damaged = damaged || unreadable
		}
		for _, ref := range refs {
			if err := b.add(append([]byte{refSpace}, ref.Name...), ref.ID[:]); err != nil {
				return false, err
			}
		}
		if err := b.flush(); err != nil {
			return false, err
		}
		unsound, err := b.store.Check(keep, nil)
		if err != nil {
			return false, err
		}
		for id, health := range unsound {
			if _, err := s.Get(id, nil); health == Lost && !errors.Is(err, ErrDamaged) {
				return false, errors.Join(fmt.Errorf("object %s did not survive the copy, so the store stays as it was", id.Short()), err)
			}
		}
		return setAside || damaged || s.CheckFiles() != nil, nil
	})
}

// copyObject reports whether it met a value that it could not carry over.
func (s *Store) copyObject(b *builder, id ID, kept map[ID]bool) (unreadable bool, err error) {
	for _, space := range []byte{objectSpace, spareSpace} {
		var object Object
		listed := true
		err := s.view(func(txn *badger.Txn) (err error) {
			if _, err := txn.Get(key(space, id)); errors.Is(err, badger.ErrKeyNotFound) {
				listed = false
				return nil
			}
			r := reader{txn: txn}
			object = r.fetch(space, id)
			object.Encoded = slices.Clone(object.Encoded)
			if slices.ContainsFunc(object.Bases(), func(base ID) bool { return !kept[base] }) {
				object = Object{}
				content, err := r.read(id, nil)
				if err != nil {
					return err
				}
				object, err = Encode(id, content)
				return err
			}
			return nil
		})
		switch {
		case err != nil && !errors.Is(err, ErrDamaged):
			return false, err
		case len(object.Encoded) == 0:
			unreadable = unreadable || listed
		default:
			if err := b.add(key(space, id), object.Encoded); err != nil {
				return false, err
			}
		}
	}
	return unreadable, nil
}

// A builder fills a new store in bulk.
type builder struct {
	store        *Store
	keys, values [][]byte
	size         int
}

// add keeps key and value.
func (b *builder) add(key, value []byte) error {
	b.keys, b.values, b.size = append(b.keys, key), append(b.values, value), b.size+len(key)+len(value)
	if b.size < 24<<20 {
		return nil
	}
	return b.flush()
}

func (b *builder) flush() error {
	defer func() { *b = builder{store: b.store} }()
	return b.store.update(b.size, func(batch *batch) error {
		for i, key := range b.keys {
			if err := batch.set(key, b.values[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// replace swaps in a store that fill has built. A crash at any point leaves
// either the old store or the new one, which finishSwap puts in place.
func (s *Store) replace(fill func(*builder) (setAside bool, err error)) error {
	if err := s.Tidy(); err != nil {
		return err
	}
	building := s.dir + buildingSuffix
	if err := os.MkdirAll(building, 0o700); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(building) }() // the next Tidy tries again
	if err := needRoom(building, 0); err != nil {
		return err
	}
	db, err := badger.Open(baseOptions(building))
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	b := builder{store: &Store{dir: building}}
	setAside, err := fill(&b)
	if err = errors.Join(err, b.store.Flush()); err != nil {
		return err
	}
	retired := s.dir + retiredSuffix
	if setAside {
		retired = filepath.Join(filepath.Dir(s.dir), setAsidePrefix+time.Now().UTC().Format("20060102-150405.000"))
	}
	err = s.exclusively(func() error {
		if err := rename(building, s.dir+readySuffix); err != nil {
			return err
		}
		if exists(s.dir) {
			if err := rename(s.dir, retired); err != nil {
				return err
			}
		}
		return s.finishSwap()
	})
	if err != nil {
		return err
	}
	return s.Tidy()
}

func (s *Store) exclusively(run func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	unlock, err := s.lock((*flock.Flock).Lock)
	if err != nil {
		return err
	}
	defer unlock()
	return run()
}

func (s *Store) finishSwap() error {
	if exists(s.dir) || !exists(s.dir+readySuffix) {
		return nil
	}
	return rename(s.dir+readySuffix, s.dir)
}

// Tidy removes what an interrupted Rewrite left. The rule for calling Rewrite applies.
func (s *Store) Tidy() error {
	if exists(s.dir + readySuffix) {
		if err := s.exclusively(s.finishSwap); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(s.dir+buildingSuffix), os.RemoveAll(s.dir+readySuffix), os.RemoveAll(s.dir+retiredSuffix))
}

// SetAside lists the damaged stores that were replaced. Only a person deletes them.
func (s *Store) SetAside() []string {
	root := filepath.Dir(s.dir)
	entries, _ := os.ReadDir(root) // none, if there is no archive
	var dirs []string
	for _, entry := range entries {
		if matched, _ := filepath.Match(setAsidePrefix+"*", entry.Name()); matched {
			dirs = append(dirs, filepath.Join(root, entry.Name()))
		}
	}
	return dirs
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(to))
}
