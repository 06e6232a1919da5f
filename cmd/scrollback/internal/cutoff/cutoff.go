// Package cutoff finds the sessions whose client died in the middle of a turn.
package cutoff

import (
	"cmp"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/tail"
)

// promptLag is how long after the registry says "busy" the turn's own prompt may be dated.
const promptLag = 5 * time.Second

// A Session is one that was cut off, and has not been resumed since.
type Session struct {
	ID, Client string
	Time       time.Time        // when it was last known to be working
	Archived   *archive.Session // nil if its transcript is only among the pending files
}

type sessionKey struct{ client, id string }

// Find returns the newest sessions that were cut off, up to limit. Pending lists
// the files that have changed since the last snapshot, and may be nil.
func Find(a *archive.Archive, sources []archive.Source, pending []archive.Found, limit int) []Session {
	changed := map[sessionKey]archive.Found{}
	for _, f := range pending {
		if f.Role == transcript.Main {
			changed[sessionKey{f.Client, f.Session}] = f
		}
	}
	var found []Session
	for _, s := range diedBusy(sources) {
		if len(found) == limit {
			break
		}
		if archived := a.Session(s.Client, s.ID); archived != nil && archived.Transcript != nil {
			s.Archived = archived
		}
		file, isPending := changed[sessionKey{s.Client, s.ID}]
		if s.Archived == nil && !isPending {
			continue
		}
		// A client that resumed it and then exited leaves no registry entry, so only a later prompt tells.
		after := s.Time.Add(promptLag)
		if isPending && hasPromptAfter(tail.OnDisk(file), after) {
			continue
		}
		if s.Archived != nil && s.Archived.Ended.After(after) {
			if archivedPromptAfter(a, s.Archived.Transcript, after) {
				continue
			}
			s.Time = s.Archived.Ended
		}
		found = append(found, s)
	}
	slices.SortStableFunc(found, newestFirst)
	return found
}

func newestFirst(a, b Session) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) }

// diedBusy lists the sessions that no client has open, and whose last client never finished its turn.
func diedBusy(sources []archive.Source) []Session {
	latest := map[sessionKey]transcript.Process{} // one that may be running, or else the one seen last
	for _, source := range sources {
		registry, ok := clients.Named(source.Client).(clients.Registry)
		if !ok {
			continue
		}
		for _, process := range registry.Processes(source.Dir) {
			key := sessionKey{source.Client, process.Session}
			other, known := latest[key]
			if !known || !process.Dead() || other.Dead() && lastSeen(process).After(lastSeen(other)) {
				latest[key] = process
			}
		}
	}
	var sessions []Session
	for key, process := range latest {
		if process.Busy && process.Dead() {
			sessions = append(sessions, Session{ID: key.id, Client: key.client, Time: lastSeen(process)})
		}
	}
	slices.SortFunc(sessions, newestFirst)
	return sessions
}

func lastSeen(process transcript.Process) time.Time { return cmp.Or(process.Updated, process.Started) }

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
