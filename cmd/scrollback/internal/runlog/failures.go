package runlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/lockfile"
)

// The failure log is two files of about maxBytes at most.
const (
	maxBytes   = 32 << 10
	maxMessage = 1000
)

// The steps that the failure log names.
const (
	StepSnapshot = "snapshot"
	StepRead     = "read"
	StepCheck    = "check"
	StepRepair   = "repair"
	StepPush     = "push"
	StepHook     = "hook"
	StepWait     = "wait"
)

// A Failure is a line of the failure log.
type Failure struct {
	Time    time.Time `json:"time"`
	Step    string    `json:"step"` // one word
	Message string    `json:"message"`
}

// FailuresPath names the newer file of the failure log.
func (l Log) FailuresPath() string { return l.path("failures.log") }

// Fail adds a line to the failure log, unless that has just said the same. It never waits for a lock.
func (l Log) Fail(step string, cause error) error {
	if err := l.create(); err != nil {
		return err
	}
	message := term.Line(cause.Error())
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	if l.justSaid(step, message) {
		return nil
	}
	l.rotate()
	file, err := os.OpenFile(l.FailuresPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// One write in append mode does not mix with another process's.
	_, err = fmt.Fprintf(file, "%s %s: %s\n", time.Now().Format(time.RFC3339), step, message)
	return errors.Join(err, file.Close())
}

// justSaid reports whether the last line is the same failure, as when one hook tries several times.
func (l Log) justSaid(step, message string) bool {
	failures := l.Failures()
	if len(failures) == 0 {
		return false
	}
	last := failures[len(failures)-1]
	return last.Step == step && last.Message == message && time.Since(last.Time).Abs() < time.Minute
}

// rotate makes a full log the older file. If it cannot do so now, a later failure will.
func (l Log) rotate() {
	lock, _ := lockfile.TryLock(l.path("lock"))
	if lock == nil {
		return
	}
	defer lock.Close()
	if info, err := os.Stat(l.FailuresPath()); err == nil && info.Size() >= maxBytes {
		_ = os.Rename(l.FailuresPath(), l.FailuresPath()+".1")
	}
}

// Failures lists the readable lines of the failure log, in the order in which they were written.
func (l Log) Failures() []Failure {
	var failures []Failure
	for _, path := range []string{l.FailuresPath() + ".1", l.FailuresPath()} {
		data, _ := os.ReadFile(path) // there is none until something fails
		for line := range bytes.Lines(data) {
			stamp, rest, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
			step, message, _ := strings.Cut(rest, ": ")
			if at, err := time.Parse(time.RFC3339, stamp); err == nil {
				failures = append(failures, Failure{at, step, message})
			}
		}
	}
	return failures
}
