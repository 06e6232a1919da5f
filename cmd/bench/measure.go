package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

// A timing is a command for hyperfine, which starts it without a shell.
type timing struct {
	command string
	prepare string // a shell command, before each run
	runs    int
}

var quote = shellquote.Join

// median returns the command's median time in seconds, with a warm cache.
func (b *bench) median(t timing) float64 {
	args := []string{"hyperfine", "-N", "--output=pipe", "--export-json", b.path("timing.json"), "--runs", strconv.Itoa(t.runs)}
	if t.runs > 3 {
		args = append(args, "--warmup", "1")
	}
	if t.prepare != "" {
		args = append(args, "--prepare", quote("sh", "-c", t.prepare))
	}
	b.sh(quote(append(args, "--ignore-failure", t.command)...))
	var report struct {
		Results []struct {
			Median    float64
			ExitCodes []int `json:"exit_codes"`
		}
	}
	check(json.Unmarshal(must(os.ReadFile(b.path("timing.json"))), &report))
	for _, status := range report.Results[0].ExitCodes {
		if status != 0 && (status != 1 || !strings.Contains(t.command, "grep ") && !strings.HasPrefix(t.command, "rg ")) { // 1 is "no match"
			panic(fmt.Sprintf("%s: exit status %d", t.command, status))
		}
	}
	return report.Results[0].Median
}

// peer is median for another program's command. It is 0 in a run without peers.
func (b *bench) peer(t timing) float64 {
	if b.alone {
		return 0
	}
	return b.median(t)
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

// compare adds a row for ours beside a time already taken.
func (b *bench) compare(work string, ours timing, beside string, theirs, target float64) {
	seconds := b.median(ours)
	b.rows = append(b.rows, row{work, duration(seconds), beside, duration(theirs), seconds / theirs, target, b.peakMemory(ours), seconds})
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
