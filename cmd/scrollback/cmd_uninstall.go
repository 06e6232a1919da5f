package main

import (
	"errors"
	"fmt"
	"os"

	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
)

type uninstallCmd struct{ installFlags }

func (c *uninstallCmd) Run(a *app) error {
	sites, err := c.sites(a)
	if err != nil {
		return err
	}
	job := a.subject().Job()
	var failures []error
	for _, site := range sites {
		failures = append(failures, c.removeHooks(a, site, &job))
	}
	if !c.NoSchedule && c.Client == "" {
		failures = append(failures, c.removeSchedule(a, &job))
	}
	if runlog.In(job.Archive).Has(runlog.Snapshot) {
		a.say("The archive stays in %s.", a.tilde(job.Archive))
	}
	return errors.Join(failures...)
}

// removeHooks takes this program's hooks away from one client. It sets the installation's
// archive to the one that they named, which need not be this run's.
func (c *uninstallCmd) removeHooks(a *app, site setup.Site, installation *setup.Job) error {
	file, err := site.Read()
	wasInstalled := a.subject().Log().Has(runlog.Installed(runlog.Hooks, site.Job(*installation).ID()))
	if err != nil && !site.IsDefault() && !wasInstalled {
		a.notef("did not look for hooks of %s: %v", site.Client.Title(), err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("no hooks were removed from %s: %w", site.Client.Title(), err)
	}
	hooks := file.Hooks()
	if len(hooks) == 0 {
		if c.concerns(a, site) {
			a.say("no hooks to remove in %s", a.tilde(site.Path))
		}
		return c.unmark(site.Job(*installation), runlog.Hooks)
	}
	job := hooks[0].Job
	if job.BelongsToAnother(*installation) && c.Client == "" {
		a.notef("the hooks in %s stay; `scrollback uninstall --client %s` removes them", a.tilde(site.Path), job.Client)
		return nil
	}
	file.RemoveHooks()
	if !c.DryRun {
		if err := saveOrDelete(site, file, job); err != nil {
			return fmt.Errorf("no hooks were removed from %s: %w", site.Client.Title(), err)
		}
	}
	installation.Archive = job.Archive
	a.say("%s %s", c.did("removed", "remove"), a.hooksAt(site, len(hooks), "from"))
	return errors.Join(
		c.unmark(site.Job(*installation), runlog.Hooks), c.unmark(job, runlog.Hooks), c.unmark(job, runlog.SettingsFile))
}

// saveOrDelete saves a file from which job's hooks have gone. It deletes settings that were created only for those.
func saveOrDelete(site setup.Site, file setup.HookFile, job setup.Job) error {
	wasCreated := runlog.In(job.Archive).Has(runlog.Installed(runlog.SettingsFile, job.ID()))
	if settings, ok := file.(*setup.Settings); ok && wasCreated && settings.IsEmpty() {
		return os.Remove(site.Path)
	}
	return file.Save()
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
