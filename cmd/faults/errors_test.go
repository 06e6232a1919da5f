//go:build faults && linux

package faults

import (
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var (
	sample = flag.Int("sample", 40, "how many faults to try in each scenario; 0 is all")
	only   = flag.String("fault", "", "a regexp that selects faults by the names with which failures are reported")
)

// A step identifies an operation from one run to the next. Its position in the
// whole run would not, because the program's threads overtake each other.
type step struct {
	operation     // with the stableName of its path
	nth       int // 1 for the first operation of this kind on this path
}

// randomPart matches the ids and temporary names in a path. It spares the six digits of the store's files.
var randomPart = regexp.MustCompile(`[0-9a-f]{7,}|[0-9A-Z]{16,}`)

// stableName returns a path in a home in a form that is the same in every run.
func stableName(home, path string) string {
	return "~" + randomPart.ReplaceAllString(strings.TrimPrefix(path, home), "*")
}

// A stepCounter numbers the operations of one run.
type stepCounter struct {
	home string
	seen map[operation]int
}

func newStepCounter(home string) stepCounter {
	return stepCounter{home: home, seen: map[operation]int{}}
}

func (c stepCounter) next(op operation) step {
	op.path = stableName(c.home, op.path)
	c.seen[op]++
	return step{operation: op, nth: c.seen[op]}
}

// A fault is an error that strikes at one step of a run.
type fault struct {
	at    step
	errno syscall.Errno
	// A lasting fault also fails every later operation of the run that such an error can affect.
	lasting bool
}

func (f fault) String() string {
	when := "once at"
	if f.lasting {
		when = "from"
	}
	return fmt.Sprintf("%s %s %s %s #%d", unix.ErrnoName(f.errno), when, f.at.kind, f.at.path, f.at.nth)
}

// affects reports whether the condition behind an error fails this kind of operation.
func affects(errno syscall.Errno, kind string) bool {
	switch errno {
	case unix.ENOSPC: // no blocks or inodes are left
		return slices.Contains([]string{"create", "mkdir", "link", "rename", "write", "truncate", "sync"}, kind)
	case unix.EMFILE: // no descriptors are left
		return kind == "open" || kind == "create"
	case unix.EACCES: // the home may no longer be searched, but open files still work
		return slices.Contains([]string{"open", "create", "stat", "readlink", "mkdir", "link", "rename", "unlink"}, kind)
	}
	return true // the disk has failed
}

// faultsAt returns each error at each step, once, and lasting where it would be noticed first.
func faultsAt(steps []step) []fault {
	var faults []fault
	for _, at := range steps {
		for _, errno := range []syscall.Errno{unix.EIO, unix.ENOSPC, unix.EMFILE, unix.EACCES} {
			faults = append(faults, fault{at: at, errno: errno})
			if affects(errno, at.kind) {
				faults = append(faults, fault{at: at, errno: errno, lasting: true})
			}
		}
	}
	return faults
}

// lot returns a seeded random number that stays the same while the fault keeps its name.
func (f fault) lot() uint32 { return crc32.ChecksumIEEE(fmt.Append(nil, *seed, f)) }

// selectFaults applies the flags, and puts the faults in a seeded order within each group.
func selectFaults(faults []fault) []fault {
	wanted := regexp.MustCompile(*only)
	faults = slices.DeleteFunc(faults, func(f fault) bool { return !wanted.MatchString(f.String()) })
	slices.SortFunc(faults, func(a, b fault) int { return int(a.lot()) - int(b.lot()) })
	if *sample > 0 && len(faults) > *sample {
		faults = faults[:*sample]
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return strings.Compare(a.group(), b.group()) })
	return faults
}

// group sorts faults so that a long run tries the likeliest first.
func (f fault) group() string {
	switch {
	case f.lasting:
		return "2: lasting errors"
	case affects(f.errno, f.at.kind):
		return "1: passing errors"
	}
	return "3: errors that are unusual for the operation"
}

func TestFileErrorsLoseNothing(t *testing.T) {
	scenarios := []scenario{firstSnapshot, laterSnapshot, compactingSnapshot, hourlySnapshot, forget, pullRemoval, redact}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			testFileErrors(t, s)
		})
	}
}

