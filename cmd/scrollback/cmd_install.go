package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
)

// installFlags are those of `install` and `uninstall`.
type installFlags struct {
	DryRun     bool   `help:"Say what would change, and change nothing."`
	NoHooks    bool   `help:"Leave the clients' hooks alone."`
	NoSchedule bool   `help:"Leave the hourly run alone."`
	Client     string `placeholder:"NAME" help:"Only this client's hooks, and not the hourly run."`
}

// did returns past, or "would " and present in a dry run.
func (f installFlags) did(past, present string) string {
	if f.DryRun {
		return "would " + present
	}
	return past
}

type installCmd struct{ installFlags }

func (installCmd) Help() string {
	return "It adds hooks to each client that is on this machine, and an hourly run: a LaunchAgent on macOS, " +
		"and otherwise a line in your crontab, or a systemd user timer where there is no cron. " +
		"The hourly run covers every client, and pushes once there is a remote. " +
		"Run it again after getting another client, moving or upgrading the program, or moving the archive."
}

func (c *installCmd) Run(a *app) error {
	job, err := a.job()
	if err != nil {
		return err
	}
	sites, err := c.sites(a)
	if err != nil {
		return err
	}
	firstSnapshot := &snapshotCmd{DryRun: c.DryRun, brief: true}
	snapshotErr := firstSnapshot.Run(a)
	if _, partial := errors.AsType[exitStatus](snapshotErr); snapshotErr != nil && !partial {
		return snapshotErr
	}
	var failures []error
	for _, site := range sites {
		if c.concerns(a, site) {
			failures = append(failures, c.addHooks(a, site, site.Job(job)))
		}
	}
	if !c.NoSchedule && c.Client == "" {
		failures = append(failures, c.addSchedule(a, job))
	}
	if strings.Contains(job.Program, "/go-build") {
		a.notef("%s is a temporary build: install the program, and run `scrollback install` again", job.Program)
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if !c.DryRun {
		a.say("The archive is %s. `scrollback status` checks on it.", a.tilde(a.dir))
	}
	return snapshotErr
}

// job describes this run's program and directories.
func (a *app) job() (setup.Job, error) {
	job := a.subject().Job()
	program, err := programPath()
	if err != nil {
		return setup.Job{}, err
	}
	job.Program = program
	for _, client := range clients.All() {
		if client.Name() == clients.Default().Name() {
			continue
		}
		for _, variable := range relocatingVariables(client) {
			path, err := a.absolute(os.Getenv(variable))
			if err != nil {
				return setup.Job{}, err
			}
			if pair := variable + "=" + path; !slices.Contains(job.Env, pair) {
				job.Env = append(job.Env, pair)
			}
		}
	}
	return job, nil
}

// programPath returns the absolute path by which this program was started. It
// resolves no symlink, since a package manager's outlives the versioned file behind it.
func programPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil && setup.SameFile(called, program) {
		return filepath.Abs(called)
	}
	return program, nil
}

// formerArchive returns a remark that names the archive of an old job, or "" if that is this run's.
func (a *app) formerArchive(old setup.Job) string {
	if setup.SameFile(old.Archive, a.dir) {
		return ""
	}
	return " (the archive was " + a.tilde(old.Archive) + ")"
}

// markInstalled notes since when `status` may expect a part to work. That
// starts anew only if the part was changed, so that installing again hides no fault.
func (c *installCmd) markInstalled(a *app, part runlog.Part, job setup.Job, changed bool) {
	event := runlog.Installed(part, job.ID())
	if !c.DryRun && (changed || runlog.In(a.dir).Last(event).IsZero()) {
		a.mark(event)
	}
}

func (c *installCmd) addSchedule(a *app, job setup.Job) error {
	schedulers, err := setup.Schedulers()
	if len(schedulers) == 0 {
		a.say("found no launchd, cron or systemd to use; have your scheduler run this every hour:")
		a.say("  %s", job.ScheduledCommand())
		c.markInstalled(a, runlog.ManualSchedule, job, false)
		return err
	}
	scheduler := setup.Choose(schedulers, job.ClientDir)
	old, present := setup.Scheduled(scheduler, job.ClientDir)
	current := present && old.ScheduledCommand() == job.ScheduledCommand() && scheduler.Running(job)
	if !current && !c.DryRun {
		if err := scheduler.Set(job); err != nil {
			return fmt.Errorf("the hourly run was not added: %w", err)
		}
	}
	switch {
	case current:
		a.say("the hourly run is already in %s", scheduler.Name())
	case present:
		a.say("%s the hourly run in %s%s", c.did("updated", "update"), scheduler.Name(), a.formerArchive(old))
	default:
		a.say("%s an hourly run to %s", c.did("added", "add"), scheduler.Name())
	}
	c.markInstalled(a, runlog.Schedule, job, !current)
	return c.removeFromOthers(a, job, schedulers, scheduler)
}

// removeFromOthers takes job out of all schedulers but the chosen one, such as the crontab of a Mac.
func (c *installCmd) removeFromOthers(a *app, job setup.Job, schedulers []setup.Scheduler, chosen setup.Scheduler) error {
	for _, other := range schedulers {
		old, present := setup.Scheduled(other, job.ClientDir)
		if other == chosen || !present {
			continue
		}
		if !c.DryRun {
			if err := other.Remove(old); err != nil {
				return fmt.Errorf("the earlier hourly run is still in %s too: %w", other.Name(), err)
			}
		}
		a.say("%s the earlier one from %s", c.did("removed", "remove"), other.Name())
	}
	return nil
}
