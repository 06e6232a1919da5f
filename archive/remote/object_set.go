package remote

import "scrollback/objects"

// A location is an entry, and the commit whose bundle has it.
type location struct {
	*entry
	commit *signedCommit
}

// An objectSet holds the objects that can be decoded from some bundles. A delta
// counts only once its bases do, so following bases from here always ends.
type objectSet struct {
	held       map[objects.ID]location
	replicated map[objects.ID]bool       // the bases that have a second copy
	waiting    map[objects.ID][]location // the deltas that do not count yet, by a base that is not held
}

// objects returns what the index's bundles hold, leaving out those of except.
func (x *remoteIndex) objects(except map[*signedCommit]bool) *objectSet {
	set := &objectSet{
		held:       map[objects.ID]location{},
		replicated: map[objects.ID]bool{},
		waiting:    map[objects.ID][]location{},
	}
	for commit := range x.commits {
		if except[commit] {
			continue
		}
		for i := range commit.entries {
			set.add(location{&commit.entries[i], commit})
		}
	}
	return set
}

func (s *objectSet) has(id objects.ID) bool { return s.held[id].entry != nil }

func (s *objectSet) hasAll(ids []objects.ID) bool {
	for _, id := range ids {
		if !s.has(id) {
			return false
		}
	}
	return true
}

// commitIDs lists the archive commits in the set, in no order.
func (s *objectSet) commitIDs() []objects.ID {
	var ids []objects.ID
	for id, at := range s.held {
		if at.isCommit() {
			ids = append(ids, id)
		}
	}
	return ids
}

// add takes in one copy of an object, and then the deltas that were waiting for it.
func (s *objectSet) add(at location) {
	if at.kind == kindReplica {
		s.replicated[at.id] = true
	}
	if s.has(at.id) {
		return
	}
	for _, base := range at.bases {
		if !s.has(base) {
			s.waiting[base] = append(s.waiting[base], at)
			return
		}
	}
	s.held[at.id] = at
	dependents := s.waiting[at.id]
	delete(s.waiting, at.id)
	for _, dependent := range dependents {
		s.add(dependent)
	}
}
