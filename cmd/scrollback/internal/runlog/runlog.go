// Package runlog remembers how the runs that nobody watched went.
//
// It keeps two things in the archive's log directory: marks, which hold the
// last time of an event, and a log of failures.
package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/snapshot"
)

// A Log is the log directory of an archive.
type Log struct{ archiveDir string }

// In returns the log of the archive in dir.
func In(dir string) Log { return Log{dir} }

func (l Log) path(name string) string { return filepath.Join(l.archiveDir, "log", name) }

// create makes the log directory. It never makes the archive's own, which may be on a disk that is not mounted.
func (l Log) create() error {
	if _, err := os.Stat(l.archiveDir); err != nil {
		return err
	}
	if err := archive.Claim(l.archiveDir); err != nil {
		return err
	}
	if err := os.Mkdir(l.path(""), 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// An Event is something of which only the last time matters. Its mark is an
// empty file with that time, which even a full disk usually has room for.
type Event string

// The events that every archive has.
const (
	Snapshot       Event = "last-snapshot"
	FailedSnapshot Event = "last-failed-snapshot" // removed by a snapshot that succeeds
	UnreadFiles    Event = "last-unread-files"    // removed by a snapshot that reads every file
	ScheduledRun   Event = "last-scheduled-run"
	Warned         Event = "last-warning" // that a hook showed to the person

	// LastUnmarkedHook is the latest time at which a hook may have run without
	// leaving a mark, as those of earlier releases did.
	LastUnmarkedHook Event = "last-unmarked-hook"
)

// A Part is a part of an installation.
type Part string

// The parts that `install` sets up.
const (
	Hooks          Part = "hooks"
	SettingsFile   Part = "settings-file" // the client had none, so it was created for the hooks
	Schedule       Part = "schedule"
	ManualSchedule Part = "manual-schedule" // the user was asked to schedule the hourly run
)

// Installed is the event that a part was set up for the job with that id. Its
// mark tells a part that has gone missing from one that was never wanted.
func Installed(part Part, jobID string) Event {
	return Event("installed-" + string(part) + "-" + jobID)
}

// HookRan is the event that a hook of the job with that id fired.
func HookRan(jobID string) Event { return Event("last-hook-" + jobID) }

// Walked is the event that a snapshot looked at every file of these sources.
func Walked(sources []archive.Source) Event {
	return Event(fmt.Sprintf("last-walk-%08x", crc32.ChecksumIEEE(fmt.Append(nil, sources))))
}

// Mark notes that an event happened just now.
func (l Log) Mark(event Event) error {
	return l.markAt(event, time.Now()) // the file system's own clock is too coarse to order two events
}

func (l Log) markAt(event Event, at time.Time) error {
	if err := l.create(); err != nil {
		return err
	}
	if err := os.WriteFile(l.path(string(event)), nil, 0o600); err != nil {
		return err
	}
	return os.Chtimes(l.path(string(event)), at, at)
}

// Unmark forgets an event.
func (l Log) Unmark(event Event) error {
	if err := os.Remove(l.path(string(event))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Has reports whether an event is marked, with whatever time.
func (l Log) Has(event Event) bool {
	_, err := os.Stat(l.path(string(event)))
	return err == nil
}

// Last returns when an event last happened. It returns the zero time if there
// is no mark, or if the mark is in the future and so says nothing about when.
func (l Log) Last(event Event) time.Time {
	info, err := os.Stat(l.path(string(event)))
	if err != nil || InFuture(info.ModTime()) {
		return time.Time{}
	}
	return info.ModTime()
}

// InFuture reports whether t must have come from a wrong clock. It allows for the small corrections that clocks get.
func InFuture(t time.Time) bool { return time.Until(t) > time.Minute }

// RecordSnapshot notes how a snapshot of sources went, since one that finds nothing new leaves no commit.
// A log that cannot be written must not stop a snapshot, and has nowhere to say so.
func (l Log) RecordSnapshot(sources []archive.Source, result snapshot.Result, err error) {
	if result.Repair != nil {
		_ = l.Fail(StepRepair, errors.New(RepairSummary(result.Repair)))
	}
	if n := len(result.Unreadable); n > 0 {
		_ = l.Mark(UnreadFiles)
		_ = l.Fail(StepRead, fmt.Errorf("%s not archived: %w", wording.Count(n, "file"), result.Unreadable[0]))
	}
	if err != nil {
		_ = l.Mark(FailedSnapshot)
		_ = l.Fail(StepSnapshot, err)
		return
	}
	if !l.Has(LastUnmarkedHook) {
		// Every such hook took a snapshot, so none ran after the last one.
		_ = l.markAt(LastUnmarkedHook, cmp.Or(l.Last(Snapshot), time.Unix(0, 0)))
	}
	_ = l.Mark(Snapshot)
	if result.Partial {
		return
	}
	_ = l.Mark(Walked(sources))
	// Removing these, rather than comparing times later, works whatever the clock does.
	_ = l.Unmark(FailedSnapshot)
	if len(result.Unreadable) == 0 {
		_ = l.Unmark(UnreadFiles)
	}
}

// RepairSummary says in one line what a repair during a snapshot did.
func RepairSummary(report *archive.Report) string {
	summary := "the archive was damaged, and was repaired"
	if !report.Clean() {
		summary += " as far as it can be"
	}
	if len(report.SetAside) > 0 {
		summary += ", with the old store set aside"
	}
	return summary + "; " + wording.Count(len(report.Losses), "file") + " lost versions"
}
