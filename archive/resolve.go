package archive

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrNotFound means that no session or subagent answers to an id.
var ErrNotFound = errors.New("no such session")

// A Target is what an id names: a session, or one of its subagents.
type Target struct {
	Session *Session
	Agent   *File // nil for the session itself
}

// File returns the transcript that was named. For a session that has none it
// returns its prompt history, or else nil.
func (t Target) File() *File { return cmp.Or(t.Agent, t.Session.Transcript, t.Session.Prompts) }

// An AmbiguousError lists all that answers to an id.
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
	var exact, named, prefixed []Target
	consider := func(t Target, own, wanted string) {
		if own = strings.ToLower(own); own == wanted {
			exact = append(exact, t)
		} else if wanted != "" && strings.HasPrefix(own, wanted) {
			prefixed = append(prefixed, t)
		}
	}
	parent, child, qualified := strings.Cut(wanted, "/")
	if !qualified {
		parent, child = "", wanted
	}
	for _, s := range a.Sessions() {
		if s.Name != "" && strings.EqualFold(s.Name, wanted) {
			named = append(named, Target{Session: s})
		}
		if len(s.Agents) != 1 || s.Agents[0].Session != "" { // else it only stands in for that subagent's parent
			consider(Target{Session: s}, s.ID, wanted)
		}
		if !strings.HasPrefix(strings.ToLower(s.ID), parent) {
			continue
		}
		seen := map[string]bool{}
		for _, agent := range s.Agents {
			if !seen[agent.Agent] {
				seen[agent.Agent] = true
				consider(Target{s, agent}, agent.Agent, strings.TrimPrefix(child, "agent-"))
			}
		}
	}
	for _, found := range [][]Target{exact, named, prefixed} {
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return Target{}, &AmbiguousError{id, found}
		}
	}
	for _, t := range a.Tombstones() {
		if wanted != "" && t.Key == "" && strings.HasPrefix(strings.ToLower(t.Session), wanted) {
			return Target{}, fmt.Errorf("%w: %q was removed by forget or prune on %s", ErrNotFound, id, t.Time.Local().Format(time.DateOnly))
		}
	}
	return Target{}, fmt.Errorf("%w: %q", ErrNotFound, id)
}