func testFileErrors(t *testing.T, s scenario) {
	dir := scratchDir(t)
	w := newWorld(t, dir, 0)
	j := s.prepare(w)
	saved, err := saveTemplate(dir)
	must(t, err)

	// One run first, so that the files which a run changes have new inodes in every trial alike.
	w.run(w.here, j.args...)
	must(t, saved.reset())
	steps := recordSteps(t, w.here, j)

	faults := selectFaults(faultsAt(steps))
	var struck, failed, followed int
	passed := map[string]bool{} // the aftermaths of failed runs that have passed their checks
	for i, f := range faults {
		if i > 0 && i%500 == 0 {
			t.Logf("%s: %d of %d faults so far, now in group %s", s.name, i, len(faults), f.group())
		}
		must(t, saved.reset())
		run, err := runWithFault(t, w.here, j, f)
		if run.struck {
			struck++
		}
		if run.status != 0 {
			failed++
		}
		// Most faults stop a run between the same two changes as many others do. Following up a run
		// costs several times as much as making it, so each such aftermath is checked once in each order.
		readFirst := f.lot()%2 == 0
		aftermath := fmt.Sprint(readFirst, run.status, run.changes, listFiles(t, w.here.home))
		if err == nil && (run.status == 0 || !passed[aftermath]) {
			followed++
			err = j.checkAftermath(w.here, run.status == 0, readFirst)
			passed[aftermath] = err == nil
		}
		if err != nil {
			report := fmt.Sprintf("%v: %v; the run with the fault ended with %v", f, err, run.outcome)
			t.Error(strings.ReplaceAll(report, w.here.home, "~"))
		}
	}
	t.Logf("%s: %d operations; %d faults, of which %d struck and %d made the run fail; %d aftermaths checked",
		s.name, len(steps), len(faults), struck, failed, followed)
	// A few steps depend on timing, such as opening the store again when a reader's lease has run out.
	if struck < len(faults)/2 {
		t.Errorf("only %d of %d faults struck, so the runs are not alike enough to be tested", struck, len(faults))
	}
}

// listFiles returns the size of each file in a home. It gives 0 for those that quote the error itself.
func listFiles(t *testing.T, home string) map[string]int64 {
	sizes := map[string]int64{}
	must(t, filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name := stableName(home, path)
		sizes[name] = info.Size()
		if strings.Contains(name, "/scrollback/log/") || strings.Contains(name, "/scrollback/remote/state") {
			sizes[name] = 0
		}
		return nil
	}))
	return sizes
}

// recordSteps lists the operations of an undisturbed run, which must pass the same checks as the others.
func recordSteps(t *testing.T, m machine, j job) []step {
	var steps []step
	counter := newStepCounter(m.home)
	result, err := trace(m.command(t.Context(), programPath(), j.args...), m.home, func(op operation) verdict {
		steps = append(steps, counter.next(op))
		return verdict{}
	})
	must(t, err)
	if result.status != 0 || len(steps) == 0 {
		t.Fatalf("with no fault, the run made %d operations and ended with %v", len(steps), result)
	}
	must(t, j.checkAftermath(m, true, true))
	return steps
}

// A faultyRun is what a run did when a fault lay in wait for it.
type faultyRun struct {
	outcome
	struck  bool              // it came to the step at which the fault strikes
	changes map[operation]int // how often it was allowed each operation that changes a file
}

// changingKinds are the kinds of operation that alter what a later run sees.
var changingKinds = []string{"create", "write", "truncate", "rename", "link", "unlink", "mkdir", "chmod", "utimes"}

// runWithFault runs a job. It is an error if the run hangs, crashes or speaks of damage.
func runWithFault(t *testing.T, m machine, j job, f fault) (faultyRun, error) {
	run := faultyRun{changes: map[operation]int{}}
	counter := newStepCounter(m.home)
	judge := func(op operation) verdict {
		at := counter.next(op)
		if at == f.at || run.struck && f.lasting && affects(f.errno, op.kind) {
			run.struck = true
			return verdict{skip: true, errno: f.errno}
		}
		if slices.Contains(changingKinds, op.kind) {
			run.changes[at.operation]++
		}
		return verdict{}
	}
	result, err := trace(m.command(t.Context(), programPath(), j.args...), m.home, judge)
	run.outcome = result
	if err != nil {
		return run, err
	}
	return run, result.checkOrderly()
}
