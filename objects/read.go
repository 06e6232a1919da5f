package objects

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sync/errgroup"
)

// A reader decodes objects, and the chains behind them, in one transaction.
type reader struct {
	txn     *badger.Txn
	pending []ID   // the chain being decoded
	recent  []Base // checked content, which saves decoding a chain again
}

// fetch returns an Object with nothing Encoded if the value cannot be read. That
// is Badger's own memory, which stays mapped for as long as the database is
// open, since nothing here collects its garbage.
func (r *reader) fetch(space byte, id ID) Object {
	object := Object{ID: id, spare: space == spareSpace}
	if item, err := r.txn.Get(key(space, id)); err == nil {
		_ = item.Value(func(value []byte) error { object.Encoded = value; return nil }) // decoding nothing reports the damage
	}
	return object
}

// encoding prefers the spare, which has no chain to decode.
func (r *reader) encoding(id ID) Object {
	if spare := r.fetch(spareSpace, id); len(spare.Encoded) > 0 {
		return spare
	}
	return r.fetch(objectSpace, id)
}

// read returns the checked content of either copy.
func (r *reader) read(id ID, buf []byte) ([]byte, error) {
	content, err := r.readCopy(objectSpace, id, buf)
	if err != nil {
		if spare, spareErr := r.readCopy(spareSpace, id, buf); spareErr == nil {
			return spare, nil
		}
	}
	return content, err
}

func (r *reader) readCopy(space byte, id ID, buf []byte) ([]byte, error) {
	content, err := r.fetch(space, id).decode(buf[:0], r.appendBase)
	return checked(id, content, err)
}

// appendBase leaves hashing to the end of the chain, except where there is a
// second copy to turn to.
func (r *reader) appendBase(id ID, buf []byte) ([]byte, error) {
	if i := slices.IndexFunc(r.recent, func(b Base) bool { return b.ID == id }); i >= 0 {
		return append(buf, r.recent[i].Content...), nil
	}
	if slices.Contains(r.pending, id) {
		return nil, errors.New("its bases form a cycle")
	}
	if spare, err := r.readCopy(spareSpace, id, nil); err == nil {
		return append(buf, spare...), nil
	}
	r.pending = append(r.pending, id)
	defer func() { r.pending = r.pending[:len(r.pending)-1] }()
	return r.fetch(objectSpace, id).decode(buf, r.appendBase)
}

// evict makes room among the recent contents, and returns a buffer to reuse.
func (r *reader) evict() (buf []byte) {
	const remembered = 4
	if len(r.recent) == remembered {
		buf, r.recent = r.recent[0].Content, r.recent[1:]
	}
	return buf
}

// Sequence returns a Get for one goroutine that reads objects soon after their
// bases, and does not decode each chain from its start. Content is valid until the next call.
func (s *Store) Sequence() func(ID) ([]byte, error) {
	var r reader
	return func(id ID) (content []byte, err error) {
		err = s.view(func(txn *badger.Txn) (err error) {
			r.txn = txn
			if content, err = r.read(id, r.evict()); err == nil {
				r.recent = append(r.recent, Base{ID: id, Content: content})
			}
			return err
		})
		return content, err
	}
}

// check reads each copy of an object, and remembers the content.
func (r *reader) check(id ID) Health {
	content, err := r.readCopy(objectSpace, id, r.evict())
	_, lookupErr := r.txn.Get(key(spareSpace, id))
	_, spareErr := r.readCopy(spareSpace, id, nil)
	switch {
	case err != nil && spareErr != nil:
		return Lost
	case err != nil || lookupErr == nil && spareErr != nil:
		return Weakened
	}
	r.recent = append(r.recent, Base{ID: id, Content: content})
	return Sound
}

// Health is the state of a stored object.
type Health uint8

// The states.
const (
	Sound    Health = iota
	Weakened        // one of its two copies is damaged
	Lost
)

// Check reads and hashes ids, and returns those that are not Sound. It is
// fastest when an object comes soon after its base. It reports how many more
// it has done to progress, which may be nil, from one goroutine at a time.
func (s *Store) Check(ids []ID, progress func(done int)) (map[ID]Health, error) {
	var (
		group   errgroup.Group
		mu      sync.Mutex
		unsound = map[ID]Health{}
	)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for run := range slices.Chunk(ids, 64) {
		group.Go(func() error {
			var r reader
			for _, id := range run {
				health := Lost
				err := s.view(func(txn *badger.Txn) error {
					r.txn = txn
					health = r.check(id)
					return nil
				})
				if err != nil && !errors.Is(err, ErrDamaged) {
					return err
				}
				mu.Lock()
				if health != Sound {
					unsound[id] = health
				}
				if progress != nil {
					progress(1)
				}
				mu.Unlock()
			}
			return nil
		})
	}
	return unsound, group.Wait()
}
