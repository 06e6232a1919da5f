// Package cutoff finds the sessions whose client died without closing them: those that were in the
// middle of a turn, and all that were open at the latest crash.
package cutoff

import (
	"cmp"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/tail"
)

// promptLag is how long after the registry says "busy" the turn's own prompt may be dated.
const promptLag = 5 * time.Second

// A Session is one whose client died, and that has not been resumed since.
type Session struct {
	ID, Client string
	Time       time.Time        // when it was last known to be open
	Archived   *archive.Session // nil if its transcript is only among the pending files
}

type sessionKey struct{ client, id string }

// A Finder knows the entries that dead clients have left in their registries.
type Finder struct {
	archive *archive.Archive
	changed map[sessionKey]archive.Found // the transcripts that are pending
	entries []entry                      // the last of each session that no client has open, newest first
	latest  entry                        // the newest of all, even if its session is open again
}

// Read reads the clients' registries. Pending lists the files that have changed since the last snapshot, and may be nil.
func Read(a *archive.Archive, sources []archive.Source, pending []archive.Found) *Finder {
	f := &Finder{archive: a, changed: map[sessionKey]archive.Found{}}
	for _, file := range pending {
		if file.Role == transcript.Main {
			f.changed[sessionKey{file.Client, file.Session}] = file
		}
	}
	f.readRegistries(sources)
	return f
}

// CutOff returns the newest sessions, up to limit, whose client died in the middle of a turn.
func (f *Finder) CutOff(limit int) []Session {
	return f.find(limit, func(e entry) bool { return e.Busy })
}

// Interrupted returns the sessions that were open at the latest crash, newest first.
func (f *Finder) Interrupted() []Session {
	return f.find(len(f.entries), func(e entry) bool { return e.diedWith(f.latest) })
}

// LeftOpen returns the sessions that any crash has left open, newest first.
func (f *Finder) LeftOpen() []Session {
	return f.find(len(f.entries), func(entry) bool { return true })
}

// find returns the sessions of the newest entries that are wanted, up to limit.
func (f *Finder) find(limit int, wanted func(entry) bool) []Session {
	var found []Session
	for _, e := range f.entries {
		if len(found) == limit {
			break
		}
		if !wanted(e) {
			continue
		}
		if s, waiting := f.sessionOf(e); waiting {
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, func(a, b Session) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	return found
}

// sessionOf returns the session of an entry, and reports whether it has a transcript and is still waiting to be resumed.
func (f *Finder) sessionOf(e entry) (s Session, waiting bool) {
	s = Session{ID: e.Session, Client: e.client, Time: e.seen}
	if archived := f.archive.Session(s.Client, s.ID); archived != nil && archived.Transcript != nil {
		s.Archived = archived
	}
	file, isPending := f.changed[sessionKey{s.Client, s.ID}]
	if e.written.IsZero() { // it is a lock, which a client that resumed the session would have removed
		return s, s.Archived != nil || isPending
	}
	// A client that resumed it and then exited leaves no registry entry, so only a later prompt tells.
	after := e.written.Add(promptLag)
	if isPending && hasPromptAfter(tail.OnDisk(file), after) {
		return s, false
	}
	if s.Archived != nil && s.Archived.Ended.After(after) {
		s.Time = s.Archived.Ended
		return s, !archivedPromptAfter(f.archive, s.Archived.Transcript, after)
	}
	return s, s.Archived != nil || isPending
}

func archivedPromptAfter(a *archive.Archive, f *archive.File, after time.Time) bool {
	for block := range tail.Archived(a, f, after) {
		if hasPromptAfter(block, after) {
			return true
		}
	}
	return false
}

// hasPromptAfter reports whether the person typed something after a time.
func hasPromptAfter(records tail.Records, after time.Time) bool {
	isPrompt := func(event transcript.Event) bool { return event.Kind == transcript.Prompt }
	for record := range records {
		if record.Time.After(after) && !record.Aside && slices.ContainsFunc(record.Events, isPrompt) {
			return true
		}
	}
	return false
}
