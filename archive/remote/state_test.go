package remote

import (
	"errors"
	"testing"
	"time"
)

func TestFailingSinceIsTheFirstFailureAfterTheLastSuccess(t *testing.T) {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	hour := func(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }
	offline := errors.New("offline")
	var s state
	s.recordOutcome(true, nil, hour(0))
	s.recordOutcome(true, offline, hour(1))
	s.recordOutcome(false, nil, hour(2))
	s.recordOutcome(true, offline, hour(3))
	s.correctTimes(hour(4))
	if !s.FailingSince.Equal(hour(1)) || !s.LastFailure.Equal(hour(3)) {
		t.Fatalf("after two failed pushes: %+v", s)
	}
	s.recordOutcome(true, nil, hour(5))
	if !s.FailingSince.IsZero() || s.Failure != "" {
		t.Fatalf("after a push that worked: %+v", s)
	}
}

func TestAClockThatWasAheadHidesNoFailure(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	offline := errors.New("offline")
	var s state
	s.recordOutcome(true, nil, now.AddDate(1, 0, 0))
	s.recordOutcome(true, offline, now.AddDate(1, 0, 1))
	s.correctTimes(now)
	s.recordOutcome(true, offline, now)
	s.correctTimes(now.Add(time.Hour))
	if !s.LastPush.IsZero() || !s.FailingSince.Equal(now) || s.Failure == "" {
		t.Fatalf("%+v", s)
	}
}
