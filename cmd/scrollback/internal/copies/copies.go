// Package copies recovers what a file held, from what sessions recorded as they worked on it.
//
// The search index says which transcripts touched the file (find.go). Each of those is read for the
// facts that it shows (read.go), and its edits are replayed where nothing can have come between
// (replay.go). The steps of all transcripts then make one history of the file, from which the line
// ends and byte order marks that clients do not record are worked out (form.go).
package copies

import (
	"cmp"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/internal/evidence"
	"scrollback/objects"
)

// An Origin is the place in the archive that shows something about a file.
type Origin struct {
	Session *archive.Session
	File    *archive.File // a transcript, or a backup that no transcript mentions
	Line    int           // of the call, if there is one; 0 for such a backup
	Time    time.Time
	Path    string // of the file, on this machine
}

// A Copy is all that a file held at some time.
type Copy struct {
	Origin
	Content string
	Source  string // "backup", "original", "write", "read" or "edit"
	Doubt   Doubt

	identity string // of its file
}

// A Doubt is a way in which a Copy may differ from the file's bytes. Most have none.
type Doubt string

// The doubts.
const (
	// FormAssumed is text whose line ends or byte order mark no record shows.
	FormAssumed Doubt = "form-assumed"
	// Unchecked is the outcome of an edit by a client that would not have noticed another program's
	// change to the rest of the file, earlier in the same turn.
	Unchecked Doubt = "unchecked"
	// Redacted is text that holds the mark which replaces a secret in the archive.
	Redacted Doubt = "redacted"
)

const idLength = 8

// ID returns the name by which a person asks for the copy. It is a hash of the contents.
func (c *Copy) ID() string { return idOf(c.Content) }

func idOf(content string) string { return objects.Sum([]byte(content)).Short()[:idLength] }

// A History is what is known of a file, and of its counterparts in other worktrees.
type History struct {
	Touched  bool // some tool call names the file
	BySuffix bool // nothing is known at the path itself, so this is the file whose path ends in it
	Gaps     []search.Gap

	own   string  // the identity of the file that was asked for
	steps []*step // oldest first
}

// List returns each distinct content from before a time, or all if that is zero, newest first. Each is
// dated when the file last came to hold it.
func (h *History) List(before time.Time) []*Copy {
	var list []*Copy
	listed := map[string]*Copy{}
	for _, s := range slices.Backward(h.arrivals(before)) {
		if earlier := listed[s.Text]; earlier == nil {
			listed[s.Text] = s.copy()
			list = append(list, listed[s.Text])
		} else if s.doubt() == "" {
			earlier.Doubt = "" // the file did have these bytes
		}
	}
	return list
}

// arrivals returns the steps before a time, or all if that is zero, at which a file is first seen with new contents.
func (h *History) arrivals(before time.Time) []*step {
	var arrivals []*step
	last := map[string]*step{}
	for _, s := range h.steps {
		if !s.isBefore(before) || s.Kind == evidence.Glimpsed {
			continue
		}
		previous := last[s.identity]
		last[s.identity] = s
		if s.hasText() && (previous == nil || !previous.hasText() || previous.Text != s.Text || previous.doubt() != s.doubt()) {
			arrivals = append(arrivals, s)
		}
	}
	return arrivals
}

// Newest returns the last copy from before a time, or of all if that is zero. It takes one from
// another worktree only if the file itself has none. It returns nil if there is none at all.
func (h *History) Newest(before time.Time) *Copy {
	arrivals := h.arrivals(before)
	for _, s := range slices.Backward(arrivals) {
		if s.identity == h.own {
			return s.copy()
		}
	}
	if len(arrivals) == 0 {
		return nil
	}
	return arrivals[len(arrivals)-1].copy()
}

// Named returns the copy with an ID, or nil. The ID fixes the line ends of a copy whose form is
// assumed, so it gives the same bytes even after the file on disk, which informed that, has changed.
func (h *History) Named(id string) *Copy {
	list := h.List(time.Time{})
	if at := slices.IndexFunc(list, func(c *Copy) bool { return c.ID() == id }); at >= 0 {
		return list[at]
	}
	for _, c := range list {
		if c.Doubt != FormAssumed {
			continue
		}
		for _, content := range allForms(c.Content) {
			if idOf(content) == id {
				c.Content = content
				return c
			}
		}
	}
	return nil
}

// IsElsewhere reports whether c is of another file than the one that was asked for.
func (h *History) IsElsewhere(c *Copy) bool { return c.identity != h.own }

// lostChanges returns the changes to c's file, before a time or at any if that is zero, that came
// after the last copy of it from before then.
func (h *History) lostChanges(c *Copy, before time.Time) []*step {
	var changes []*step
	var last *step
	for _, s := range h.steps {
		switch {
		case s.identity != c.identity || !s.isBefore(before) || s.Kind == evidence.Glimpsed:
		case s.hasText():
			changes = nil
			last = s
		case last == nil || s.Time.Equal(last.Time) && s.File != last.File: // a fork repeats its parent's calls
		case s.Kind == evidence.Stale && (s.File != last.File || last.Kind == evidence.BackedUp):
			// The client has noticed the very change that the last copy shows.
		default:
			changes = append(changes, s)
		}
	}
	return changes
}

// changedUnseen returns the first copy of c's file from a time on, if that differs from c and no call
// accounts for the difference. The file may then have had those contents before that time already.
func (h *History) changedUnseen(c *Copy, from time.Time) *Copy {
	for _, s := range h.steps {
		if s.identity != c.identity || s.isBefore(from) || s.Kind == evidence.Glimpsed || s.Kind == evidence.Stale {
			continue
		}
		if s.isObservation() && evidence.Plain(s.Text) != evidence.Plain(c.Content) {
			return s.copy()
		}
		break
	}
	return nil
}

// A step is a fact about one file, in its place in that file's history.
type step struct {
	Origin
	Kind     evidence.Kind
	Text     string        // the file's contents, if the Kind gives them
	fact     evidence.Fact // as the client gave it, but for its Text
	identity string
	called   time.Time        // when the model made its call, which is the time in blame
	began    time.Time        // when that call can have started to run
	backup   *archive.Version // that holds its Text, for kind BackedUp

	unchecked bool // it rests on a replay that was not Checked
	redacted  bool // its Text has what is written over a secret
	assumed   bool // part of its form is a guess
}

// hasText reports whether the step gives the file's contents. A replay that fails becomes a step of kind Changed.
func (s *step) hasText() bool { return s.Kind < evidence.Changed }

// isObservation reports whether the step gives contents that the file had already.
func (s *step) isObservation() bool {
	return s.Kind == evidence.Read || s.Kind == evidence.Original || s.Kind == evidence.BackedUp
}

// isBefore reports whether the step shows the file as it was before a time. Every step is before the zero time.
func (s *step) isBefore(t time.Time) bool {
	return t.IsZero() || s.Time.Before(t) || s.Time.Equal(t) && s.isObservation()
}

func (s *step) doubt() Doubt {
	switch {
	case s.redacted:
		return Redacted
	case s.unchecked:
		return Unchecked
	case s.assumed:
		return FormAssumed
	}
	return ""
}

func (s *step) copy() *Copy {
	var source string
	switch s.Kind {
	case evidence.BackedUp:
		source = "backup"
	case evidence.Original:
		source = "original"
	case evidence.Written:
		source = "write"
	case evidence.Read:
		source = "read"
	}
	return &Copy{Origin: s.Origin, Content: s.Text, Source: cmp.Or(source, "edit"), Doubt: s.doubt(), identity: s.identity}
}
