package main

import (
	"errors"
	"fmt"

	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
)

type uninstallCmd struct{ installFlags }

func (c *uninstallCmd) Run(a *app) error {
	job := setup.Job{Archive: a.dir, ClaudeDir: a.sources[0].Dir}
	var failures []error
	if !c.NoHooks {
		failures = append(failures, c.removeHooks(a, &job))
	}
	if !c.NoSchedule {
		failures = append(failures, c.removeSchedule(a, &job))
	}
	if !runlog.In(job.Archive).Last(runlog.Snapshot).IsZero() {
		a.say("The archive stays in %s.", a.tilde(job.Archive))
	}
	return errors.Join(failures...)
}

// removeHooks, like removeSchedule, sets job's archive to the one that the entries named.
func (c *uninstallCmd) removeHooks(a *app, job *setup.Job) error {
	settings, err := setup.ReadSettings(job.ClaudeDir)
	if err != nil {
		return fmt.Errorf("no hooks were removed: %w", err)
	}
	hooks := settings.Hooks()
	if len(hooks) == 0 {
		a.say("no hooks to remove in %s", a.tilde(settings.Path))
		return c.forget(*job, partHooks)
	}
	if settings.RemoveHooks(); !c.DryRun {
		if err := settings.Save(); err != nil {
			return fmt.Errorf("no hooks were removed: %w", err)
		}
	}
	job.Archive = hooks[0].Archive
	a.say("%s %s from %s", c.did("removed", "remove"), count(len(hooks), "hook"), a.tilde(settings.Path))
	return c.forget(*job, partHooks)
}

func (c *uninstallCmd) removeSchedule(a *app, job *setup.Job) error {
	schedulers, unusable := setup.Schedulers(a.home)
	removed := false
	for _, scheduler := range schedulers {
		for _, other := range scheduler.Jobs() {
			if other.ClaudeDir != job.ClaudeDir {
				a.notef("another hourly run stays; `scrollback uninstall --claude-dir %s` removes it", quote(other.ClaudeDir))
			}
		}
		old, present := setup.Scheduled(scheduler, job.ClaudeDir)
		if !present {
			continue
		}
		if !c.DryRun {
			if err := scheduler.Remove(old); err != nil {
				return fmt.Errorf("the hourly run was not removed: %w", err)
			}
		}
		job.Archive, removed = old.Archive, true
		a.say("%s the hourly run from %s", c.did("removed", "remove"), schedulerName(scheduler.Name()))
	}
	if !removed && unusable != nil {
		return fmt.Errorf("could not look for the hourly run: %w", unusable)
	} else if !removed {
		a.say("no hourly run to remove")
	}
	return errors.Join(c.forget(*job, partSchedule), c.forget(*job, partManualSchedule))
}

func (c *uninstallCmd) forget(job setup.Job, part string) error {
	if c.DryRun {
		return nil
	}
	return runlog.In(job.Archive).Unmark(installed(part, job))
}
