package health

import (
	"iter"
	"os"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/tail"
	"scrollback/internal/hooks"
)

const (
	// hookDelay is how long after a turn's end its hook may leave its mark.
	hookDelay = 3 * time.Second
	// coarseTick is how much a file system that keeps no fractions of a second may round a time down.
	coarseTick = 2 * time.Second
)

// missedTurn returns the end of the newest turn that came after the last hook, or the zero time. That
// finds every reason for which the client ignores its hooks, without knowing any of them.
func (h *hooksCheck) missedTurn(file setup.HookFile) time.Time {
	if !h.Exists {
		return time.Time{} // the hooks have nowhere to leave a mark
	}
	job := file.Hooks()[0].Job // its marks go by its own spelling of the directory
	turn := h.lastTurnAfter(h.hooksAccountedFor(job))
	for time.Since(turn).Abs() < hookDelay && turn.After(h.hooksAccountedFor(job)) {
		time.Sleep(50 * time.Millisecond)
	}
	if !turn.After(h.hooksAccountedFor(job)) {
		return time.Time{}
	}
	return turn
}

// hooksAccountedFor returns the time up to which no turn can be said to have
// missed its hook: when a hook last ran, or may have, or when they were installed.
func (h *hooksCheck) hooksAccountedFor(job setup.Job) time.Time {
	id := job.ID()
	since := latest(h.log.Last(runlog.HookRan(id)), h.log.Last(runlog.Installed(runlog.Hooks, id)))
	if since.IsZero() {
		// The hooks were there, at the latest, when the settings last changed.
		if info, err := os.Stat(h.site.Path); err == nil && !runlog.InFuture(info.ModTime()) {
			since = info.ModTime()
		}
	}
	if h.site.IsDefault() {
		since = latest(since, h.lastUnmarkedHook(job))
	}
	if since.Nanosecond() == 0 {
		since = since.Add(coarseTick)
	}
	return since
}

// lastUnmarkedHook returns the latest time at which a hook of an earlier release may have run.
// Those leave no mark, but each takes a snapshot.
func (h *hooksCheck) lastUnmarkedHook(job setup.Job) time.Time {
	last := h.log.Last(runlog.LastUnmarkedHook)
	otherRelease := !h.log.Has(runlog.HookRan(job.ID())) && !isThisProgram(job.Program)
	if otherRelease || !h.log.Has(runlog.LastUnmarkedHook) {
		return latest(last, h.log.Last(runlog.Snapshot))
	}
	return last
}

func isThisProgram(path string) bool {
	program, err := os.Executable()
	return err == nil && setup.SameFile(program, path)
}

// lastTurnAfter returns when the newest turn in the hooks' directory ended, if
// that was after since. It goes by the times in the records, since restoring or
// copying a file makes the file itself look new.
func (h *hooksCheck) lastTurnAfter(since time.Time) time.Time {
	var last time.Time
	consider := func(records tail.Records, archived *archive.File) {
		for _, end := range hooks.TurnEnds(h.site.Client.(hooks.Client), records) {
			if end.After(since) && time.Until(end) < hookDelay && !h.cameFromElsewhere(archived, end) {
				last = latest(last, end)
			}
		}
	}
	for s := range h.sessionsToSearch(since) {
		if !s.Ended.After(since) {
			break
		}
		for _, f := range s.Parts {
			if _, ended := f.Best().Span(); f.Client == h.site.Source.Client && ended.After(since) && h.layInClientDir(f) {
				for block := range tail.Archived(h.opened, f, since) {
					consider(block, f)
				}
			}
		}
	}
	for _, file := range h.pending.Changed {
		// A file that has not been touched since cannot hold a later turn.
		touched := time.Unix(0, max(file.Stamp.Modified, file.Stamp.Changed)).Add(coarseTick)
		if file.Source == h.site.Source && file.Role == transcript.Main && touched.After(since) {
			consider(tail.OnDisk(file), h.opened.FileAt(file.Source, file.Path))
		}
	}
	return last
}

// sessionsToSearch returns the archive's sessions, newest first. It returns none for a client other than the
// default whose files have not changed since, as it may have been idle for years of the others' sessions.
func (h *hooksCheck) sessionsToSearch(since time.Time) iter.Seq[*archive.Session] {
	if h.site.IsDefault() {
		return h.opened.NewestSessions()
	}
	for _, stamp := range h.opened.Stamps(h.site.Source, "") {
		// A file that was archived as it was being written has no stamp.
		if stamp == (archive.Stamp{}) || time.Unix(0, stamp.Modified).Add(coarseTick).After(since) {
			return h.opened.NewestSessions()
		}
	}
	return slices.Values([]*archive.Session{})
}

// layInClientDir reports whether f was ever archived from the hooks' directory on this machine.
func (h *hooksCheck) layInClientDir(f *archive.File) bool {
	return slices.ContainsFunc(f.Places, func(place archive.Place) bool {
		return h.opened.Here(place) && place.Dir == h.site.Source.Dir
	})
}

// cameFromElsewhere reports whether another machine or directory has archived
// f, which may be nil, since a turn ended. The turn may then have taken place there.
func (h *hooksCheck) cameFromElsewhere(f *archive.File, turn time.Time) bool {
	return f != nil && slices.ContainsFunc(f.Places, func(place archive.Place) bool {
		elsewhere := !h.opened.Here(place) || place.Dir != h.site.Source.Dir
		return elsewhere && !place.Time.Before(turn) && !runlog.InFuture(place.Time)
	})
}
