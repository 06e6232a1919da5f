package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"scrollback/internal/osutil"
)

// launchAgents is the Scheduler of macOS, which keeps a property list for each job in ~/Library/LaunchAgents.
// Unlike cron there, an agent has the keychain and the ssh agent, and makes up for a run that was missed in sleep.
type launchAgents struct {
	dir  string
	jobs []Job
}

// readLaunchAgents finds the jobs in the user's property lists, without asking launchd.
func readLaunchAgents() *launchAgents {
	home, _ := os.UserHomeDir() // without one there is no login session either
	l := &launchAgents{dir: filepath.Join(home, "Library", "LaunchAgents")}
	names, _ := fs.Glob(os.DirFS(l.dir), labelPrefix+"*.plist") // the pattern is well formed
	for _, name := range names {
		plist, _ := os.ReadFile(filepath.Join(l.dir, name)) // one that cannot be read does not run either
		if job, ours := parsePlist(plist); ours && name == label(job)+".plist" {
			l.jobs = append(l.jobs, job)
		}
	}
	return l
}

const labelPrefix = "local.scrollback."

// label returns launchd's name for a job.
func label(job Job) string { return labelPrefix + job.ID() }

// loginDomain returns launchd's name for the user's desktop session.
func loginDomain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

// serviceTarget returns the name by which launchctl finds a job.
func serviceTarget(job Job) string { return loginDomain() + "/" + label(job) }

func launchctl(args ...string) error {
	_, err := runTool("", append([]string{"launchctl"}, args...)...)
	return err
}

// available reports whether the system has launchd, and the user a desktop session
// for agents to run in. On a Mac that is only ever reached by ssh, there is none.
func (*launchAgents) available() bool {
	if _, missing := exec.LookPath("launchctl"); missing != nil {
		return false
	}
	failure, failed := errors.AsType[*toolError](launchctl("print-disabled", loginDomain()))
	return !failed || !strings.Contains(strings.ToLower(failure.said), "domain")
}

func (l *launchAgents) path(job Job) string { return filepath.Join(l.dir, label(job)+".plist") }

func (*launchAgents) Name() string { return "your LaunchAgents" }

func (l *launchAgents) Jobs() []Job { return l.jobs }

func (*launchAgents) Running(job Job) bool { return launchctl("print", serviceTarget(job)) == nil }

// Set implements Scheduler. If launchd refuses a new agent, its file is removed, so that it does not start at the next login.
func (l *launchAgents) Set(job Job) error {
	plist, err := formatPlist(job)
	if err != nil {
		return err
	}
	if err := replaceFile(l.path(job), plist); err != nil {
		return err
	}
	err = l.load(job)
	if _, wasPresent := Scheduled(l, job.ClientDir); err != nil && !wasPresent {
		return errors.Join(err, os.Remove(l.path(job)))
	}
	return err
}

// load has launchd read the job's file, in place of any earlier version.
func (l *launchAgents) load(job Job) error {
	wasLoaded := launchctl("bootout", serviceTarget(job)) == nil
	// A job that was once disabled stays so, whatever becomes of its file.
	if err := launchctl("enable", serviceTarget(job)); err != nil {
		return err
	}
	// If the earlier version was in the middle of a run, launchd refuses the new one until that has ended.
	const tries = 10
	for try := 1; ; try++ {
		err := launchctl("bootstrap", loginDomain(), l.path(job))
		if err == nil || !wasLoaded || try == tries {
			return err
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// Remove implements Scheduler. It succeeds even where launchd does not answer,
// as over ssh: an agent without its file is not loaded at the next login.
func (l *launchAgents) Remove(job Job) error {
	_ = launchctl("bootout", serviceTarget(job))
	return osutil.UnlessMissing(os.Remove(l.path(job)))
}
