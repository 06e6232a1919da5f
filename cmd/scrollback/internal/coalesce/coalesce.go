// Package coalesce lets any number of processes ask for a job, and one of them do it for all.
//
// A process asks by creating a request file beside a lock file. Whoever holds
// the lock is the server: it removes the request file, and then runs the job.
package coalesce

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"scrollback/internal/lockfile"
)

const pollInterval = 50 * time.Millisecond

// A Queue is a job, and when to run it.
type Queue struct {
	LockFile string
	Job      func()
	// Delays are the times after a request at which the job runs, in rising order.
	Delays []time.Duration
	// Patience is how long a request may go unanswered before Watch gives up on the server.
	Patience time.Duration
}

func (q Queue) requestFile() string { return q.LockFile + ".wanted" }

// Request asks for the job. If another process is serving, Request leaves the
// job to it and returns at once. Otherwise it serves until no request is left,
// or the lock file is removed.
//
// Every request is followed by a run that starts after it, and the last of a
// burst by all the runs.
func (q Queue) Request() error {
	if err := os.Mkdir(filepath.Dir(q.LockFile), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A file that is already there keeps its time, which is that of the oldest unanswered request.
	file, err := os.OpenFile(q.requestFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return q.serveIfFree()
}

// Watch follows a Request, and waits until the server has taken it. If the
// server has died, Watch takes its place. If the server does not answer, as
// when it is suspended, Watch withdraws the request and returns an error that
// names it: the caller must then run the job. Only one process watches at a
// time, and the others return at once.
func (q Queue) Watch() error {
	if !exists(q.requestFile()) {
		return nil
	}
	watching, err := lockfile.TryLock(q.LockFile + ".watch")
	if err != nil {
		return err
	}
	defer watching.Close()
	for {
		request, err := os.Stat(q.requestFile())
		if err != nil || !exists(q.LockFile) {
			return nil
		}
		if time.Since(request.ModTime()).Abs() > q.Patience {
			_ = os.Remove(q.requestFile()) // the server may have woken just now
			return fmt.Errorf("no answer in %v from %s", q.Patience, lockfile.Holders(q.LockFile))
		}
		if watching == nil {
			return nil
		}
		time.Sleep(pollInterval)
		lock, err := lockfile.TryLock(q.LockFile)
		if err != nil {
			return err
		}
		if lock != nil {
			// A server cannot also watch itself.
			if err := errors.Join(lock.Close(), watching.Close()); err != nil {
				return err
			}
			return q.serveIfFree()
		}
	}
}

// serveIfFree serves, unless another process is doing so.
func (q Queue) serveIfFree() error {
	// The server looks again once it has unlocked, for a request that came as it was leaving.
	for exists(q.requestFile()) {
		lock, err := lockfile.TryLock(q.LockFile)
		if lock == nil {
			return err
		}
		err = errors.Join(q.serve(), lock.Close())
		if err != nil || !exists(q.LockFile) {
			return err
		}
	}
	return nil
}

// serve runs the job at each delay, and starts the delays again for each new request.
func (q Queue) serve() error {
	var asked time.Time
	next := len(q.Delays)
	for exists(q.LockFile) {
		// Requests wait while a first run is due, so that a stream of them cannot put it off.
		if next > 0 && exists(q.requestFile()) {
			asked = time.Now()
			next = 0
		}
		if next == len(q.Delays) {
			break
		}
		if wait := q.Delays[next] - time.Since(asked); wait > 0 {
			time.Sleep(min(wait, pollInterval))
			continue
		}
		if next == 0 {
			if err := os.Remove(q.requestFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			asked = time.Now().Add(-q.Delays[0])
		}
		q.Job()
		next++
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
