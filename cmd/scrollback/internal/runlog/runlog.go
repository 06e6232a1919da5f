// Package runlog remembers how the runs that nobody watched went.
package runlog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
)

// The failure log is two files of about maxBytes at most.
const (
	maxBytes   = 32 << 10
	maxMessage = 1000
)

// A Log is the log directory of an archive.
type Log struct{ archiveDir string }

// In returns the log of the archive in dir.
func In(dir string) Log { return Log{dir} }

func (l Log) path(name string) string { return filepath.Join(l.archiveDir, "log", name) }

func (l Log) create() error {
	if err := archive.Claim(l.archiveDir); err != nil {
		return err
	}
	return os.MkdirAll(l.path(""), 0o700)
}

// An Event is something of which only the last time matters. That is kept as
// the time of an empty file, which even a full disk usually has room for.
type Event string

// The events that every archive has.
const (
	Snapshot       Event = "last-snapshot"
	FailedSnapshot Event = "last-failed-snapshot"
	ScheduledRun   Event = "last-scheduled-run"
)

// Mark notes that an event happened just now.
func (l Log) Mark(event Event) error {
	if err := l.create(); err != nil {
		return err
	}
	if err := os.WriteFile(l.path(string(event)), nil, 0o600); err != nil {
		return err
	}
	now := time.Now() // the file system's own clock is too coarse to order two events
	return os.Chtimes(l.path(string(event)), now, now)
}

// Unmark forgets an event.
func (l Log) Unmark(event Event) error {
	if err := os.Remove(l.path(string(event))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Last returns when an event last happened, or the zero time.
func (l Log) Last(event Event) time.Time {
	info, err := os.Stat(l.path(string(event)))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// A Failure is a line of the failure log.
type Failure struct {
	Time    time.Time `json:"time"`
	Step    string    `json:"step"` // one word
	Message string    `json:"message"`
}

// FailuresPath names the newer file of the failure log.
func (l Log) FailuresPath() string { return l.path("failures.log") }

// Fail adds a line to the failure log, unless that has just said the same.
func (l Log) Fail(step string, cause error) error {
	if err := l.create(); err != nil {
		return err
	}
	lock := flock.New(l.path("lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	path, message := l.FailuresPath(), term.Line(cause.Error())
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	if past := l.Failures(); len(past) > 0 { // one hook tries several times
		if last := past[len(past)-1]; last.Step == step && last.Message == message && time.Since(last.Time).Abs() < time.Minute {
			return nil
		}
	}
	if info, err := os.Stat(path); err == nil && info.Size() >= maxBytes {
		if err := os.Rename(path, path+".1"); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s %s: %s\n", time.Now().Format(time.RFC3339), step, message)
	return errors.Join(err, file.Close())
}

// Failures lists the readable lines of the failure log, oldest first.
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
