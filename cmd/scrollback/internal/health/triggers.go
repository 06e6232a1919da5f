package health

import (
	"fmt"
	"os/exec"
	"strings"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/internal/homepath"
	"scrollback/snapshot"
)

// checkTriggers examines the hooks and the hourly run.
func (c *checker) checkTriggers() {
	client := clients.Default()
	settings, err := setup.ReadSettings(client, c.subject.ClientDir)
	switch {
	case err == nil:
		c.checkHooks(settings)
	case c.wasInstalled(runlog.Hooks):
		c.disableHooks(err)
	default:
		c.Hooks = Trigger{State: Absent, Detail: fmt.Sprintf("none: %v", err)}
	}
	c.Hooks.LastRun = when.ForJSON(c.log.Last(runlog.HookRan(c.subject.Job().ID())))
	if retainer, ok := client.(clients.Retainer); ok && err == nil {
		c.RetentionDays, c.RetentionSetting = retainer.RetentionDays(settings.JSON())
	}
	c.checkSchedule()

	if c.Hooks.State == Absent && c.Schedule.State == Absent {
		c.problemf("Nothing takes snapshots by itself. Run `scrollback install`.")
	} else if !c.Exists {
		c.problemf("%s", missingArchiveProblem(c.Archive))
		c.Missing = true
		c.setPending(snapshot.Result{}, false) // the missing archive may well hold it all
	}
}

func (c *checker) wasInstalled(part runlog.Part) bool {
	return c.log.Has(runlog.Installed(part, c.subject.Job().ID()))
}

func (c *checker) checkHooks(settings *setup.Settings) {
	hooks := settings.Hooks()
	path := homepath.Shorten(settings.Path)
	if len(hooks) == 0 {
		c.Hooks = Trigger{State: Absent, Detail: "not installed"}
		if c.wasInstalled(runlog.Hooks) {
			c.breakHooks("gone from " + path)
		}
		return
	}
	if err := settings.Disabled(); err != nil {
		c.disableHooks(err)
		return
	}
	for _, hook := range hooks {
		if fault := c.faultIn(hook.Job); fault != "" {
			c.breakHooks(fault)
			return
		}
	}
	required, _ := clients.Default().HookEvents()
	if lacking := settings.Lacking(required); len(lacking) > 0 {
		c.breakHooks(strings.Join(lacking, ", ") + " missing from " + path)
		return
	}
	c.Hooks = Trigger{State: Works, Detail: "installed in " + path}
	if settings.StartsAsync() {
		c.Hooks.Detail += " (async, so they cannot warn you)"
	}
	c.checkHooksFire(settings)
}

// breakHooks reports a fault that installing again puts right.
func (c *checker) breakHooks(detail string) {
	c.Hooks = Trigger{State: Broken, Detail: detail}
	c.problemf("The hooks do not work. Run `scrollback install`.")
}

// disableHooks reports a fault in the client's settings.
func (c *checker) disableHooks(cause error) {
	c.Hooks = Trigger{State: Broken, Detail: cause.Error()}
	path := setup.SettingsPath(clients.Default(), c.subject.ClientDir)
	c.problemf("The hooks cannot run. Correct %s.", homepath.Shorten(path))
}

// faultIn says why an installed job would not archive the subject, or returns "".
func (c *checker) faultIn(job setup.Job) string {
	_, err := exec.LookPath(job.Program)
	switch {
	case err != nil:
		return "the program " + homepath.Shorten(job.Program) + " is missing or cannot run"
	case !setup.SameFile(job.Archive, c.Archive):
		return "set up for another archive, " + homepath.Shorten(job.Archive)
	case !setup.SameFile(job.ClientDir, c.subject.ClientDir):
		return "set up for another directory, " + homepath.Shorten(job.ClientDir)
	}
	return ""
}

func (c *checker) checkSchedule() {
	c.Schedule = c.findSchedule()
	if c.Schedule.State == Broken {
		c.problemf("The hourly run does not work. Run `scrollback install`.")
	}
	if c.Schedule.State != Works {
		return
	}
	c.Schedule.LastRun = when.ForJSON(c.log.Last(runlog.ScheduledRun))
	if last, _ := lastSignOfSchedule(c.subject); isOverdue(last) {
		c.Schedule.State = Broken
		c.problemf("%s", stoppedScheduleProblem(last))
	}
}

// findSchedule looks for the hourly run in the system's schedulers.
func (c *checker) findSchedule() Trigger {
	schedulers, err := setup.Schedulers()
	for _, scheduler := range schedulers {
		job, present := setup.Scheduled(scheduler, c.subject.ClientDir)
		if !present {
			continue
		}
		if fault := c.faultIn(job); fault != "" {
			return Trigger{State: Broken, Detail: fault}
		}
		if !scheduler.Running(job) {
			return Trigger{State: Broken, Detail: "switched off in " + scheduler.Name()}
		}
		return Trigger{State: Works, Detail: "in " + scheduler.Name()}
	}
	switch {
	case scheduledByUser(c.subject):
		return Trigger{State: Works, Detail: "by your own scheduler"}
	case !c.wasInstalled(runlog.Schedule):
		return Trigger{State: Absent, Detail: "not installed"}
	case err != nil:
		return Trigger{State: Broken, Detail: err.Error()}
	}
	return Trigger{State: Broken, Detail: "gone from the scheduler"}
}
