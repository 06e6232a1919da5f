package health

import (
	"os"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/tail"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/internal/homepath"
)

const (
	// hookDelay is how long after a turn's end its hook may leave its mark.
	hookDelay = 3 * time.Second
	// coarseTick is how much a file system that keeps no fractions of a second may round a time down.
	coarseTick = 2 * time.Second
)

// checkHooksFire looks for a turn that ended after the last hook. That finds
// every reason for which the client ignores its hooks, without knowing any of them.
func (c *checker) checkHooksFire(settings *setup.Settings) {
	if !c.Exists {
		return // the hooks have nowhere to leave a mark
	}
	turn := c.lastTurnAfter(c.hooksAccountedFor(settings))
	if turn.IsZero() {
		return
	}
	for time.Since(turn).Abs() < hookDelay && turn.After(c.hooksAccountedFor(settings)) {
		time.Sleep(50 * time.Millisecond)
	}
	if !turn.After(c.hooksAccountedFor(settings)) {
		return
	}
	c.Hooks.State = Broken
	c.Hooks.Detail += ", but not firing"
	c.Hooks.MissedTurn = when.ForJSON(turn)

	client := clients.Default()
	path := homepath.Shorten(settings.Path)
	rejected, release := client.RejectedEvents(c.subject.ClientDir)
	if len(settings.Lacking(rejected)) < len(rejected) {
		c.problemf("The hooks did not fire for a turn that ended at %s: %s %s rejects one of them. "+
			"Run `scrollback install`.", when.Minute(turn), client.Title(), release)
		return
	}
	c.problemf("The hooks did not fire for a turn that ended at %s. %s drops them all if one setting in %s is invalid, "+
		"or if a policy or a flag turns hooks off. This clears when a hook fires again.",
		when.Minute(turn), client.Title(), path)
}

// hooksAccountedFor returns the time up to which no turn can be said to have
// missed its hook: when a hook last ran, or may have, or when they were installed.
func (c *checker) hooksAccountedFor(settings *setup.Settings) time.Time {
	job := settings.Hooks()[0].Job // its marks go by its own spelling of the directory
	id := job.ID()
	since := latest(c.log.Last(runlog.HookRan(id)), c.log.Last(runlog.Installed(runlog.Hooks, id)))
	if since.IsZero() {
		// The hooks were there, at the latest, when the settings last changed.
		if info, err := os.Stat(settings.Path); err == nil && !runlog.InFuture(info.ModTime()) {
			since = info.ModTime()
		}
	}
	// The hooks of earlier releases leave no mark, but each takes a snapshot.
	since = latest(since, c.log.Last(runlog.LastUnmarkedHook))
	otherRelease := !c.log.Has(runlog.HookRan(id)) && !isThisProgram(job.Program)
	if otherRelease || !c.log.Has(runlog.LastUnmarkedHook) {
		since = latest(since, c.log.Last(runlog.Snapshot))
	}
	if since.Nanosecond() == 0 {
		since = since.Add(coarseTick)
	}
	return since
}

func isThisProgram(path string) bool {
	program, err := os.Executable()
	return err == nil && setup.SameFile(program, path)
}

// lastTurnAfter returns when the newest turn in the hooks' directory ended, if
// that was after since. It goes by the times in the records, since restoring or
// copying a file makes the file itself look new.
func (c *checker) lastTurnAfter(since time.Time) time.Time {
	client := clients.Default()
	var last time.Time
	consider := func(records tail.Records, archived *archive.File) {
		for _, end := range client.TurnEnds(records) {
			if end.After(since) && time.Until(end) < hookDelay && !c.cameFromElsewhere(archived, end) {
				last = latest(last, end)
			}
		}
	}
	for s := range c.opened.NewestSessions() {
		if !s.Ended.After(since) {
			break
		}
		for _, f := range s.Parts {
			if _, ended := f.Best().Span(); f.Client == client.Name() && ended.After(since) && c.layInClientDir(f) {
				for block := range tail.Archived(c.opened, f, since) {
					consider(block, f)
				}
			}
		}
	}
	for _, file := range c.pending.Changed {
		// A file that has not been touched since cannot hold a later turn.
		touched := time.Unix(0, max(file.Stamp.Modified, file.Stamp.Changed)).Add(coarseTick)
		if file.Dir == c.subject.ClientDir && file.Role == transcript.Main && touched.After(since) {
			consider(tail.OnDisk(file), c.opened.FileAt(file.Source, file.Path))
		}
	}
	return last
}

// layInClientDir reports whether f was ever archived from the hooks' directory on this machine.
func (c *checker) layInClientDir(f *archive.File) bool {
	return slices.ContainsFunc(f.Places, func(place archive.Place) bool {
		return c.opened.Here(place) && place.Dir == c.subject.ClientDir
	})
}

// cameFromElsewhere reports whether another machine or directory has archived
// f, which may be nil, since a turn ended. The turn may then have taken place there.
func (c *checker) cameFromElsewhere(f *archive.File, turn time.Time) bool {
	return f != nil && slices.ContainsFunc(f.Places, func(place archive.Place) bool {
		elsewhere := !c.opened.Here(place) || place.Dir != c.subject.ClientDir
		return elsewhere && !place.Time.Before(turn) && !runlog.InFuture(place.Time)
	})
}
