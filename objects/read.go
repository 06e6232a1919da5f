package objects

import (
	"errors"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"scrollback/internal/recent"
)

// Get returns an object's checked content, in buf if that is large enough.
func (s *Store) Get(id ID, buf []byte) (content []byte, err error) {
	err = s.view(func(txn *badger.Txn) (err error) {
		content, err = s.reader(txn).read(id, buf)
		return err
	})
	return content, err
}

// Sequence returns a function like Get that is faster on objects that come soon
// after their bases, since it remembers the last few. Only one goroutine may call
// it, and the content is valid until the next call.
func (s *Store) Sequence() func(ID) ([]byte, error) {
	var r reader
	return func(id ID) (content []byte, err error) {
		err = s.view(func(txn *badger.Txn) (err error) {
			r.lookup, r.replicas = lookupIn(txn), &s.reading.replicas
			content, err = r.readAndRemember(id)
			return err
		})
		return content, err
	}
}

// Base reads an object in order to encode others against it. Nobody may change its Content.
func (s *Store) Base(id ID) (base Base, err error) {
	err = s.view(func(txn *badger.Txn) error {
		r := s.reader(txn)
		// Later reads will prefer a replica, which has no chain to decode.
		if content, err := r.readReplica(id); err == nil {
			base = r.fetch(replicaSpace, id).AsBase(content)
			return nil
		}
		content, err := r.readCopy(objectSpace, id, nil)
		if err == nil {
			base = r.fetch(objectSpace, id).AsBase(content)
		}
		return err
	})
	return base, err
}

// Object returns the stored form of an object, having checked that it decodes.
func (s *Store) Object(id ID) (object Object, err error) {
	err = s.view(func(txn *badger.Txn) error {
		r := s.reader(txn)
		if r.isSound(objectSpace, id) {
			object = r.fetch(objectSpace, id)
			object.Encoded = slices.Clone(object.Encoded)
			return nil
		}
		content, err := r.read(id, nil) // the replica may be sound
		if err != nil {
			return err
		}
		object, err = Encode(id, content)
		return err
	})
	return object, err
}

// HasSpare reports whether an object has a replica: a second copy, as a base that many share has.
func (s *Store) HasSpare(id ID) (found bool, err error) {
	err = s.view(func(txn *badger.Txn) error {
		found = hasKey(txn, key(replicaSpace, id))
		return nil
	})
	return found, err
}

// Refs lists the refs in order of name. Damage can cut the list short without an error.
func (s *Store) Refs() (refs []Ref, err error) {
	err = s.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{refSpace}})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			value, err := it.Item().ValueCopy(nil)
			if err == nil && len(value) == len(ID{}) {
				refs = append(refs, Ref{Name: string(it.Item().Key()[1:]), ID: ID(value)})
			}
		}
		return nil
	})
	return refs, err
}

func hasKey(txn *badger.Txn, key []byte) bool {
	_, err := txn.Get(key)
	return err == nil
}

// lookupIn returns a function that gets a key's value from txn, or nil if the
// value is missing or damaged. The value is Badger's own memory. That stays
// mapped while the database is open, since its garbage is never collected.
func lookupIn(txn *badger.Txn) func(key []byte) []byte {
	return func(key []byte) (value []byte) {
		item, err := txn.Get(key)
		if err != nil {
			return nil
		}
		_ = item.Value(func(stored []byte) error { // on failure, value stays nil
			value = stored
			return nil
		})
		return value
	}
}

// A reader decodes objects, and the chains of bases behind them.
type reader struct {
	lookup   func(key []byte) []byte
	pending  []ID                 // the chain that is being decoded
	recent   []Base               // checked content, which saves decoding a chain again
	replicas *recent.Contents[ID] // checked content of the bases that many share
}

// reader returns a reader for the transaction of a view.
func (s *Store) reader(txn *badger.Txn) *reader { return s.reading.reader(txn) }

func (db *database) reader(txn *badger.Txn) *reader {
	return &reader{lookup: lookupIn(txn), replicas: &db.replicas}
}

// fetch returns one copy of an object, with nothing Encoded if it is missing or damaged.
func (r *reader) fetch(space byte, id ID) Object {
	return Object{ID: id, Encoded: r.lookup(key(space, id)), replica: space == replicaSpace}
}

// read returns the checked content of either copy of an object.
func (r *reader) read(id ID, buf []byte) ([]byte, error) {
	content, err := r.readCopy(objectSpace, id, buf)
	if err == nil {
		return content, nil
	}
	if replica, replicaErr := r.readCopy(replicaSpace, id, buf); replicaErr == nil {
		return replica, nil
	}
	return content, err
}

// readCopy returns the checked content of one copy of an object.
func (r *reader) readCopy(space byte, id ID, buf []byte) ([]byte, error) {
	content, err := r.fetch(space, id).decode(buf[:0], r.appendBase)
	return checked(id, content, err)
}

// isSound reports whether one copy of an object has the content that its id names.
func (r *reader) isSound(space byte, id ID) bool {
	scratch, err := r.readCopy(space, id, scratchBuffers.get())
	scratchBuffers.put(scratch)
	return err == nil
}

// readReplica returns the checked content of a base's replica, which nobody may change.
func (r *reader) readReplica(id ID) ([]byte, error) {
	return r.replicas.Get(id, func() ([]byte, error) { return r.readCopy(replicaSpace, id, nil) })
}

// readAndRemember is read for an object that later ones may need as a base.
// The content is valid until the next call.
func (r *reader) readAndRemember(id ID) ([]byte, error) {
	content, err := r.read(id, r.evict())
	if err == nil {
		r.recent = append(r.recent, Base{ID: id, Content: content})
	}
	return content, err
}

// appendBase appends the content of a base to buf. It hashes only a replica,
// where there is another copy to turn to: any other damage shows in the hash of
// the object at the end of the chain.
func (r *reader) appendBase(id ID, buf []byte) ([]byte, error) {
	for _, base := range r.recent {
		if base.ID == id {
			return append(buf, base.Content...), nil
		}
	}
	if slices.Contains(r.pending, id) {
		return nil, errors.New("its bases form a cycle")
	}
	if replica, err := r.readReplica(id); err == nil {
		return append(buf, replica...), nil
	}
	r.pending = append(r.pending, id)
	defer func() { r.pending = r.pending[:len(r.pending)-1] }()
	return r.fetch(objectSpace, id).decode(buf, r.appendBase)
}

// evict makes room among the recent contents, and returns a buffer to reuse, or nil.
func (r *reader) evict() []byte {
	const remembered = 4
	if len(r.recent) < remembered {
		return nil
	}
	oldest := r.recent[0].Content
	r.recent = r.recent[1:]
	return oldest
}
