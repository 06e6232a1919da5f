package coalesce

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"scrollback/internal/lockfile"
)

func request(lock string, job func()) error {
	return Queue{LockFile: lock, Job: job, Delays: []time.Duration{0}}.Request()
}

func TestAServerThatDoesNotAnswerIsNoticed(t *testing.T) {
	queue := Queue{LockFile: filepath.Join(t.TempDir(), "lock"), Delays: []time.Duration{0}, Patience: pollInterval}
	queue.Job = func() { t.Error("a second server ran") }
	stuck, err := lockfile.Lock(queue.LockFile)
	if err != nil {
		t.Fatal(err)
	}
	defer stuck.Close()
	if err := queue.Request(); err != nil {
		t.Fatal(err)
	}
	if err := queue.Watch(); err == nil || !strings.Contains(err.Error(), "no answer") {
		t.Fatalf("Watch returned %v", err)
	}
}

func TestAWatcherTakesOverFromAServerThatDied(t *testing.T) {
	runs := 0
	queue := Queue{LockFile: filepath.Join(t.TempDir(), "lock"), Delays: []time.Duration{0}, Patience: time.Hour}
	queue.Job = func() { runs++ }
	server, err := lockfile.Lock(queue.LockFile)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(queue.Request(), server.Close(), queue.Watch()); err != nil || runs != 1 {
		t.Fatalf("%d runs (%v), want 1", runs, err)
	}
}

func TestABurstDuringARunCostsOneMore(t *testing.T) {
	lock, runs := filepath.Join(t.TempDir(), "lock"), 0
	err := request(lock, func() {
		if runs++; runs > 1 {
			return
		}
		for range 50 {
			if err := request(lock, func() { t.Error("a second server ran") }); err != nil {
				t.Error(err)
			}
		}
	})
	if err != nil || runs != 2 {
		t.Fatalf("%d runs (%v), want 2", runs, err)
	}
}

func TestNoRequestIsDropped(t *testing.T) {
	lock := filepath.Join(t.TempDir(), "lock")
	for round := range 200 {
		var asked, served atomic.Int32
		var askers sync.WaitGroup
		for i := range 4 {
			askers.Go(func() {
				time.Sleep(time.Duration(i*round) * time.Microsecond)
				asked.Add(1)
				if err := request(lock, func() { served.Store(asked.Load()) }); err != nil {
					t.Error(err)
				}
			})
		}
		if askers.Wait(); served.Load() != asked.Load() {
			t.Fatalf("round %d: the last run saw %d of %d requests", round, served.Load(), asked.Load())
		}
	}
}
