package objects

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"scrollback/objects/internal/badgerfiles"
)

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
			added, err := b.putUnlessSound(object)
			if err != nil {
				return err
			}
			if added {
				stored += int64(len(object.Encoded))
			}
		}
		for _, ref := range refs {
			if err := b.set(refKey(ref.Name), ref.ID[:]); err != nil {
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

// putUnlessSound writes object, unless the store has a sound value for that copy of it.
func (b *batch) putUnlessSound(object Object) (added bool, err error) {
	space := object.space()
	err = badgerfiles.Guard(ErrDamaged, func() error {
		_, err := b.db.reader(b.txn).readCopy(space, object.ID, nil)
		return err
	})
	if !errors.Is(err, ErrDamaged) {
		return false, err
	}
	return true, b.set(key(space, object.ID), object.Encoded)
}

func (b *batch) set(key, value []byte) error {
	err := b.txn.Set(key, value)
	if !errors.Is(err, badger.ErrTxnTooBig) {
		return err
	}
	if err := b.commit(); err != nil {
		return err
	}
	b.txn = b.db.NewTransaction(true)
	return b.txn.Set(key, value)
}

// commit ends the present transaction. It fails after any fault that Badger has only logged.
func (b *batch) commit() error {
	if err := b.txn.Commit(); err != nil {
		return err
	}
	return b.db.watcher.Err()
}

// finish writes the fences and commits.
func (b *batch) finish() error {
	for _, fence := range []byte{lowFence, highFence} {
		if err := b.set([]byte{fence}, nil); err != nil {
			return err
		}
	}
	return b.commit()
}

// update opens the database, lets write add a batch of about size bytes, and closes it.
func (s *Store) update(size int, write func(*batch) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	db, err := s.openToWrite(size)
	if err != nil {
		return err
	}
	s.logInUse = size >= bulkBatch
	b := &batch{db: db, txn: db.NewTransaction(true)}
	err = write(b)
	if err == nil {
		err = b.finish()
	}
	b.txn.Discard()
	if err := db.close(err); err != nil {
		s.logInUse = false // the recovery starts a new log
		return fmt.Errorf("write to %s: %w", s.dir, err)
	}
	return nil
}
