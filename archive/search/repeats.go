package search

import (
	"scrollback/archive"
	"scrollback/archive/transcript"
)

// A deduplicator drops the hits that repeat an earlier one. It must see hits in
// order, since it remembers only those of the current file and session.
type deduplicator struct {
	file    *archive.File
	seenIn  map[uint64]*archive.Version // by a hit's identity, the version in which it was found
	queued  map[uint64]int              // by a line's hash, the queued prompts not yet sent
	session *archive.Session
	prompts map[uint64]bool // the hashes of the matching lines of the session's prompts
}

// isNew reports whether hit is to be reported, and remembers it.
func (d *deduplicator) isNew(hit *Hit, raw bool) bool {
	if hit.File != d.file {
		d.file = hit.File
		d.seenIn = map[uint64]*archive.Version{}
		d.queued = map[uint64]int{}
	}
	if hit.Session != d.session || d.prompts == nil {
		d.session = hit.Session
		d.prompts = map[uint64]bool{}
	}
	// Equal lines of one text file are each a hit. A record that a transcript repeats is one.
	if v, seen := d.seenIn[hit.identity]; seen && (v != hit.Version || !hit.Plain) {
		return false
	}
	d.seenIn[hit.identity] = hit.Version
	if hit.Kind != transcript.Prompt || raw {
		return true
	}
	text := hashText(hit.Text)
	// The prompt history and saved pastes come last, and add only what the transcript lacks.
	if hit.File.Role == transcript.Prompts || hit.File.Role == transcript.Attachment {
		return !d.prompts[text]
	}
	d.prompts[text] = true
	if hit.queued {
		d.queued[text]++
	} else if d.queued[text] > 0 {
		d.queued[text]--
		return false
	}
	return true
}
