package search

import (
	"hash/maphash"
	"slices"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/conversation"
)

// A copyFilter drops the hits in history that is told elsewhere: what a fork or subagent replays
// from its parent, and what a client wrote again under new ids. Hits must come in the order of their lines.
type copyFilter struct {
	version *archive.Version
	copies  *conversation.Copies
	lines   map[uint64]int // where each moment was first found in the version
}

// isCopy reports whether hit is in such history.
func (f *copyFilter) isCopy(a *archive.Archive, hit *Hit) bool {
	if !hit.File.Role.IsTranscript() {
		return false
	}
	if hit.Version != f.version {
		f.version = hit.Version
		f.copies = conversation.CopiesIn(a, hit.Session, hit.File, hit.Version)
		f.lines = map[uint64]int{}
	}
	if f.copies.Inherited(hit.Line) {
		return true
	}
	if hit.moment == 0 {
		return false
	}
	first, seen := f.lines[hit.moment]
	if !seen {
		f.lines[hit.moment] = hit.Line
	}
	if !seen || first >= hit.Line {
		return false
	}
	// Nobody says the same thing twice in one millisecond. In one second they
	// can, so only a file whose times are whole seconds has to be read to tell.
	started, ended := hit.Version.Span()
	precise := hit.Time.Nanosecond() != 0 || started.Nanosecond() != 0 && ended.Nanosecond() != 0
	return precise || f.copies.Repeats(hit.Line, first)
}

// momentOf returns a hash that is equal for an event and its copy under a new id, or 0 if the
// client gives no such copies of it. Content is a hash of the event alone.
func momentOf(r *transcript.Record, e *transcript.Event, content uint64) uint64 {
	if r.Time.IsZero() || r.ID == "" || r.MadeUpID || r.Aside {
		return 0
	}
	moment := struct {
		time    int64
		kind    transcript.Kind
		call    string
		content uint64
	}{time: r.Time.UnixNano(), kind: e.Kind}
	// Calls and results go by their ids, since the client may spell a copy of them differently.
	switch {
	case e.Call != nil && e.Call.ID != "":
		moment.call = e.Call.ID + " " + e.Call.Subject
	case e.Result != nil && e.Result.CallID != "":
		moment.call = e.Result.CallID
	default:
		moment.content = content
	}
	return maphash.Comparable(seed, moment)
}

// withoutInherited drops the touches that a fork or subagent only replays from its parent.
func withoutInherited(a *archive.Archive, touches []Touch) []Touch {
	copies := map[*archive.File]*conversation.Copies{}
	return slices.DeleteFunc(touches, func(t Touch) bool {
		if copies[t.File] == nil {
			copies[t.File] = conversation.CopiesIn(a, t.Session, t.File, t.File.Best())
		}
		return copies[t.File].Inherited(t.Line)
	})
}
