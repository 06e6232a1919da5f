package objects

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"scrollback/objects/internal/badgerfiles"
)

// Cluttered reports whether many small batches have made a Rewrite worth its cost.
func (s *Store) Cluttered() bool {
	const (
		mostSmallLogs  = 150
		mostTableBytes = 32 << 20 // or a sixteenth of the logs, if that is more
	)
	files, err := badgerfiles.List(s.dir)
	if err != nil {
		return false
	}
	if files.SmallLogs > mostSmallLogs {
		return true
	}
	limit := max(mostTableBytes, files.LogBytes/16)
	if files.TableBytes <= limit {
		return false
	}
	// Small values stay in the tables, so a store that has many would otherwise be rewritten after every batch.
	movable, err := files.MovableBytes()
	return err == nil && movable > limit
}

// Rewrite replaces the store with one that holds only keep and refs, and so
// leaves no trace of anything else. Objects whose bases go are encoded again.
// The new store is read back in full first. The old one is set aside rather
// than deleted if it has damage, or if the caller asks.
func (s *Store) Rewrite(keep []ID, refs []Ref, setAside bool) error {
	size, err := s.Size()
	if err != nil {
		return badgerfiles.Classify(err)
	}
	if err := needRoom(s.dir, size); err != nil {
		return err
	}
	return s.replace(func(b *builder) (bool, error) {
		damaged, err := s.copyObjects(b, keep)
		if err != nil {
			return false, err
		}
		for _, ref := range refs {
			if err := b.add(refKey(ref.Name), ref.ID[:]); err != nil {
				return false, err
			}
		}
		if err := b.flush(); err != nil {
			return false, err
		}
		if err := s.checkCopy(b.store, keep); err != nil {
			return false, err
		}
		err = s.CheckFiles()
		if errors.Is(err, ErrBroken) {
			return true, nil
		}
		return setAside || damaged, err
	})
}

// copyObjects adds to b each copy of the objects in keep. It reports whether it met a damaged value.
func (s *Store) copyObjects(b *builder, keep []ID) (damaged bool, err error) {
	kept := make(map[ID]bool, len(keep))
	for _, id := range keep {
		kept[id] = true
	}
	heirs := newSuccession(s)
	for _, id := range keep {
		for _, space := range []byte{objectSpace, replicaSpace} {
			values, err := s.portableValues(space, id, kept, heirs)
			if errors.Is(err, ErrDamaged) {
				damaged = true
				continue
			} else if err != nil {
				return false, err
			}
			for _, value := range values {
				if err := b.add(key(value.space(), value.ID), value.Encoded); err != nil {
					return false, err
				}
			}
		}
	}
	return damaged, nil
}

// portableValues returns one copy of an object, in a form that needs no base outside
// kept, and any replicas that this form calls for. It returns none if the store has no such key.
func (s *Store) portableValues(space byte, id ID, kept map[ID]bool, heirs *succession) ([]Object, error) {
	var object Object
	err := s.view(func(txn *badger.Txn) error {
		if _, err := txn.Get(key(space, id)); errors.Is(err, badger.ErrKeyNotFound) {
			return nil
		}
		object = s.reader(txn).fetch(space, id)
		if len(object.Encoded) == 0 {
			return ErrDamaged
		}
		object.Encoded = slices.Clone(object.Encoded)
		return nil
	})
	if err != nil || object.Encoded == nil {
		return nil, err
	}
	dropped := slices.DeleteFunc(object.Bases(), func(base ID) bool { return kept[base] })
	if len(dropped) == 0 {
		return []Object{object}, nil
	}
	return heirs.rebase(object, dropped)
}

// checkCopy returns an error if any of ids is sound in s and lost in copied.
func (s *Store) checkCopy(copied *Store, ids []ID) error {
	damaged, err := copied.Check(ids, nil)
	if err != nil {
		return err
	}
	for id, health := range damaged {
		if health != Lost {
			continue
		}
		if _, err := s.Get(id, nil); !errors.Is(err, ErrDamaged) {
			return errors.Join(fmt.Errorf("object %s did not survive the copy, so the store stays as it was", id.Short()), err)
		}
	}
	return nil
}
