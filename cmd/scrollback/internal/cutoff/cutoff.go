// Package cutoff finds the sessions whose client died in the middle of a turn.
package cutoff

import (
	"cmp"
	"io"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// promptLag is how long after the registry says "busy" the turn's own prompt may be dated.
const promptLag = 5 * time.Second

// A Session was cut off, and has not been resumed since.
type Session struct {
	ID, Client string
	Time       time.Time        // when it was last known to be working
	Archived   *archive.Session // nil if its transcript is only among the pending files
}

// Find returns the newest sessions that were cut off, up to most. Pending lists
// the files that have changed since the last snapshot, and may be nil.
func Find(a *archive.Archive, sources []archive.Source, pending []archive.Found, most int) []Session {
	type key struct{ client, id string }
	archived, changed := map[key]*archive.Session{}, map[key]archive.Found{}
	for _, s := range a.Sessions() {
		if s.Transcript != nil {
			archived[key{s.Client, s.ID}] = s
		}
	}
	for _, f := range pending {
		if f.Role == transcript.Main {
			changed[key{f.Client, f.Session}] = f
		}
	}
	var found []Session
	for _, s := range diedBusy(sources) {
		if len(found) == most {
			break
		}
		s.Archived = archived[key{s.Client, s.ID}]
		file, isPending := changed[key{s.Client, s.ID}]
		// A client that resumed it and left in good order has no entry, so only a later prompt tells.
		later := laterPrompt{after: s.Time.Add(promptLag)}
		if isPending {
			later.lookInFile(file)
		}
		if s.Archived != nil && s.Archived.Ended.After(later.after) {
			later.lookInArchive(a, s.Archived.Transcript)
			s.Time = s.Archived.Ended
		}
		if (isPending || s.Archived != nil) && !later.found {
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, newestFirst)
	return found
}

func newestFirst(a, b Session) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) }

// diedBusy lists the sessions that no client has open, and whose last client never finished its turn.
func diedBusy(sources []archive.Source) []Session {
	seen := func(p transcript.Process) time.Time { return cmp.Or(p.Updated, p.Started) }
	last := map[Session]transcript.Process{}
	for _, source := range sources {
		registry, ok := clients.Named(source.Client).(clients.Registry)
		if !ok {
			continue
		}
		for _, p := range registry.Processes(source.Dir) {
			s := Session{ID: p.Session, Client: source.Client}
			if other, known := last[s]; !known || p.Alive || !other.Alive && seen(p).After(seen(other)) {
				last[s] = p
			}
		}
	}
	var sessions []Session
	for s, p := range last {
		if s.Time = seen(p); p.Busy && !p.Alive {
			sessions = append(sessions, s)
		}
	}
	slices.SortFunc(sessions, newestFirst)
	return sessions
}

// A laterPrompt is a search for something typed after a time. What cannot be read holds none.
type laterPrompt struct {
	after          time.Time
	found, reached bool // reached: it has seen a message from before that time
}

func (l *laterPrompt) visit(r *transcript.Record) bool {
	if !r.Time.After(l.after) {
		l.reached = l.reached || r.Message
	} else if !r.Aside && slices.ContainsFunc(r.Events, func(e transcript.Event) bool { return e.Kind == transcript.Prompt }) {
		l.found = true
	}
	return !l.found
}

func (l *laterPrompt) lookInArchive(a *archive.Archive, f *archive.File) {
	l.reached = false
	for _, block := range slices.Backward(slices.Collect(f.Best().Blocks())) {
		if l.found || l.reached {
			return
		}
		_, _ = a.BlockRecords(f, block, l.visit)
	}
}

func (l *laterPrompt) lookInFile(file archive.Found) {
	const tail = 4 << 20
	_ = file.Use(func(in archive.Input) error {
		if _, err := in.Content.Seek(max(0, file.Stamp.Size-tail), io.SeekStart); err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(in.Content, tail))
		clients.Named(file.Client).Read(file.Location, data, l.visit)
		return err
	})
}
