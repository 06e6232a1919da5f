package archive

import (
	"cmp"
	"slices"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/osutil"
)

// A Session is a transcript and all that goes with it. Callers must not change it.
type Session struct {
	ID      string
	ShortID string // eight characters, or as many as make it unique
	Client  string
	Host    string // where it was last archived
	Project string // a directory; empty if no record names one
	Folder  string // the client's name for the project

	Title          string // empty if nothing was typed
	Name           string // the title, if a person gave it
	Branch         string
	Started, Ended time.Time // of its messages; zero if it has none
	Bytes          int64     // of all its files

	ForkedFrom string // a session id, if the client recorded one

	// Empty says that nobody worked in the session: it has no prompt, reply or
	// subagent, or it is a Chore. Listings for people fold such sessions away.
	Empty bool
	// Chore is set if the session is only an errand of the client's own, such as a warm-up.
	Chore transcript.Chore

	Transcript *File   // nil if only other files were archived
	Parts      []*File // in order, where the client continues a transcript in another file; Transcript is the last
	Prompts    *File   // its lines of the client's prompt history, or nil
	Agents     []*File // its subagents' transcripts, in order of their start
	Chores     []*File // transcripts of the client's own errands, which do not count as subagents
	Files      []*File // all that is its own, those above included
	Shared     []*File // what it needs but may share with others, such as a plan

	InlineAgents int // how many subagents lie in the transcript itself, as older clients wrote them
}

// AgentCount returns how many subagents the session has, in files of their own or inline.
func (s *Session) AgentCount() int { return len(s.Agents) + s.InlineAgents }

// Listed reports whether listings include the session. They leave out one that
// has only side files, such as backups of edited files, and lies in no project's folder.
// They also leave out what an earlier release made of one of Finder's files.
func (s *Session) Listed() bool {
	if osutil.IsFinderFile(s.ID) {
		return false
	}
	return s.Transcript != nil || s.Prompts != nil || len(s.Agents)+len(s.Chores) > 0 || s.Folder != ""
}

// Sessions lists every session, newest first. It reads the whole catalog, which NewestSessions and Session do not.
func (a *Archive) Sessions() []*Session { return a.assembly().sessions }

// Loose lists the files that are no session's own, such as memory and plans.
func (a *Archive) Loose() []*File { return a.assembly().loose }

// SessionOf returns the session that owns f, or else the newest that shares it, or nil.
func (a *Archive) SessionOf(f *File) *Session {
	if f == nil {
		return nil
	}
	if key := f.sessionKey(); key.id != "" {
		return a.Session(key.client, key.id)
	}
	return a.assembly().users[f]
}

// ProjectOf returns the project directory to which f belongs, or "".
func (a *Archive) ProjectOf(f *File) string {
	if s := a.SessionOf(f); s != nil && f.Role != transcript.Label {
		return s.Project
	}
	return cmp.Or(f.Best().summary.dir, a.assembly().projects[folderKey{f.Client, f.Folder}])
}

// Relatives lists the other sessions that repeat some of s's records: its
// forks, its parent and its parent's other forks. The oldest comes first.
func (a *Archive) Relatives(s *Session) []*Session {
	if s.Transcript == nil {
		return nil
	}
	own := &s.Transcript.Best().summary
	candidates := append(a.catalog.ownersUnder(forkTerm(s.key())), sessionKey{s.Client, own.rare().forkedFrom})
	for _, root := range own.roots {
		candidates = append(candidates, a.catalog.ownersUnder(recordTerm(rootPrefix, root))...)
	}
	var relatives []*Session
	for _, other := range slices.Backward(a.sessionsFor(candidates)) {
		if other == s || other.Transcript == nil || other.Client != s.Client {
			continue
		}
		theirs := &other.Transcript.Best().summary
		if own.sharesRootWith(theirs) || own.rare().forkedFrom == other.ID || theirs.rare().forkedFrom == s.ID {
			relatives = append(relatives, other)
		}
	}
	return relatives
}
