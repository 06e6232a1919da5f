package archive

import (
	"errors"
	"slices"
	"sync"

	"scrollback/objects"
)

// Every session of one client version repeats the same system prompt and tool
// schemas. The first chunk that is seen with that boilerplate becomes a shared
// base for all later ones. So much rests on it that it is stored twice.

// mostSharedBases is how many are remembered. Clients are upgraded, so the oldest goes first.
const mostSharedBases = 16

// A sharedBase is the catalog's entry for one.
type sharedBase struct {
	key        string // the client, the file's role and the boilerplate's version
	id         objects.ID
	hasReplica bool
}

// sharedBases chooses shared bases, and keeps the catalog's list of them. It is safe for concurrent use.
type sharedBases struct {
	store *objects.Store
	batch *objectBatch

	mu       sync.Mutex
	list     *[]sharedBase // oldest first
	contents map[objects.ID]objects.Base
}

func newSharedBases(a *Archive, batch *objectBatch) *sharedBases {
	return &sharedBases{store: a.store, batch: batch, list: &a.catalog.sharedBases, contents: map[objects.ID]objects.Base{}}
}

// baseFor returns the shared base for key. If there is no sound one, it returns
// none, and makes the chunk with id and data the base for those that follow.
func (s *sharedBases) baseFor(key string, id objects.ID, data []byte) ([]objects.Base, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(*s.list, func(entry sharedBase) bool { return entry.key == key }); i >= 0 {
		entry := &(*s.list)[i]
		base, err := s.use(entry)
		if !errors.Is(err, objects.ErrDamaged) && entry.id != id {
			return []objects.Base{base}, err
		}
		s.remove(i)
	}
	if len(*s.list) == mostSharedBases {
		s.remove(0)
	}
	*s.list = append(*s.list, sharedBase{key: key, id: id})
	s.contents[id] = objects.Base{ID: id, Content: slices.Clone(data)}
	return nil, nil
}

// use returns the content of a shared base, and queues its replica if this is its first use.
func (s *sharedBases) use(entry *sharedBase) (objects.Base, error) {
	base, remembered := s.contents[entry.id]
	if !remembered {
		var err error
		if base, err = s.store.Base(entry.id); err != nil {
			return base, err
		}
		s.contents[entry.id] = base
	}
	if entry.hasReplica {
		return base, nil
	}
	entry.hasReplica = true
	return base, s.batch.addReplica(base)
}

func (s *sharedBases) remove(i int) {
	delete(s.contents, (*s.list)[i].id)
	*s.list = slices.Delete(*s.list, i, i+1)
}
