// Package replay finds the history that a fork or subagent repeats from its parent.
//
// Some clients start such a transcript with its own header, then the parent's header and history,
// and only then its own first turn. The copied records get new times, and nothing on any one of
// them says that it is a copy.
package replay

import "scrollback/archive/transcript"

// A Tracker follows the records of one transcript, in order. Its zero value is ready to use.
type Tracker struct {
	Thread    string // the id in the first header
	Replaying bool   // another's header has been seen, and no turn of its own yet
	Done      bool   // a turn of its own has begun
}

// Inherited takes the next record, and reports whether it belongs to the parent's history. A
// transcript whose turns have no ids stays Replaying to its end, so a caller that has seen no turn
// of its own cannot be sure where the replay ended.
func (t *Tracker) Inherited(r *transcript.Record) bool {
	switch {
	case t.Done:
	case t.Thread == "":
		t.Thread = r.Thread
	case r.Thread != "" && r.Thread != t.Thread:
		t.Replaying = true
	case r.Turn != "" && isOwnTurn(r.Turn, t.Thread):
		t.Replaying = false
		t.Done = true
	}
	return t.Replaying
}

// isOwnTurn reports whether a turn began after the thread did. Both ids are version 7 UUIDs, which
// start with their time.
func isOwnTurn(turn, thread string) bool {
	const timeDigits = len("00000000-0000")
	return turn == thread || isVersion7(turn) && isVersion7(thread) && turn[:timeDigits] >= thread[:timeDigits]
}

func isVersion7(id string) bool {
	const length, versionAt = 36, 14
	return len(id) == length && id[versionAt] == '7'
}
