package archive

import (
	"cmp"
	"slices"
)

// Families sorts every session into groups that share history: a session with its
// forks, and theirs. Most have one member. In each, a parent comes before its forks
// or, where the client recorded no parent, the session that ended first does.
func (a *Archive) Families() [][]*Session {
	sessions := a.Sessions()
	byID := make(map[sessionKey]*Session, len(sessions))
	for _, s := range sessions {
		byID[sessionKey{s.Client, s.ID}] = s
	}
	parentOf := func(s *Session) *Session { return byID[sessionKey{s.Client, s.ForkedFrom}] }

	type rootKey struct {
		client string
		record recordHash
	}
	startsWith := map[rootKey]*Session{}
	groups := sessionGroups{}
	for _, s := range sessions {
		if s.Transcript == nil {
			continue
		}
		groups.join(s, parentOf(s))
		for _, record := range s.Transcript.Best().summary.roots {
			groups.join(s, startsWith[rootKey{s.Client, record}])
			startsWith[rootKey{s.Client, record}] = s
		}
	}

	var families [][]*Session
	position := map[*Session]int{}
	for _, s := range sessions {
		leader := groups.leader(s)
		if _, begun := position[leader]; !begun {
			position[leader] = len(families)
			families = append(families, nil)
		}
		families[position[leader]] = append(families[position[leader]], s)
	}
	for _, family := range families {
		generation := func(s *Session) (n int) {
			for ; s != nil && s.ForkedFrom != "" && n < len(family); s = parentOf(s) { // the limit ends a cycle
				n++
			}
			return n
		}
		slices.SortStableFunc(family, func(x, y *Session) int {
			return cmp.Or(cmp.Compare(generation(x), generation(y)), x.Ended.Compare(y.Ended))
		})
	}
	return families
}

// sessionGroups leads from a session to another of its group, and so in the end to the group's leader.
type sessionGroups map[*Session]*Session

func (g sessionGroups) leader(s *Session) *Session {
	for g[s] != nil {
		s = g[s]
	}
	return s
}

// join merges the groups of s and other, which may be nil.
func (g sessionGroups) join(s, other *Session) {
	if other != nil && g.leader(s) != g.leader(other) {
		g[g.leader(s)] = g.leader(other)
	}
}
