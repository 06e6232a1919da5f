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
	// Telling a copy takes a reading of the whole file, so only a hit that looks like one gets it.
	first, seen := f.lines[hit.moment]
	if !seen {
		f.lines[hit.moment] = hit.Line
	}
	return seen && first != hit.Line && f.copies.Repeated(hit.Line)
}

// momentOf returns a hash that is equal for an event and its copy under a new id, or 0 if the
// client gives no such copies of it.
func momentOf(r *transcript.Record, e *transcript.Event) uint64 {
	if r.Time.IsZero() || r.ID == "" || r.MadeUpID {
		return 0
	}
	moment := struct {
		time int64
		kind transcript.Kind
		call string
	}{time: r.Time.UnixNano(), kind: e.Kind}
	if e.Call != nil {
		moment.call = e.Call.ID
	} else if e.Result != nil {
		moment.call = e.Result.CallID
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
