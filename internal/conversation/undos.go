package conversation

import (
	"hash/maphash"
	"sort"

	"scrollback/archive/transcript"
)

// undos finds how far back the rewinds go that a client writes down in a record of their own.
type undos struct {
	seed    maphash.Seed
	lines   recent[int] // where each record first stood, by its id
	prompts []int       // the lines of the prompts in words that have not been abandoned
}

// add takes the next record, and returns the line to which it rewinds, or 0.
func (u *undos) add(in *transcript.Record, line int) (to int) {
	switch {
	case in.Undo.From != "":
		to = u.lines.get(maphash.String(u.seed, in.Undo.From))
	case in.Undo.Prompts > 0 && in.Undo.Prompts <= len(u.prompts):
		to = u.prompts[len(u.prompts)-in.Undo.Prompts]
	case in.ID != "":
		if id := maphash.String(u.seed, in.ID); u.lines.get(id) == 0 {
			u.lines.put(id, line)
		}
		if prompt, found := openingPrompt(in); found && !prompt.Command {
			u.prompts = append(u.prompts, line)
		}
	}
	if to != 0 {
		u.prompts = u.prompts[:sort.SearchInts(u.prompts, to)]
	}
	return to
}
