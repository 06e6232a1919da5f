package lockfile

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"scrollback/internal/osutil"
)

// The limits of a wait. They count only time in which the waiter itself was
// running, so that a machine's sleep does not use them up.
const (
	pollInterval  = 250 * time.Millisecond
	stopGrace     = time.Second      // after StopWaiting: enough for an ordinary holder to finish
	announceAfter = 2 * time.Second  // until the function given to OnWait is called
	idleLimit     = 15 * time.Second // for a holder that shows no sign of work
	totalLimit    = 30 * time.Minute // for one that does
)

// ErrStopped ends a wait after StopWaiting. It is a context.Canceled.
var ErrStopped = fmt.Errorf("interrupted while waiting for a lock: %w", context.Canceled)

// A HeldError says that a lock was held for too long, and by whom.
type HeldError struct {
	Path    string
	Holders string // in words, such as "process 4711 (scrollback verify), which is suspended"
	Waited  time.Duration
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("gave up after %v on the lock %s, held by %s: let it finish or end it, and try again",
		e.Waited, e.Path, e.Holders)
}

// Signals and standard error belong to the process as a whole, and so do these.
var (
	stopped  atomic.Bool
	announce atomic.Pointer[func(path, holders string)]
)

// StopWaiting makes every present and future wait of this process end within a
// second, with ErrStopped. Locks that are free can still be taken. A program
// that catches a signal in order to finish tidily calls it then.
func StopWaiting() { stopped.Store(true) }

// OnWait sets the function that is told of each wait that has lasted two seconds.
func OnWait(tell func(path, holders string)) { announce.Store(&tell) }

// await waits for the outcome of a blocking flock on path. If it gives up first, finished is false.
func await(path string, granted <-chan error) (finished bool, err error) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	var waited, idle time.Duration
	touched := lastTouched(path)
	for {
		select {
		case err := <-granted:
			return true, err
		case <-poll.C:
		}
		waited += pollInterval
		idle += pollInterval
		if now := lastTouched(path); !now.Equal(touched) {
			touched = now
			idle = 0
		}
		if stopped.Load() && waited >= stopGrace {
			return false, ErrStopped
		}
		if idle >= idleLimit || waited >= totalLimit {
			return false, &HeldError{Path: path, Holders: Holders(path), Waited: waited.Round(time.Second)}
		}
		if tell := announce.Load(); tell != nil && waited == announceAfter {
			(*tell)(path, Holders(path))
		}
	}
}

// lastTouched returns the zero time for a file that cannot be examined.
func lastTouched(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Holders says in words which processes hold the lock at path.
func Holders(path string) string {
	var names []string
	for _, holder := range osutil.LockHolders(path) {
		name := fmt.Sprintf("process %d", holder.PID)
		if holder.Command != "" {
			name += " (" + holder.Command + ")"
		}
		if holder.Suspended {
			name += ", which is suspended"
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return "another process, which `lsof` can name"
	}
	return strings.Join(names, " and ")
}
