package objects

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sync/errgroup"
)

// Health is the state of a stored object.
type Health uint8

// The states of an object.
const (
	Sound    Health = iota // every copy reads as it should
	Weakened               // one of its two copies is damaged
	Lost                   // no copy is sound
)

// Check reads and hashes ids, and returns the Health of those that are not
// Sound. It is fastest when an object comes soon after its base. It tells
// progress, which may be nil, how many more it has done, from one goroutine at a time.
func (s *Store) Check(ids []ID, progress func(done int)) (map[ID]Health, error) {
	const runLength = 64 // neighbours go to one worker, since they are often each other's bases
	var (
		workers errgroup.Group
		mu      sync.Mutex
		damaged = map[ID]Health{}
	)
	note := func(id ID, health Health) {
		mu.Lock()
		defer mu.Unlock()
		if health != Sound {
			damaged[id] = health
		}
		if progress != nil {
			progress(1)
		}
	}
	workers.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for run := range slices.Chunk(ids, runLength) {
		workers.Go(func() error {
			var r reader
			for _, id := range run {
				health, err := s.checkOne(&r, id)
				if err != nil {
					return err
				}
				note(id, health)
			}
			return nil
		})
	}
	return damaged, workers.Wait()
}

// checkOne reads each copy of an object through r, which remembers the content.
func (s *Store) checkOne(r *reader, id ID) (Health, error) {
	health := Lost
	err := s.view(func(txn *badger.Txn) error {
		r.lookup, r.replicas = lookupIn(txn), &s.reading.replicas
		content, err := r.readCopy(objectSpace, id, r.evict())
		_, replicaErr := r.readCopy(replicaSpace, id, nil)
		switch {
		case err != nil && replicaErr != nil:
			health = Lost
		case err != nil, replicaErr != nil && hasKey(txn, key(replicaSpace, id)):
			health = Weakened
		default:
			health = Sound
			r.recent = append(r.recent, Base{ID: id, Content: content})
		}
		return nil
	})
	if errors.Is(err, ErrDamaged) {
		return Lost, nil
	}
	return health, err
}
