package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrNotFound means that no session or subagent has an id.
var ErrNotFound = errors.New("no such session")

// A Target is what an id names: a session, or one of its subagents.
type Target struct {
	Session *Session
	Agent   *File // nil for the session itself
}

// File returns the transcript that was named. For a session that has none it
// returns its prompt history, or else nil.
func (t Target) File() *File { return cmp.Or(t.Agent, t.Session.Transcript, t.Session.Prompts) }

// An AmbiguousError lists the sessions and subagents that an id could name.
type AmbiguousError struct {
	ID         string
	Candidates []Target
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q matches %d sessions or subagents", e.ID, len(e.Candidates))
}

// Resolve finds a session or subagent by its id, a session by its given name,
// or either by a prefix of its id, in that order and in any letter case.
// SESSION/AGENT names a subagent whose id another session has too.
func (a *Archive) Resolve(id string) (Target, error) {
	wanted := strings.ToLower(strings.TrimSpace(id))
	// A whole id may be the start of very many others, so those are looked at only if it matches nothing.
	found := a.match(wanted, "\x00")
	if len(found.exact)+len(found.named) == 0 && wanted != "" {
		found = a.match(wanted, "")
	}
	if err := a.Err(); err != nil {
		return Target{}, err
	}
	for _, targets := range [][]Target{found.exact, found.named, found.shortened, found.prefixed} {
		if len(targets) == 1 {
			return targets[0], nil
		}
		if len(targets) > 1 {
			return Target{}, &AmbiguousError{ID: id, Candidates: targets}
		}
	}
	for _, t := range a.Tombstones() {
		if wanted != "" && t.Key == "" && strings.HasPrefix(strings.ToLower(t.Session), wanted) {
			date := t.Time.Local().Format(time.DateOnly)
			return Target{}, fmt.Errorf("%w: %q was removed by forget or prune on %s", ErrNotFound, id, date)
		}
	}
	return Target{}, fmt.Errorf("%w: %q", ErrNotFound, id)
}

// match returns what wanted, which is in lower case, may name. It looks among the ids that
// start with wanted and then end: that is a NUL for whole ids, as in the catalog's keys, or else empty.
func (a *Archive) match(wanted, end string) (found idMatches) {
	wantedSession, wantedAgent, qualified := strings.Cut(wanted, "/")
	if !qualified {
		wantedSession, wantedAgent = "", wanted
	}
	wantedAgent = strings.TrimPrefix(wantedAgent, "agent-")

	candidates := slices.Concat(
		a.catalog.sessionsUnder(sessionPrefix+wanted+end, noLimit),
		a.catalog.sessionsUnder(lowerIDPrefix+wanted+end, noLimit),
		a.catalog.sessionsUnder(nameTerm(wanted), noLimit),
		a.catalog.ownersUnder(agentPrefix+wantedAgent+end),
	)
	for _, s := range a.sessionsFor(candidates) {
		if s.Name != "" && strings.EqualFold(s.Name, wanted) {
			found.named = append(found.named, Target{Session: s})
		}
		// A subagent whose parent is unknown gets a session with its own id, which must not match as well.
		agents := slices.Concat(s.Agents, s.Chores)
		placeholder := len(agents) == 1 && agents[0].Session == ""
		if !placeholder {
			found.compare(Target{Session: s}, s.ID, wanted)
		}
		if !strings.HasPrefix(strings.ToLower(s.ID), wantedSession) {
			continue
		}
		seen := map[string]bool{}
		for _, agent := range agents {
			if !seen[agent.Agent] {
				seen[agent.Agent] = true
				found.compare(Target{Session: s, Agent: agent}, agent.Agent, wantedAgent)
			}
		}
	}
	return found
}

// idMatches collects what an id may name, by how well it matches.
type idMatches struct {
	exact, named, prefixed []Target
	// shortened has the session of prefixed whose ShortID has been given. That names it even if
	// a subagent's id starts in the same way, as one does where ids start with the time.
	shortened []Target
}

// compare adds t if its id is wanted, or starts with wanted, which is in lower case.
// The id of a session whose client uses ids again is the client's, an @ and a time. The first part counts as whole.
func (m *idMatches) compare(t Target, id, wanted string) {
	id = strings.ToLower(id)
	if id == wanted || strings.HasPrefix(id, wanted+"@") {
		m.exact = append(m.exact, t)
	} else if wanted != "" && strings.HasPrefix(id, wanted) {
		m.prefixed = append(m.prefixed, t)
		if t.Agent == nil && len(wanted) >= len(t.Session.ShortID) {
			m.shortened = append(m.shortened, t)
		}
	}
}
