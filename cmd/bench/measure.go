package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

// A timing is a command for hyperfine, which starts it without a shell.
type timing struct {
	command string
	prepare string // a shell command, before each run
}

var quote = shellquote.Join

// medians returns the median times of two commands in seconds, with a warm cache.
// They take turns, since a machine's speed drifts. Without peers, the second is 0.
func (b *bench) medians(runs int, ours, theirs timing) (float64, float64) {
	commands := []timing{ours, theirs}
	if b.alone {
		commands = commands[:1]
	}
	if runs > 3 {
		runs++ // the first only warms up
	}
	var times [2][]float64
	for run := range runs {
		for i, t := range commands {
			if seconds := b.once(t); run > 0 || runs <= 3 {
				times[i] = append(times[i], seconds)
			}
		}
	}
	return median(times[0]), median(times[1])
}

// median sorts times. It returns 0 for none.
func median(times []float64) float64 {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

func (b *bench) once(t timing) (seconds float64) {
	if t.prepare != "" {
		b.sh(t.prepare)
	}
	b.sh(quote("hyperfine", "-N", "--output=pipe", "--export-json", b.path("timing.json"), "--runs", "1", "--ignore-failure", t.command))
	var report struct {
		Results []struct {
			Median    float64
			ExitCodes []int `json:"exit_codes"`
		}
	}
	check(json.Unmarshal(must(os.ReadFile(b.path("timing.json"))), &report))
	status := report.Results[0].ExitCodes[0]
	if status != 0 && (status != 1 || !strings.Contains(t.command, "grep ") && !strings.HasPrefix(t.command, "rg ")) { // 1 is "no match"
		panic(fmt.Sprintf("%s: exit status %d", t.command, status))
	}
	return report.Results[0].Median
}

// peakMemory runs the command once more and samples its anonymous memory. It returns 0 without /proc.
func (b *bench) peakMemory(t timing) (peak int64) {
	if t.prepare != "" {
		b.sh(t.prepare)
	}
	cmd := b.command("exec " + t.command + " >/dev/null")
	check(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, field, _ := strings.Cut(string(status), "RssAnon:")
		var kib int64
		if _, err := fmt.Sscan(field, &kib); err == nil {
			peak = max(peak, kib<<10)
		}
		select {
		case err := <-done:
			if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(t.command, "grep ") && !strings.HasSuffix(t.command, "status") {
				check(err)
			}
			return peak
		case <-time.After(time.Millisecond):
		}
	}
}

// compare adds a row for ours beside theirs.
func (b *bench) compare(work string, ours timing, beside string, theirs timing, runs int, target float64) {
	seconds, theirSeconds := b.medians(runs, ours, theirs)
	b.rows = append(b.rows, row{work, duration(seconds), beside, duration(theirSeconds), seconds / theirSeconds, target, b.peakMemory(ours), seconds})
}

func duration(seconds float64) string {
	switch {
	case seconds < 0.1:
		return fmt.Sprintf("%.1f ms", seconds*1000)
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	}
	return fmt.Sprintf("%.2f s", seconds)
}
