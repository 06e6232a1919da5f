package conversation

import "scrollback/archive"

// A Relation says what one of a session's relatives is to it.
type Relation int

// The relations.
const (
	// ParentOrFork means that the client recorded no parent and that both sessions have gone on
	// since the fork, so that nothing tells which is which.
	ParentOrFork Relation = iota
	Parent                // the session was forked from the relative
	Fork                  // the relative was forked from the session
	Distant               // they share history, but neither was forked from the other
)

// RelationTo returns what other, one of the session's relatives, is to it.
func (c *Conversation) RelationTo(other *archive.Session) Relation {
	s := c.Session
	switch {
	case s.ForkedFrom == other.ID:
		return Parent
	case other.ForkedFrom == s.ID:
		return Fork
	case s.ForkedFrom != "" || other.ForkedFrom != "":
		return Distant
	case other.Ended.Before(s.Ended) && continues(c.Archive, s, other):
		return Parent
	case s.Ended.Before(other.Ended) && continues(c.Archive, other, s):
		return Fork
	}
	return ParentOrFork
}

// continues reports whether later holds the last message of earlier. It reports false if either
// cannot be read.
func continues(a *archive.Archive, later, earlier *archive.Session) bool {
	reader := Reader{Archive: a}
	first, err := reader.Open(earlier, nil)
	if err != nil {
		return false
	}
	second, err := reader.Open(later, nil)
	if err != nil {
		return false
	}
	var lastID string
	err = first.records(Span{}, first.Size()-firstTail, func(r *Record) error {
		if r.message {
			lastID = r.id
		}
		return nil
	})
	if err != nil || lastID == "" {
		return false
	}
	found := false
	_ = second.Records(Span{}, func(r *Record) error { // what cannot be read proves nothing
		if r.id == lastID {
			found = true
			return errEnough
		}
		return nil
	})
	return found
}
