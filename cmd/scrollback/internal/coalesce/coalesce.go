// Package coalesce lets any number of processes ask for a job, and one of them do it for all.
package coalesce

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const pollInterval = 50 * time.Millisecond

// Request asks for job to run at each of the rising delays from now. If another
// process is serving the lock file, Request leaves the job to it and returns at
// once. Otherwise it serves until no request is left, or the lock file is removed.
//
// Every request is followed by a run that starts after it, and the last of a
// burst by all the runs.
func Request(lockFile string, delays []time.Duration, job func()) error {
	q := queue{lockFile: lockFile, wanted: lockFile + ".wanted"}
	if err := os.Mkdir(filepath.Dir(lockFile), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.WriteFile(q.wanted, nil, 0o600); err != nil {
		return err
	}
	// The server looks again once it has unlocked, for a request that came as it was leaving.
	for exists(q.wanted) {
		lock := flock.New(lockFile)
		if locked, err := lock.TryLock(); !locked {
			return err
		}
		if err := errors.Join(q.serve(delays, job), lock.Close()); err != nil || !exists(lockFile) {
			return err
		}
	}
	return nil
}

type queue struct{ lockFile, wanted string }

func (q queue) serve(delays []time.Duration, job func()) error {
	var asked time.Time
	for next := len(delays); exists(q.lockFile); {
		// Requests wait while a first run is due, so that a stream of them cannot put it off.
		if next > 0 && exists(q.wanted) {
			asked, next = time.Now(), 0
		}
		if next == len(delays) {
			break
		}
		if wait := delays[next] - time.Since(asked); wait > 0 {
			time.Sleep(min(wait, pollInterval))
			continue
		}
		if next == 0 {
			if err := os.Remove(q.wanted); err != nil {
				return err
			}
			asked = time.Now().Add(-delays[0])
		}
		job()
		next++
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
