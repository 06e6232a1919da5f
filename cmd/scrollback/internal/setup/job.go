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

// These are the arguments of the two kinds of entry. An entry is this program's
// own only if it has exactly these, followed by the two directories.
const (
	hookArguments      = "snapshot --hook"
	scheduledArguments = "snapshot --push --quiet"
)

// ScheduledCommand returns the shell command to run every hour.
func (j Job) ScheduledCommand() string { return j.command(scheduledArguments) }

// command returns the shell command that runs the program with arguments, in the job's directories.
func (j Job) command(arguments string) string {
	var words []string
	for _, pair := range j.Env {
		name, value, _ := strings.Cut(pair, "=")
		words = append(words, name+"="+quote(value))
	}
	words = append(words, quote(j.Program), arguments, "--archive", quote(j.Archive), "--claude-dir", quote(j.ClientDir))
	return strings.Join(words, " ")
}

// parseJob is the reverse of command. It reports false for a command that is not this program's.
func parseJob(command, arguments string) (Job, bool) {
	words, err := shellquote.Split(command)
	if err != nil {
		return Job{}, false
	}
	// The words are: NAME=value... PROGRAM ARGUMENT... --archive DIR --claude-dir DIR
	isProgram := func(word string) bool { return strings.HasPrefix(word, "/") || !strings.Contains(word, "=") }
	program := slices.IndexFunc(words, isProgram)
	flags := len(words) - 4
	if program < 0 || flags <= program || strings.Join(words[program+1:flags], " ") != arguments {
		return Job{}, false
	}
	if words[flags] != "--archive" || words[flags+2] != "--claude-dir" {
		return Job{}, false
	}
	return Job{Program: words[program], Archive: words[flags+1], ClientDir: words[flags+3], Env: words[:program]}, true
}

// ID returns a short name that tells the job from those of other client directories.
func (j Job) ID() string { return fmt.Sprintf("%08x", j.hash()) }

func (j Job) hash() uint32 { return crc32.ChecksumIEEE([]byte(j.ClientDir)) }

// quote makes text one word for the shell, whether or not cron reads it first.
//
// Some crons remove the backslash from `\%` and `\\`, and some do not. So a %
// is written outside the quotes, where the shell reads `\%` and `%` alike, and
// every other backslash is followed by a quote, so that `\\` never occurs.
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
