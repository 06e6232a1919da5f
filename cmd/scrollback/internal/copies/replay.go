package copies

import (
	"path"
	"slices"
	"strings"
	"time"

	"scrollback/internal/evidence"
)

// A pause is a point in a transcript at which something other than its file tools had the chance to
// change a file: the person, at a prompt, or a command.
type pause struct {
	before  int    // the position of the step that follows it
	command string // the arguments of the call that ran, if one did
	blind   bool   // not even a client that checks would have noticed a change
}

// A basis is what a transcript last knew a file to hold.
type basis struct {
	*step
	exposed bool // there has been a pause since
}

// replay works out the outcome of each of a transcript's edits that was made to contents which it
// knew just before. Any other becomes a step of kind Changed.
func (f *finder) replay(steps []*step, pauses []pause) {
	slices.SortStableFunc(pauses, func(a, b pause) int { return a.before - b.before })
	known := map[string]*basis{}
	backups := map[string]*step{} // the last of each file
	for i, s := range steps {
		for ; len(pauses) > 0 && pauses[0].before <= i; pauses = pauses[1:] {
			expose(known, pauses[0])
		}
		last := known[s.identity]
		if s.Kind == evidence.BackedUp {
			backups[s.identity] = s
			// The client does not compare a backup with what it read, so one can only contradict that.
			if last != nil && !s.Time.Before(last.Time) && evidence.Plain(s.Text) != evidence.Plain(last.Text) {
				delete(known, s.identity)
			}
			continue
		}
		if s.Kind == evidence.Replayed {
			f.replayEdit(s, last, backups[s.identity])
		}
		if s.hasText() {
			known[s.identity] = &basis{step: s}
		} else {
			delete(known, s.identity)
		}
	}
}

// expose notes a pause in all that is known. A command that names a file may have changed it and
// then shown it to the client, which would take that for its last look.
func expose(known map[string]*basis, p pause) {
	for identity, b := range known {
		b.exposed = true
		if p.blind || strings.Contains(p.command, path.Base(strings.ReplaceAll(b.Path, `\`, "/"))) {
			delete(known, identity)
		}
	}
}

// replayEdit sets the outcome of an edit, given what its transcript last knew of the file and its last
// backup of it. Either may be nil.
func (f *finder) replayEdit(edit *step, last *basis, backup *step) {
	var before *step
	switch {
	case last != nil && last.Kind == evidence.Original && last.Line == edit.Line:
		before = last.step
	case backup != nil && backup.Time.After(edit.began) && !backup.Time.After(edit.Time): // it was made for this edit
		before = backup
		edit.fact.Checked = true
	case last != nil && (edit.fact.Checked || !last.exposed) && !f.changedBetween(edit.identity, last.Time, edit.called):
		before = last.step
	}
	fits := false
	if before != nil {
		edit.Text, fits = edit.fact.Apply(before.Text)
	}
	edit.fact.Apply = nil // it holds on to its record
	if !fits {
		edit.Kind = evidence.Changed
		edit.Text = ""
		return
	}
	edit.Text = f.share(edit.Text)
	edit.unchecked = before.unchecked || !edit.fact.Checked
}

// changedBetween reports whether any transcript has a call that changed a file, strictly between two times.
func (f *finder) changedBetween(identity string, from, to time.Time) bool {
	times := f.changeTimes[identity]
	next, _ := slices.BinarySearchFunc(times, from.Add(time.Nanosecond), time.Time.Compare)
	return next < len(times) && times[next].Before(to)
}
