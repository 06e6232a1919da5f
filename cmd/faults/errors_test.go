//go:build faults && linux

package faults

import (
	"flag"
	"fmt"
	"hash/crc32"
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
	operation     // with a path relative to the home, and "*" for its random parts
	nth       int // 1 for the first operation of this kind on this path
}

// randomPart matches the ids and temporary names in a path. It spares the six digits of the store's files.
var randomPart = regexp.MustCompile(`[0-9a-f]{7,}|[0-9A-Z]{16,}`)

// A stepCounter numbers the operations of one run.
type stepCounter struct {
	home string
	seen map[operation]int
}

func newStepCounter(home string) stepCounter {
	return stepCounter{home: home, seen: map[operation]int{}}
}

func (c stepCounter) next(op operation) step {
	op.path = "~" + randomPart.ReplaceAllString(strings.TrimPrefix(op.path, c.home), "*")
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

// selectFaults applies the flags, and puts the faults in a seeded order.
func selectFaults(faults []fault) []fault {
	wanted := regexp.MustCompile(*only)
	faults = slices.DeleteFunc(faults, func(f fault) bool { return !wanted.MatchString(f.String()) })
	slices.SortFunc(faults, func(a, b fault) int { return int(a.lot()) - int(b.lot()) })
	if *sample > 0 && len(faults) > *sample {
		return faults[:*sample]
	}
	return faults
}

func TestFileErrorsLoseNothing(t *testing.T) {
	scenarios := []scenario{firstSnapshot, laterSnapshot, compactingSnapshot, hourlySnapshot, forget, pull, pullRemoval}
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
	var struck, stopped int
	for _, f := range faults {
		must(t, saved.reset())
		result, reached, err := runWithFault(t, w.here, j, f)
		if err == nil {
			err = result.checkOrderly()
		}
		if err == nil {
			err = j.checkAftermath(w.here, result.status == 0, f.lot()%2 == 0)
		}
		if err != nil {
			report := fmt.Sprintf("%v: %v; the run with the fault ended with %v", f, err, result)
			t.Error(strings.ReplaceAll(report, w.here.home, "~"))
		}
		if reached {
			struck++
		}
		if result.status != 0 {
			stopped++
		}
	}
	t.Logf("%d operations; %d faults tried, of which %d struck and %d made the run report a failure",
		len(steps), len(faults), struck, stopped)
	// A few steps depend on timing, such as opening the store again when a reader's lease has run out.
	if struck < len(faults)/2 {
		t.Errorf("only %d of %d faults struck, so the runs are not alike enough to be tested", struck, len(faults))
	}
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

// runWithFault runs a job, and reports whether it came to the step at which the fault strikes.
func runWithFault(t *testing.T, m machine, j job, f fault) (result outcome, reached bool, err error) {
	counter := newStepCounter(m.home)
	result, err = trace(m.command(t.Context(), programPath(), j.args...), m.home, func(op operation) verdict {
		if reached {
			return verdict{skip: f.lasting && affects(f.errno, op.kind), errno: f.errno}
		}
		reached = counter.next(op) == f.at
		return verdict{skip: reached, errno: f.errno}
	})
	return result, reached, err
}
