package main

import (
	"fmt"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/internal/lockfile"
	"scrollback/snapshot"
)

// These write to the archive's log. One that cannot be written must not stop a verb, so they return no error.

// logSnapshot notes how a snapshot went.
func (a *app) logSnapshot(result snapshot.Result, err error) {
	runlog.In(a.dir).RecordSnapshot(a.sources, result, err)
}

// mark notes that an event happened just now.
func (a *app) mark(event runlog.Event) { _ = runlog.In(a.dir).Mark(event) }

// logFailure adds a line to the failure log.
func (a *app) logFailure(step string, err error) { _ = runlog.In(a.dir).Fail(step, err) }

// announceWaits has every long wait for a lock told on standard error, and logged too if the run is unattended.
func (a *app) announceWaits(unattended bool) {
	lockfile.OnWait(func(path, holders string) {
		wait := fmt.Errorf("waiting for the lock %s, held by %s", a.tilde(path), holders)
		warnf("%v", wait)
		if unattended && archive.Exists(a.dir) == nil {
			a.logFailure(runlog.StepWait, wait)
		}
	})
}
