package archive_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"scrollback/archive"
)

func TestAWindowSelectsASessionOnlyWithAMessageInIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	// Pauses run from a minute to weeks, more of them are long than the catalog keeps, and time sometimes runs back.
	someMinutes := func() time.Duration { return time.Duration(1+random.IntN(1<<random.IntN(15))) * time.Minute }
	var times []time.Time
	var lines strings.Builder
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for i := range 120 {
		now = now.Add(someMinutes())
		at := now
		if random.IntN(10) == 0 {
			at = at.Add(-someMinutes())
		}
		times = append(times, at)
		const format = `{"type":"user","uuid":"%d","timestamp":%q,"padding":%q,"message":{"content":"hi"}}` + "\n"
		fmt.Fprintf(&lines, format, i, at.Format(time.RFC3339), strings.Repeat(".", 6000)) // so that it takes two blocks
	}
	opened := openForTest(t, archiveOf(t, clientFiles{"claude/projects/-p/a.jsonl": lines.String()}))

	outcomes := map[bool]int{}
	for range 200 {
		var window archive.Filter
		window.Since = times[random.IntN(len(times))].Add(someMinutes()).Add(-someMinutes())
		window.Until = window.Since.Add(someMinutes())
		want := slices.ContainsFunc(times, func(at time.Time) bool { return window.Overlaps(at, at) })
		if got := opened.Selects(window, opened.Sessions()[0]); got != want {
			t.Fatalf("from %v to %v: got %v, want %v", window.Since, window.Until, got, want)
		}
		outcomes[want]++
	}
	if outcomes[true] < 30 || outcomes[false] < 30 {
		t.Errorf("the windows test too little: %v", outcomes)
	}
}
