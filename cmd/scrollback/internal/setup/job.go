// Package setup adds snapshots to a client's hooks and to the system's
// scheduler, finds them there, and takes them out. It touches no other entry.
package setup

import (
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// A Job is a snapshot command that depends on nothing in its environment.
// There is at most one for each ClientDir.
type Job struct {
	Program   string
	Archive   string
	ClientDir string   // the config directory of the client that has the hooks
	Env       []string // NAME=value pairs that select the other clients' directories
}

// An entry is this program's own if it has exactly these arguments, and then the two directories.
const (
	hookArguments      = "snapshot --hook"
	scheduledArguments = "snapshot --push --quiet"
)

// ScheduledCommand returns the shell command to run every hour.
func (j Job) ScheduledCommand() string { return j.command(scheduledArguments) }

func (j Job) command(arguments string) string {
	var words []string
	for _, pair := range j.Env {
		name, value, _ := strings.Cut(pair, "=")
		words = append(words, name+"="+quote(value))
	}
	return strings.Join(append(words, quote(j.Program), arguments, "--archive", quote(j.Archive), "--claude-dir", quote(j.ClientDir)), " ")
}

// parseJob is the reverse of command.
func parseJob(command, arguments string) (Job, bool) {
	words, err := shellquote.Split(command)
	program := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "/") || !strings.Contains(word, "=") })
	n := len(words)
	if err != nil || program < 0 || n < program+5 || strings.Join(words[program+1:n-4], " ") != arguments ||
		words[n-4] != "--archive" || words[n-2] != "--claude-dir" {
		return Job{}, false
	}
	return Job{Program: words[program], Archive: words[n-3], ClientDir: words[n-1], Env: words[:program]}, true
}

// ID returns a short name that tells the job from those of other client directories.
func (j Job) ID() string { return fmt.Sprintf("%08x", j.hash()) }

func (j Job) hash() uint32 { return crc32.ChecksumIEEE([]byte(j.ClientDir)) }

// quote makes text one word for the shell, whether or not a cron reads it
// first. Crons differ on `\%` and `\\`, so a % stands outside the quotes, where
// its backslash may stay or go, and a quote follows every other backslash.
func quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.NewReplacer(`'`, `'"'"'`, `%`, `'\%'`, `\`, `\''`).Replace(text) + "'"
}

// SameFile reports whether two paths are equal, or lead to the same file.
func SameFile(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
