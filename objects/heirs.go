package objects

import (
	"errors"
	"slices"

	"scrollback/internal/anchors"
)

// When a rewrite drops a base, each object that rested on it must be encoded
// again. To store every one alone would undo all that the base saved. So the
// first is stored alone and becomes the base's heir, on which the others rest.
// An heir rests on nothing, so no cycle can form.

// dependentsForReplica is how many objects must rest on a base for it to get
// a replica. With fewer, that would cost about as much as the base saves.
const dependentsForReplica = 3

// A succession keeps track of the heirs during one rewrite.
type succession struct {
	store      *Store
	repeats    RepeatEncoder
	heirs      map[ID][]ID // the latest, for each base that is dropped
	dependents map[ID]int  // of each heir
}

func newSuccession(s *Store) *succession {
	return &succession{store: s, heirs: map[ID][]ID{}, dependents: map[ID]int{}}
}

// rebase encodes an object again, without its bases that are dropped. It returns
// the new form, and then a replica of any heir that now deserves one.
func (s *succession) rebase(old Object, dropped []ID) ([]Object, error) {
	const (
		mostHeirs = 3        // a long repeat may be cut between objects in other places than it was in the base
		leeway    = 32 << 10 // by which an object may grow, and not become an heir
	)
	content, err := s.store.Get(old.ID, nil)
	if err != nil {
		return nil, err
	}
	bases, err := s.candidates(old, dropped)
	if err != nil {
		return nil, err
	}
	found := anchors.Find(content)
	object, err := s.repeats.Encode(old.ID, content, found, bases...)
	if err != nil {
		return nil, err
	}
	if len(object.Bases()) > 0 {
		if len(object.Encoded) <= len(old.Encoded)+leeway {
			replicas, err := s.countDependent(object, bases)
			return append([]Object{object}, replicas...), err
		}
		if object, err = Encode(old.ID, content); err != nil {
			return nil, err
		}
	}
	if len(found) > 0 {
		s.dependents[old.ID] = 0
		for _, base := range dropped {
			latest := s.heirs[base][max(0, len(s.heirs[base])-mostHeirs+1):]
			s.heirs[base] = append(latest, old.ID)
		}
	}
	return []Object{object}, nil
}

// candidates reads what an object may rest on: the heirs of its dropped bases and, if there are any, its other bases.
func (s *succession) candidates(old Object, dropped []ID) (bases []Base, err error) {
	var ids []ID
	for _, base := range dropped {
		ids = append(ids, s.heirs[base]...)
	}
	if len(ids) == 0 {
		return nil, nil
	}
	ids = append(ids, old.Bases()...)
	for i, id := range ids {
		if slices.Contains(dropped, id) || slices.Contains(ids[:i], id) || id == old.ID {
			continue
		}
		base, err := s.store.Base(id)
		if errors.Is(err, ErrDamaged) { // the object itself may have been read from its replica
			continue
		} else if err != nil {
			return nil, err
		}
		bases = append(bases, base)
	}
	return bases, nil
}

// countDependent counts object as resting on the heirs among its bases, and returns the replicas that this calls for.
func (s *succession) countDependent(object Object, candidates []Base) (replicas []Object, err error) {
	for _, base := range candidates {
		if _, isHeir := s.dependents[base.ID]; !isHeir || !slices.Contains(object.Bases(), base.ID) {
			continue
		}
		s.dependents[base.ID]++
		if s.dependents[base.ID] != dependentsForReplica {
			continue
		}
		replica, err := base.Spare()
		if err != nil {
			return nil, err
		}
		replicas = append(replicas, replica)
	}
	return replicas, nil
}
