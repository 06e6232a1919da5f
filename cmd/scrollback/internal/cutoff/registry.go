package cutoff

import (
	"cmp"
	"os"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// An entry is a registry's note of a client that has died.
type entry struct {
	transcript.Process
	client  string
	seen    time.Time // when the client was last known to run
	written time.Time // when it last wrote the entry; zero for a lock, which says nothing of its turns
}

// readRegistries fills in the entries of the clients that have died.
func (f *Finder) readRegistries(sources []archive.Source) {
	last := map[sessionKey]entry{}
	open := map[sessionKey]bool{}
	for _, source := range sources {
		registry, ok := clients.Named(source.Client).(clients.Registry)
		if !ok {
			continue
		}
		for _, process := range registry.Processes(source.Dir) {
			key := sessionKey{source.Client, process.Session}
			if !process.Dead() {
				open[key] = true
				continue
			}
			e := f.newEntry(source.Client, process)
			if other, known := last[key]; !known || e.seen.After(other.seen) {
				last[key] = e
			}
		}
	}
	for key, e := range last {
		if !open[key] {
			f.entries = append(f.entries, e)
		}
		// An entry from a clock that was far ahead would hide every later crash.
		if e.seen.After(f.latest.seen) && time.Until(e.seen) < time.Hour {
			f.latest = e
		}
	}
	slices.SortFunc(f.entries, func(a, b entry) int { return cmp.Or(b.seen.Compare(a.seen), cmp.Compare(a.Session, b.Session)) })
}

// newEntry dates a process. If its client does not keep its entry up to date, the transcript says when it last ran.
func (f *Finder) newEntry(client string, process transcript.Process) entry {
	e := entry{Process: process, client: client, seen: process.Updated, written: process.Updated}
	if !process.Updated.IsZero() {
		return e
	}
	var modified time.Time
	if info, err := os.Stat(process.Entry); err == nil {
		modified = info.ModTime()
	}
	e.seen = cmp.Or(process.Started, modified)
	if !process.Started.IsZero() {
		e.written = cmp.Or(modified, process.Started)
	}
	s := f.archive.Session(client, process.Session)
	if s != nil && s.Ended.After(e.seen) && (e.written.IsZero() || s.Ended.Before(e.written.Add(promptLag))) {
		e.seen = s.Ended
	}
	return e
}

// No registry says when a client died, and an idle one writes nothing. These are the longest that
// a session is taken to have been idle before a crash.
const (
	idleInSameBoot = 7 * 24 * time.Hour
	idleOtherwise  = 24 * time.Hour
)

// bootSlack is how far two estimates of one boot may differ, since clients start slowly and clocks get adjusted.
const bootSlack = 5 * time.Minute

// diedWith reports whether e is taken to have been open at the crash that ended latest.
func (e entry) diedWith(latest entry) bool {
	idle := latest.seen.Sub(e.seen)
	switch {
	case e.Booted.IsZero() || latest.Booted.IsZero():
		return idle < idleOtherwise
	case e.Booted.Sub(latest.Booted).Abs() < bootSlack:
		return idle < idleInSameBoot
	}
	return idle < idleOtherwise && e.seen.After(latest.Booted)
}
