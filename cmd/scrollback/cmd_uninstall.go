package main

import (
	"errors"
	"fmt"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
)

type uninstallCmd struct{ installFlags }

func (c *uninstallCmd) Run(a *app) error {
	job := a.subject().Job()
	var failures []error
	if !c.NoHooks {
		failures = append(failures, c.removeHooks(a, &job))
	}
	if !c.NoSchedule {
		failures = append(failures, c.removeSchedule(a, &job))
	}
	if runlog.In(job.Archive).Has(runlog.Snapshot) {
		a.say("The archive stays in %s.", a.tilde(job.Archive))
	}
	return errors.Join(failures...)
}

// removeHooks takes this program's hooks out of the client's settings. It sets
// job's archive to the one that they named, which need not be this run's.
func (c *uninstallCmd) removeHooks(a *app, job *setup.Job) error {
	settings, err := setup.ReadSettings(clients.Default(), job.ClientDir)
	if err != nil {
		return fmt.Errorf("no hooks were removed: %w", err)
	}
	hooks := settings.Hooks()
	if len(hooks) == 0 {
		a.say("no hooks to remove in %s", a.tilde(settings.Path))
		return c.unmark(*job, runlog.Hooks)
	}
	settings.RemoveHooks()
	if !c.DryRun {
		if err := settings.Save(); err != nil {
			return fmt.Errorf("no hooks were removed: %w", err)
		}
	}
	job.Archive = hooks[0].Archive
	a.say("%s %s from %s", c.did("removed", "remove"), count(len(hooks), "hook"), a.tilde(settings.Path))
	return c.unmark(*job, runlog.Hooks)
}

// removeSchedule takes job's hourly run out of every scheduler. It sets job's archive to the one that it named.
func (c *uninstallCmd) removeSchedule(a *app, job *setup.Job) error {
	schedulers, unusable := setup.Schedulers()
	removed := false
	for _, scheduler := range schedulers {
		for _, other := range scheduler.Jobs() {
			if other.ClientDir != job.ClientDir {
				a.notef("another hourly run stays; `scrollback uninstall --claude-dir %s` removes it",
					quote(other.ClientDir))
			}
		}
		old, present := setup.Scheduled(scheduler, job.ClientDir)
		if !present {
			continue
		}
		if !c.DryRun {
			if err := scheduler.Remove(old); err != nil {
				return fmt.Errorf("the hourly run was not removed: %w", err)
			}
		}
		job.Archive = old.Archive
		removed = true
		a.say("%s the hourly run from %s", c.did("removed", "remove"), scheduler.Name())
	}
	if !removed && unusable != nil {
		return fmt.Errorf("could not look for the hourly run: %w", unusable)
	}
	if !removed {
		a.say("no hourly run to remove")
	}
	return errors.Join(c.unmark(*job, runlog.Schedule), c.unmark(*job, runlog.ManualSchedule))
}

// unmark tells `status` that a part is no longer wanted.
func (c *uninstallCmd) unmark(job setup.Job, part runlog.Part) error {
	if c.DryRun {
		return nil
	}
	return runlog.In(job.Archive).Unmark(runlog.Installed(part, job.ID()))
}
