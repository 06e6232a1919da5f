package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A Scheduler runs jobs every hour.
type Scheduler interface {
	// Name is how a message refers to it, such as "your crontab".
	Name() string
	// Jobs lists this program's entries, as they were when Schedulers found it.
	Jobs() []Job
	// Running reports whether the entry for job is switched on.
	Running(job Job) bool
	// Set adds job, or replaces the one for its client directory.
	Set(job Job) error
	// Remove removes the entry for job's client directory.
	Remove(job Job) error
}

// Schedulers returns those that this system has, best first. The error says
// why one that it has cannot be used; the others are returned all the same.
func Schedulers() (found []Scheduler, err error) {
	if agents := readLaunchAgents(); len(agents.jobs) > 0 || agents.available() {
		found = append(found, agents)
	}
	if _, missing := exec.LookPath("crontab"); missing == nil {
		var table *crontab
		table, err = readCrontab()
		if err == nil {
			found = append(found, table)
		}
	}
	timers := readTimers()
	// Asking whether systemd answers starts a process, so that is done only where there is no cron.
	if len(timers.jobs) > 0 || (len(found) == 0 && timers.available()) {
		found = append(found, timers)
	}
	return found, err
}

// Choose returns the one of schedulers, which are as Schedulers gave them, that should run the job for a client
// directory. That is launchd if it is there, and otherwise the one that has the job already, or else the best.
func Choose(schedulers []Scheduler, clientDir string) Scheduler {
	for _, scheduler := range schedulers {
		_, isLaunchd := scheduler.(*launchAgents)
		if _, present := Scheduled(scheduler, clientDir); present || isLaunchd {
			return scheduler
		}
	}
	return schedulers[0]
}

// Scheduled returns a scheduler's entry for a client directory.
func Scheduled(s Scheduler, clientDir string) (Job, bool) {
	jobs := s.Jobs()
	if i := slices.IndexFunc(jobs, func(j Job) bool { return j.ClientDir == clientDir }); i >= 0 {
		return jobs[i], true
	}
	return Job{}, false
}

// minute returns the minute of the hour at which to run. It differs between
// jobs, so that everyone's pushes do not reach a host at once.
func (j Job) minute() uint32 { return j.hash() % 60 }

// A toolError is the failure of crontab, launchctl or systemctl.
type toolError struct {
	command string
	said    string // on standard error
	err     error
}

func (e *toolError) Error() string {
	return fmt.Sprintf("%s: %s", e.command, cmp.Or(e.said, e.err.Error()))
}

// runTool runs a scheduler's command in the C locale, for a minute at most, and returns its output.
func runTool(input string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &said
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return string(output), &toolError{
			command: strings.Join(command, " "),
			said:    strings.TrimSpace(said.String()),
			err:     cmp.Or(ctx.Err(), err),
		}
	}
	return string(output), nil
}
