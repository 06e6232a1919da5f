package coalesce

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestABurstDuringARunCostsOneMore(t *testing.T) {
	lock, runs := filepath.Join(t.TempDir(), "lock"), 0
	err := Request(lock, []time.Duration{0}, func() {
		if runs++; runs > 1 {
			return
		}
		for range 50 {
			if err := Request(lock, []time.Duration{0}, func() { t.Error("a second server ran") }); err != nil {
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
				if err := Request(lock, []time.Duration{0}, func() { served.Store(asked.Load()) }); err != nil {
					t.Error(err)
				}
			})
		}
		if askers.Wait(); served.Load() != asked.Load() {
			t.Fatalf("round %d: the last run saw %d of %d requests", round, served.Load(), asked.Load())
		}
	}
}
