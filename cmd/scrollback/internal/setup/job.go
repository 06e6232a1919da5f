// Package setup adds snapshots to a client's hooks and to the system's
// scheduler, finds them there, and takes them out. It touches no other entry.
package setup

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// A Job is a snapshot command that depends on nothing in its environment.
// An installation has one for each client's hooks, and is known by its ClientDir.
type Job struct {
	Program   string
	Archive   string
	ClientDir string   // the config directory of clients.Default
	Env       []string // NAME=value pairs that select the other clients' directories
	Client    string   // the client whose hook runs the job; empty for clients.Default, and for the hourly run
}

// These are the arguments of the two kinds of entry. An entry is this program's
// own only if it has exactly these, and a hook's --client, followed by the two directories.
const (
	hookArguments      = "snapshot --hook"
	scheduledArguments = "snapshot --push --quiet"
)

// ScheduledCommand returns the shell command to run every hour.
func (j Job) ScheduledCommand() string { return j.command(scheduledArguments) }

// hookArgumentsFor returns the arguments of a Job's hook, given its Client.
func hookArgumentsFor(client string) string {
	if client == "" {
		return hookArguments
	}
	return hookArguments + " --client " + client
}

// hookCommand returns the shell command for the job's hooks.
func (j Job) hookCommand() string {
	command := j.command(hookArgumentsFor(j.Client))
	if j.Client == "" {
		return command
	}
	// Some clients expand $NAME in their settings, even between quotes. Each $ here is between single ones.
	return strings.ReplaceAll(command, "$", "$''")
}

// parseHook is the reverse of hookCommand, for a Job with this Client.
func parseHook(command, client string) (Job, bool) {
	job, ours := parseJob(command, hookArgumentsFor(client))
	job.Client = client
	return job, ours
}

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

// BelongsToAnother reports whether the job of a hook is that of another installation, which still works. Only
// clients.Default has a directory for each installation, so any other client's hooks stay with the first.
func (j Job) BelongsToAnother(installation Job) bool {
	if j.Client == "" || SameFile(j.ClientDir, installation.ClientDir) {
		return false
	}
	_, err := exec.LookPath(j.Program)
	return err == nil
}

// ID returns a short name that tells the job from those of other installations and clients.
func (j Job) ID() string {
	if j.Client == "" {
		return fmt.Sprintf("%08x", j.hash())
	}
	return fmt.Sprintf("%08x-%s", j.hash(), j.Client)
}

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
