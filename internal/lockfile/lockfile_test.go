package lockfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func mustLock(t *testing.T, take func(string) (*File, error), path string) *File {
	t.Helper()
	lock, err := take(path)
	if err != nil || lock == nil {
		t.Fatalf("no lock: %v", err)
	}
	t.Cleanup(func() { lock.Close() })
	return lock
}

func TestReadersShareAndAWriterWaitsForThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "locks", "store")
	first, second := mustLock(t, RLock, path), mustLock(t, TryRLock, path)
	if lock, err := TryLock(path); lock != nil || err != nil {
		t.Fatalf("beside readers, TryLock gives %v, %v", lock, err)
	}
	time.AfterFunc(20*time.Millisecond, func() {
		first.Close()
		second.Close()
	})
	mustLock(t, Lock, path)
	if lock, err := TryRLock(path); lock != nil || err != nil {
		t.Fatalf("beside a writer, TryRLock gives %v, %v", lock, err)
	}
}

func TestALockMakesNoMoreThanItsOwnDirectory(t *testing.T) {
	unmounted := filepath.Join(t.TempDir(), "archive")
	if _, err := Lock(filepath.Join(unmounted, "locks", "writer")); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	if _, err := os.Stat(unmounted); err == nil {
		t.Fatal("it made the archive's directory")
	}
}

func TestHowAWaitEnds(t *testing.T) {
	for _, c := range []struct {
		name            string
		atWork, stopped bool
		want            time.Duration
	}{
		{name: "a holder that is suspended", want: idleLimit},
		{name: "a holder that works on and on", atWork: true, want: totalLimit},
		{name: "a signal", atWork: true, stopped: true, want: stopGrace},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "lock")
				holder := mustLock(t, Lock, path)
				if !c.atWork {
					holder.toucher.Stop()
				}
				if c.stopped {
					StopWaiting()
					defer stopped.Store(false)
				}
				var told []string
				OnWait(func(_, holders string) { told = append(told, holders) })
				defer announce.Store(nil)

				started := time.Now()
				finished, err := await(path, nil)
				if took := time.Since(started); finished || took != c.want {
					t.Fatalf("it waited %v, want %v", took, c.want)
				}
				if c.stopped != errors.Is(err, ErrStopped) || c.stopped == (len(told) == 1) {
					t.Fatalf("got %v, and was told %q", err, told)
				}
				named := strings.Contains(err.Error(), fmt.Sprint("process ", os.Getpid()))
				if !c.stopped && runtime.GOOS == "linux" && !named {
					t.Fatalf("the holder is not named in: %v", err)
				}
			})
		})
	}
}
