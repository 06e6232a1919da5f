package archive

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestCommitsAreOrderedWhateverTheClocksSaid(t *testing.T) {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	const year = 365
	for _, c := range []struct {
		name  string
		a, b  []int // the day that each of two machines' commits records
		today int
		want  string
	}{
		{"sound clocks", []int{1, 3}, []int{2, 4}, 5, "a1 b1 a2 b2"},
		{"the last is a year ahead", []int{1, year}, []int{2, 4}, 5, "a1 a2 b1 b2"},
		{"the only one is a year ahead", []int{year}, []int{2}, 5, "a1 b1"},
		{"one was a year ahead", []int{1, year, 3}, []int{2, 4}, 5, "a1 a2 b1 a3 b2"},
		{"and that year has passed", []int{1, year, 3, 5}, []int{2, 4}, 2 * year, "a1 a2 b1 a3 b2 a4"},
		{"one was a year behind", []int{1, 3, -year, 5}, []int{2, 4}, 5, "a1 b1 a2 a3 b2 a4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var commits []*Commit
			for machine, days := range map[string][]int{"a": c.a, "b": c.b} {
				for i, day := range days {
					commits = append(commits, &Commit{Machine: machine, Seq: uint64(i + 1), recorded: start.AddDate(0, 0, day)})
				}
			}
			sortCommitsAt(commits, start.AddDate(0, 0, c.today))
			var got []string
			for _, commit := range commits {
				got = append(got, fmt.Sprint(commit.Machine, commit.Seq))
			}
			if strings.Join(got, " ") != c.want {
				t.Fatalf("got %v, want %s", got, c.want)
			}
		})
	}
}

func TestCorrectedTimesFollowTheNumbersAndAreNeverInTheFuture(t *testing.T) {
	rng, now := rand.New(rand.NewPCG(1, 0)), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	anyTime := func() time.Time { return now.Add(time.Duration(rng.IntN(40)-30) * time.Minute) }
	for range 500 {
		var commits []*Commit
		for seq := range uint64(rng.IntN(12)) {
			commits = append(commits, &Commit{Machine: "a", Seq: seq + 1, recorded: anyTime(), Changes: []Change{{ModTime: anyTime()}}})
		}
		slices.Reverse(commits)
		sortCommitsAt(commits, now)
		for i, c := range commits {
			if c.Seq != uint64(i+1) || inFuture(c.Time, now) {
				t.Fatalf("commit %d is in place %d, at %v", c.Seq, i+1, c.Time)
			}
		}
	}
}

// TestOneSnapshotAYearAheadDatesNoOther runs each step in a process of its own,
// in a synctest bubble, whose clock can be wound forward to any day.
func TestOneSnapshotAYearAheadDatesNoOther(t *testing.T) {
	const stepVariable, dirVariable = "CLOCK_TEST_STEP", "CLOCK_TEST_DIR"
	steps := []struct {
		day    int
		action func(t *testing.T, dir, memory string)
		memory string
	}{
		{1, saveMemory, "first"},
		{366, saveMemory, "with a wrong clock"},
		{2, wantMemory, "with a wrong clock"},
		{3, saveMemory, "newest"},
		{4, wantMemory, "newest"},
		{400, wantMemory, "newest"},
		{401, wantMemoryWithoutCatalog, "newest"},
	}
	if i, err := strconv.Atoi(os.Getenv(stepVariable)); err == nil {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Duration(steps[i].day) * 24 * time.Hour)
			steps[i].action(t, os.Getenv(dirVariable), steps[i].memory)
			time.Sleep(time.Minute) // for Badger's goroutines to end
		})
		return
	}
	dir := t.TempDir()
	for i, step := range steps {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = []string{"HOME=" + dir, fmt.Sprint(stepVariable, "=", i), dirVariable + "=" + dir, "GORACE=atexit_sleep_ms=0"}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("on day %d: %v\n%s", step.day, err, output)
		}
	}
}

func saveMemory(t *testing.T, dir, memory string) {
	w, err := Lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Add(Input{
		Source:  Source{Client: "claude", Dir: "/config"},
		Path:    "projects/-src/memory/MEMORY.md",
		ModTime: time.Now(),
		Content: strings.NewReader(memory),
	})
	if err := errors.Join(err, w.Commit(), w.Close()); err != nil {
		t.Fatal(err)
	}
}

func wantMemory(t *testing.T, dir, memory string) {
	a, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	best := a.Files()[0].Best()
	err = errors.Join(a.Copy(&got, best), a.Close())
	if err != nil || got.String() != memory || best.Time.After(time.Now()) {
		t.Fatalf("the default version is %q, dated %v: %v", got.String(), best.Time, err)
	}
}

func wantMemoryWithoutCatalog(t *testing.T, dir, memory string) {
	if err := os.Remove(catalogPath(dir)); err != nil {
		t.Fatal(err)
	}
	wantMemory(t, dir, memory)
}
