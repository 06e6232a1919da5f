package archive

import (
	"slices"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/internal/wire"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// A stretch is a time during which messages followed each other closely. There is a message at each end.
type stretch struct{ from, to time.Time }

// An activity is the stretches that hold all of a file's messages, in order. It
// lets a listing tell, nearly always without reading the file, whether it has
// a message in some window of time.
type activity []stretch

// A packedActivity is an activity in the catalog's encoding. It stays packed
// until it is needed, since only a command with a window of time looks at it.
type packedActivity string

func (a *activity) code(c *wire.Codec) {
	wire.Slice(c, (*[]stretch)(a), func(each *stretch, c *wire.Codec) { c.Time(&each.from, &each.to) })
}

func (a activity) pack() packedActivity { return packedActivity(wire.Encode(nil, a.code)) }

func (p packedActivity) unpack() (a activity) {
	wire.Decode(string(p), a.code) // it fails only for the zero value, which has no stretches
	return a
}

const (
	shortestPause = time.Hour // that divides two stretches
	mostStretches = 16
)

// with returns the activity with a stretch added. It may change a's elements.
func (a activity) with(added stretch) activity {
	at, _ := slices.BinarySearchFunc(a, added, func(x, y stretch) int { return x.from.Compare(y.from) })
	a = slices.Insert(a, at, added)
	joined := a[:1]
	for _, next := range a[1:] {
		last := &joined[len(joined)-1]
		if next.from.Sub(last.to) >= shortestPause {
			joined = append(joined, next)
		} else if next.to.After(last.to) {
			last.to = next.to
		}
	}
	if len(joined) <= mostStretches {
		return joined
	}
	pauseAfter := func(i int) time.Duration { return joined[i+1].from.Sub(joined[i].to) }
	shortest := 0
	for i := range len(joined) - 1 {
		if pauseAfter(i) < pauseAfter(shortest) {
			shortest = i
		}
	}
	joined[shortest].to = joined[shortest+1].to
	return slices.Delete(joined, shortest+1, shortest+2)
}

// Selects reports whether f selects s. Unlike Filter.Match, it takes a window
// of time to select only a session that has a message in it, its own or a
// subagent's. The catalog nearly always tells. Only for a window that falls
// between close messages does it read the transcript, and one that cannot be read is selected.
func (a *Archive) Selects(f Filter, s *Session) bool {
	if !f.MatchPlace(s.Project, s.Files) {
		return false
	}
	if f.Since.IsZero() && f.Until.IsZero() {
		return true
	}
	files := slices.Concat(s.Parts, s.Agents)
	if s.Prompts != nil && (s.Transcript == nil || s.Transcript.Best().summary.ended.IsZero()) {
		files = append(files, s.Prompts)
	}
	if s.Empty {
		files = append(files, s.Chores...) // they are all that dates it
	}
	for _, file := range files {
		for _, v := range file.Versions {
			if a.hasMessageIn(f, file, v) {
				return true
			}
		}
	}
	return false
}

// hasMessageIn reports whether a version has a message in the filter's window of time.
func (a *Archive) hasMessageIn(window Filter, f *File, v *Version) bool {
	inWindow := func(t time.Time) bool { return !t.IsZero() && window.Overlaps(t, t) }
	if inWindow(f.writtenAt(v)) {
		return true
	}
	for _, s := range v.summary.activity.unpack() {
		if inWindow(s.from) || inWindow(s.to) {
			return true
		}
		if !window.Overlaps(s.from, s.to) {
			continue
		}
		found := false
		_, err := a.Records(f, v, func(r *transcript.Record) bool {
			found = isMessage(r) && inWindow(r.Time)
			return !found
		})
		return found || err != nil
	}
	return false
}

// writtenAt returns when a version of f was written, if that has to stand for the time of its last message.
// For a client that dates its messages it returns the zero time.
func (f *File) writtenAt(v *Version) time.Time {
	if _, undated := clients.Named(f.Client).(source.Undated); undated {
		return v.ModTime
	}
	return time.Time{}
}

// isMessage reports whether a record counts for the times of its session.
func isMessage(r *transcript.Record) bool {
	isPrompt := func(e transcript.Event) bool { return e.Kind == transcript.Prompt }
	return r.Message || slices.ContainsFunc(r.Events, isPrompt)
}
