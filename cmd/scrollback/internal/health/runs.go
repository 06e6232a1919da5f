package health

import (
	"fmt"
	"time"

	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/wording"
)

// The rules in this file read only the log's marks, so both Check and Warning use them.

const (
	day = 24 * time.Hour
	// grace is how long the hourly run, snapshots or the remote may stay away, since a laptop sleeps through a weekend.
	grace = 3 * day
	// workerTime is how long a hook's worker may take to finish a snapshot.
	workerTime = 10 * time.Minute
)

const failedSnapshotProblem = "The last snapshot failed. `scrollback snapshot` tries again, and says why."

// lastSnapshotFailed reports whether no snapshot has succeeded since one failed.
func lastSnapshotFailed(log runlog.Log) bool {
	if !log.Has(runlog.FailedSnapshot) {
		return false
	}
	// Earlier releases left the mark in place after a success.
	failed := log.Last(runlog.FailedSnapshot)
	return failed.IsZero() || !log.Last(runlog.Snapshot).After(failed)
}

// snapshotsStopped reports whether none has finished for days since last,
// although they were due. That is all that shows of a run that hangs or is killed.
func snapshotsStopped(subject Subject, last time.Time) bool {
	if last.IsZero() || time.Since(last) < grace {
		return false
	}
	if _, expected := lastSignOfSchedule(subject); expected {
		return true
	}
	var hook time.Time
	for _, site := range subject.Sites() {
		hook = latest(hook, subject.Log().Last(runlog.HookRan(site.Job(subject.Job()).ID())))
	}
	return hook.Sub(last) > day && time.Since(hook) > workerTime
}

func stoppedSnapshotsProblem(last time.Time) string {
	return fmt.Sprintf("No snapshot has finished for %s. `scrollback snapshot` takes one now.", daysSince(last))
}

// lastSignOfSchedule returns when the hourly run last came or was installed, and whether it is expected at all.
// One that the user was asked to schedule is expected once it has come.
func lastSignOfSchedule(subject Subject) (last time.Time, expected bool) {
	log := subject.Log()
	id := subject.Job().ID()
	lastRun := log.Last(runlog.ScheduledRun)
	if installed := runlog.Installed(runlog.Schedule, id); log.Has(installed) {
		return latest(lastRun, log.Last(installed)), true
	}
	return lastRun, scheduledByUser(subject)
}

// scheduledByUser reports whether `install` asked the user to schedule the hourly run, and it has come since.
func scheduledByUser(subject Subject) bool {
	log := subject.Log()
	asked := runlog.Installed(runlog.ManualSchedule, subject.Job().ID())
	if !log.Has(asked) || !log.Has(runlog.ScheduledRun) {
		return false
	}
	lastRun := log.Last(runlog.ScheduledRun)
	return lastRun.IsZero() || lastRun.After(log.Last(asked))
}

// isOverdue reports whether last is known, and too long ago.
func isOverdue(last time.Time) bool { return !last.IsZero() && time.Since(last) > grace }

func stoppedScheduleProblem(last time.Time) string {
	return fmt.Sprintf("The hourly run has not come for %s. Unless this machine was off, check that its scheduler runs.",
		daysSince(last))
}

func daysSince(t time.Time) string { return wording.Count(int(time.Since(t)/day), "day") }
