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
	"scrollback/cmd/scrollback/internal/term"
)

type installFlags struct {
	DryRun     bool `help:"Say what would change, and change nothing."`
	NoHooks    bool `help:"Leave Claude Code's settings.json alone."`
	NoSchedule bool `help:"Leave the crontab and systemd alone."`
}

// did words a change that a dry run does not make.
func (f installFlags) did(past, present string) string {
	if f.DryRun {
		return "would " + present
	}
	return past
}

// The parts of an installation, which the log remembers so that `status` can
// tell one that has gone missing from one that was never wanted.
const (
	partHooks          = "hooks"
	partSchedule       = "schedule"
	partManualSchedule = "manual-schedule"
)

func installed(part string, job setup.Job) runlog.Event {
	return runlog.Event("installed-" + part + "-" + job.ID())
}

type installCmd struct{ installFlags }

func (installCmd) Help() string {
	return `It adds five hooks to Claude Code's settings.json, and an hourly run to your crontab, or a systemd user timer where there is no cron. The hourly run covers every client, and pushes once there is a remote. Run it again after moving the program or the archive.`
}

func (c *installCmd) Run(a *app) error {
	job, err := a.job()
	if err != nil {
		return err
	}
	first := (&snapshotCmd{DryRun: c.DryRun, brief: true}).Run(a)
	if _, partial := errors.AsType[exitStatus](first); first != nil && !partial {
		return first
	}
	var failures []error
	if !c.NoHooks {
		failures = append(failures, c.addHooks(a, job))
	}
	if !c.NoSchedule {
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
	return first
}

// say prints a line that may hold paths.
func (a *app) say(format string, args ...any) {
	a.out.Printf("%s\n", term.Line(fmt.Sprintf(format, args...)))
}

// job describes this run's program and directories.
func (a *app) job() (setup.Job, error) {
	program, err := os.Executable()
	if err != nil {
		return setup.Job{}, err
	}
	// A package manager's symlink outlives the versioned file behind it.
	if called, err := exec.LookPath(os.Args[0]); err == nil && sameFile(called, program) {
		if program, err = filepath.Abs(called); err != nil {
			return setup.Job{}, err
		}
	}
	job := setup.Job{Program: program, Archive: a.dir, ClaudeDir: a.sources[0].Dir}
	for i, client := range clients.All() {
		_, selectors := client.Resume("", a.sources[i].Dir)
		for _, pair := range selectors {
			if name, _, _ := strings.Cut(pair, "="); i > 0 && os.Getenv(name) != "" {
				job.Env = append(job.Env, pair)
			}
		}
	}
	return job, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (c *installCmd) addHooks(a *app, job setup.Job) error {
	leftAlone := func(err error) error {
		return fmt.Errorf("no hooks were added: %w\nThe file is unchanged. Mend it, and run `scrollback install` again.", err) //nolint:staticcheck,revive // it is the whole message
	}
	settings, err := setup.ReadSettings(job.ClaudeDir)
	if err != nil {
		return leftAlone(err)
	}
	before := settings.Hooks()
	added, updated, err := settings.SetHooks(job)
	if err == nil && !c.DryRun && len(added)+len(updated) > 0 {
		err = settings.Save()
	}
	if err != nil {
		return leftAlone(err)
	}
	path := a.tilde(settings.Path)
	if len(added) > 0 {
		a.say("%s %s to %s:", c.did("added", "add"), count(len(added), "hook"), path)
		a.say("  %s", strings.Join(added, ", "))
	}
	if len(updated) > 0 {
		a.say("%s %s in %s%s", c.did("updated", "update"), count(len(updated), "hook"), path, a.formerArchive(before[0].Job))
	}
	if len(added)+len(updated) == 0 {
		a.say("the hooks are already in %s", path)
	}
	c.remember(a, installed(partHooks, job))
	return settings.Disabled()
}

func (a *app) formerArchive(old setup.Job) string {
	if sameFile(old.Archive, a.dir) {
		return ""
	}
	return " (the archive was " + a.tilde(old.Archive) + ")"
}

func (c *installCmd) remember(a *app, event runlog.Event) {
	if !c.DryRun && runlog.In(a.dir).Last(event).IsZero() {
		a.mark(event)
	}
}

func (c *installCmd) addSchedule(a *app, job setup.Job) error {
	schedulers, err := setup.Schedulers(a.home)
	if len(schedulers) == 0 {
		a.say("found neither cron nor systemd to use; have your scheduler run this every hour:")
		a.say("  %s", job.ScheduledCommand())
		c.remember(a, installed(partManualSchedule, job))
		return err
	}
	scheduler := schedulers[max(0, slices.IndexFunc(schedulers, func(s setup.Scheduler) bool {
		_, present := setup.Scheduled(s, job.ClaudeDir)
		return present
	}))]
	old, present := setup.Scheduled(scheduler, job.ClaudeDir)
	current := present && old.ScheduledCommand() == job.ScheduledCommand() && scheduler.Running(job)
	if !current && !c.DryRun {
		if err := scheduler.Set(job); err != nil {
			return fmt.Errorf("the hourly run was not added: %w", err)
		}
	}
	switch {
	case current:
		a.say("the hourly run is already in %s", schedulerName(scheduler.Name()))
	case present:
		a.say("%s the hourly run in %s%s", c.did("updated", "update"), schedulerName(scheduler.Name()), a.formerArchive(old))
	default:
		a.say("%s an hourly run to %s", c.did("added", "add"), schedulerName(scheduler.Name()))
	}
	c.remember(a, installed(partSchedule, job))
	return nil
}

func schedulerName(name string) string {
	if name == "systemd" {
		return "your systemd timers"
	}
	return "your " + name
}
