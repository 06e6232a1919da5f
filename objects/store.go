package objects

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
)

var (
	// ErrDamaged means that an object is missing or does not match its ID.
	// Badger reports some damage as absence, so the two are one error.
	ErrDamaged = errors.New("damaged")
	// ErrBroken means that the store's own files are damaged, and that it
	// cannot be used until Salvage has replaced it.
	ErrBroken = errors.New("the object store is broken")
)

// The first byte of a key. The fences make every table overlap every other,
// without which Badger never merges them.
const (
	lowFence    = 0x00
	objectSpace = 'o'
	refSpace    = 'r'
	spareSpace  = 's'
	highFence   = 0xff
)

func key(space byte, id ID) []byte { return append([]byte{space}, id[:]...) }

// readLease is the longest that a reader keeps a writer waiting.
const readLease = 50 * time.Millisecond

// A Store is safe for concurrent use, and for use by many processes. Callers
// must see to it that only one at a time calls Create, Rewrite or Salvage, and
// that none calls Put meanwhile.
type Store struct {
	dir     string
	lockDir string // empty for a store that no other process knows of

	mu       sync.RWMutex
	reading  *database
	used     atomic.Bool // since the lease was last renewed
	unsealed bool        // the newest value log holds values
}

// At returns the store kept in root, without touching the disk.
func At(root string) *Store {
	return &Store{dir: filepath.Join(root, "store"), lockDir: filepath.Join(root, "locks")}
}

// A Ref gives an object a name by which it can be found.
type Ref struct {
	Name string
	ID   ID
}

// view runs read against a database that stays open until its lease ends.
func (s *Store) view(read func(*badger.Txn) error) error {
	for {
		s.mu.RLock()
		if s.reading != nil {
			defer s.mu.RUnlock()
			s.used.Store(true)
			return guard(ErrDamaged, func() error { return s.reading.View(read) })
		}
		s.mu.RUnlock()
		if err := s.startReading(); err != nil {
			return err
		}
	}
}

func (s *Store) startReading() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading == nil {
		if s.reading, err = s.openToRead(); err == nil {
			s.lease(s.reading)
		}
	}
	return err
}

// lease closes db after a while, unless it is in use and no writer is waiting.
func (s *Store) lease(db *database) {
	time.AfterFunc(readLease, func() {
		if s.renewable(db) {
			s.lease(db)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.reading == db {
			s.stopReading()
		}
	})
}

// renewable holds the lock while it tries the gate, which can create that file,
// so that it never does so once Flush has closed db.
func (s *Store) renewable(db *database) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.reading == db && s.used.Swap(false) && !s.writerWaiting()
}

func (s *Store) stopReading() {
	if s.reading != nil {
		_ = s.reading.close() // nothing was written
		s.reading = nil
	}
}

// Get returns an object's content, in buf if that is large enough.
func (s *Store) Get(id ID, buf []byte) (content []byte, err error) {
	err = s.view(func(txn *badger.Txn) (err error) {
		content, err = (&reader{txn: txn}).read(id, buf)
		return err
	})
	return content, err
}

// Base reads an object in order to encode others against it.
func (s *Store) Base(id ID) (base Base, err error) {
	err = s.view(func(txn *badger.Txn) (err error) {
		r := reader{txn: txn}
		base = Base{ID: id}
		if base.Content, err = r.read(id, nil); err != nil {
			return err
		}
		h, _, _ := parseEncoding(r.encoding(id).Encoded) // it has just been decoded
		base.cost = h.cost
		return nil
	})
	return base, err
}

// Object returns the stored form of an object, having checked that it decodes.
func (s *Store) Object(id ID) (object Object, err error) {
	err = s.view(func(txn *badger.Txn) error {
		r := reader{txn: txn}
		content, err := r.read(id, nil)
		if err != nil {
			return err
		}
		if _, err = r.readCopy(objectSpace, id, nil); err != nil {
			object, err = Encode(id, content) // only the spare is sound
			return err
		}
		object = r.fetch(objectSpace, id)
		object.Encoded = slices.Clone(object.Encoded)
		return nil
	})
	return object, err
}

// Refs lists the refs in order of name. Damage can cut the list short without an error.
func (s *Store) Refs() (refs []Ref, err error) {
	err = s.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{refSpace}})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if value, err := it.Item().ValueCopy(nil); err == nil && len(value) == len(ID{}) {
				refs = append(refs, Ref{Name: string(it.Item().Key()[1:]), ID: ID(value)})
			}
		}
		return nil
	})
	return refs, err
}

// Put durably stores objects, in order, and then refs. An object's bases must
// be stored already or come before it. One that is already readable is left as
// it is. Put returns the size of what it added.
func (s *Store) Put(objects []Object, refs ...Ref) (stored int64, err error) {
	size := 0
	for _, object := range objects {
		size += len(object.Encoded)
	}
	err = s.update(size, func(b *batch) error {
		for _, object := range objects {
			space := byte(objectSpace)
			if object.spare {
				space = spareSpace
			}
			if guard(ErrDamaged, func() error { _, err := (&reader{txn: b.txn}).readCopy(space, object.ID, nil); return err }) == nil {
				continue
			}
			if err := b.set(key(space, object.ID), object.Encoded); err != nil {
				return err
			}
			stored += int64(len(object.Encoded))
		}
		for _, ref := range refs {
			if err := b.set(append([]byte{refSpace}, ref.Name...), ref.ID[:]); err != nil {
				return err
			}
		}
		return nil
	})
	return stored, err
}

// A batch is a run of writes, committed in as many transactions as it needs.
type batch struct {
	db  *database
	txn *badger.Txn
}

func (b *batch) set(key, value []byte) error {
	err := b.txn.Set(key, value)
	if errors.Is(err, badger.ErrTxnTooBig) {
		if err = b.txn.Commit(); err == nil {
			b.txn = b.db.NewTransaction(true)
			err = b.txn.Set(key, value)
		}
	}
	return err
}

// update opens the database for one batch of about size bytes.
func (s *Store) update(size int, write func(*batch) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	db, err := s.openToWrite(size)
	if err != nil {
		return err
	}
	s.unsealed = size >= bulkBatch
	b := batch{db: db, txn: db.NewTransaction(true)}
	err = errors.Join(write(&b), b.set([]byte{lowFence}, nil), b.set([]byte{highFence}, nil))
	if err == nil {
		err = b.txn.Commit()
	}
	b.txn.Discard()
	if err = errors.Join(err, db.close()); err != nil {
		return fmt.Errorf("write to %s: %w", s.dir, err)
	}
	return nil
}

// Flush ends a run of reads or writes. The store stays usable, and leaves the
// disk alone until it is used again.
//
// Badger truncates its newest value log at the first bad byte, so one flipped
// bit would take every later value. Opening once more starts a new, empty log.
func (s *Store) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	if !s.unsealed {
		return nil
	}
	s.unsealed = false
	return s.reopen()
}
