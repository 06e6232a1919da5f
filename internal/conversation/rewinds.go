package conversation

import (
	"hash/maphash"
	"slices"

	"scrollback/archive/transcript"
)

// rewinds finds the rewinds that a client records only as a branch in its chain of records.
type rewinds struct {
	seed    maphash.Seed
	prompts recent[int] // the line of the last typed prompt under each parent

	opening     uint64 // the text of the first typed prompt
	openingLine int
	uprooted    bool // a new chain has begun since the last typed prompt
}

// replaced returns the line of the prompt whose place a message takes, or 0.
// Not every branch is a rewind: parallel tool calls, progress notes and local
// commands make them too, but never beside a typed prompt.
func (r *rewinds) replaced(in *transcript.Record, line int) int {
	byModel := func(e transcript.Event) bool { return e.Kind != transcript.Prompt && e.Kind != transcript.Other }
	if len(in.Events) == 0 || slices.ContainsFunc(in.Events, byModel) {
		return 0
	}
	parent := maphash.String(r.seed, in.Parent)
	replaced := r.prompts.get(parent)
	typed := slices.IndexFunc(in.Events, isProse)
	if typed < 0 {
		if in.Parent == "" { // as an early client's compaction does: what is typed next will tell
			r.uprooted = true
			return 0
		}
		return replaced
	}
	r.prompts.put(parent, line)
	text := maphash.String(r.seed, in.Events[typed].Text)
	if r.openingLine == 0 {
		r.opening = text
		r.openingLine = line
	} else if r.uprooted && text == r.opening {
		replaced = r.openingLine
		r.openingLine = line
	}
	r.uprooted = false
	return replaced
}

// isProse reports whether e is a prompt in words, rather than a command or a picture alone.
func isProse(e transcript.Event) bool {
	return e.Kind == transcript.Prompt && !e.Command && e.Text != ""
}
