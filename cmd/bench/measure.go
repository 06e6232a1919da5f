package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A task is a command to measure.
type task struct {
	command      string // it is started without a shell
	prepare      string // a shell command that comes before each run, and is not timed
	mayExitOne   bool   // status 1 is an answer, such as "no match", and not a failure
	mayExitThree bool   // nor is status 3, which says that something was found
}

// A peer is another program's way of doing the same work.
type peer struct {
	name string
	task task
}

// earlierBuild is what the table calls the build that -before names.
const earlierBuild = "the build before"

// A timer runs something once, and returns how many seconds it took.
type timer func() float64

// compare adds a row with the time of a task, and its peak of memory.
func (b *bench) compare(work string, runs int, ours task, theirs peer) {
	r := b.timeBeside(runs, ours, theirs)
	r.work = work
	r.memory = b.memoryOf(ours)
	b.rows = append(b.rows, r)
}

// timeBeside times a task beside the earlier build, or else the peer, or else nothing.
func (b *bench) timeBeside(runs int, ours task, theirs peer) row {
	var r row
	switch {
	case b.earlier != nil:
		r.beside = earlierBuild
		r.ours, r.theirs = medians(runs, b.current.timer(ours), b.earlier.timer(ours))
	case b.withPeers:
		r.beside = theirs.name
		r.ours, r.theirs = medians(runs, b.current.timer(ours), b.current.timer(theirs.task))
	default:
		r.ours, _ = medians(runs, b.current.timer(ours), func() float64 { return 0 })
	}
	return r
}

// memoryOf runs a task once more for its peak of memory. A comparison of two builds saves that time, and gets 0.
func (b *bench) memoryOf(t task) int64 {
	if b.earlier != nil {
		return 0
	}
	return b.current.peakMemory(t)
}

// slowRuns is how often to run a task that takes many seconds. It is even, so that each side goes first as often.
const slowRuns = 8

// medians returns the median times of two timers. They take turns, and take turns
// to go first, because a machine's speed drifts. Many runs get one more to warm up.
func medians(runs int, ours, theirs timer) (ourMedian, theirMedian float64) {
	if runs > 3 {
		ours()
		theirs()
	}
	var ourTimes, theirTimes []float64
	for run := range runs {
		if run%2 == 0 {
			ourTimes = append(ourTimes, ours())
			theirTimes = append(theirTimes, theirs())
		} else {
			theirTimes = append(theirTimes, theirs())
			ourTimes = append(ourTimes, ours())
		}
	}
	return median(ourTimes), median(theirTimes)
}

func median(times []float64) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile90 returns the time that nine tenths of the times do not exceed.
func percentile90(times []float64) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return sorted[(len(sorted)*9-1)/10]
}

// timer returns a timer that has hyperfine run a task in the workspace.
func (w *workspace) timer(t task) timer {
	const runsPerCopy = 10
	runs := 0
	return func() float64 {
		runs++
		if runs%runsPerCopy == 0 {
			w.copyProgram()
		}
		w.prepareFor(t)
		reportPath := w.path("timing.json")
		w.shell(quote("hyperfine", "--shell=none", "--output=pipe", "--runs=1", "--ignore-failure",
			"--export-json", reportPath, t.command))
		var report struct {
			Results []struct {
				Median    float64 `json:"median"`
				ExitCodes []int   `json:"exit_codes"`
			} `json:"results"`
		}
		check(json.Unmarshal(must(os.ReadFile(reportPath)), &report))
		t.checkStatus(report.Results[0].ExitCodes[0])
		return report.Results[0].Median
	}
}

func (w *workspace) prepareFor(t task) {
	if t.prepare != "" {
		w.shell(t.prepare)
	}
}

// checkStatus ends the run if the task failed.
func (t task) checkStatus(status int) {
	if status == 0 || status == 1 && t.mayExitOne || status == 3 && t.mayExitThree {
		return
	}
	panic(fmt.Sprintf("%s: exit status %d", t.command, status))
}

// peakMemory runs a task, samples its anonymous memory every millisecond, and returns the most in bytes.
func (w *workspace) peakMemory(t task) int64 {
	w.prepareFor(t)
	cmd := w.command("exec " + t.command + " >/dev/null")
	check(cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // checkStatus judges the result
		close(ended)
	}()
	var peak int64
	for {
		peak = max(peak, anonymousMemory(cmd.Process.Pid))
		select {
		case <-ended:
			t.checkStatus(cmd.ProcessState.ExitCode())
			return peak
		case <-time.After(time.Millisecond):
		}
	}
}

// anonymousMemory returns a process's RssAnon in bytes, or 0 if it has ended or there is no /proc.
func anonymousMemory(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, field, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes int64
	_, _ = fmt.Sscan(field, &kibibytes)
	return kibibytes << 10
}
