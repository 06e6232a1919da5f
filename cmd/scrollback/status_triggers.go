package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
)

// A trigger is something that should take snapshots unasked.
type trigger struct {
	State   triggerState `json:"state"`
	Detail  string       `json:"detail"`
	LastRun *time.Time   `json:"last_run,omitempty"`

	overdue bool
}

type triggerState string

const (
	triggerWorks  triggerState = "ok"
	triggerAbsent triggerState = "absent" // and `install` never added it
	triggerBroken triggerState = "broken"
)

// scheduleGrace is how long an hourly run may be missed, since a laptop sleeps through many.
const scheduleGrace = 3 * 24 * time.Hour

func brokenTrigger(format string, args ...any) trigger {
	return trigger{State: triggerBroken, Detail: fmt.Sprintf(format, args...)}
}

func (h *health) checkTriggers(a *app) {
	job := setup.Job{Archive: a.dir, ClaudeDir: a.sources[0].Dir}
	settings, err := setup.ReadSettings(job.ClaudeDir)
	if err == nil {
		h.RetentionDays, h.retentionSet = settings.RetentionDays()
	}
	h.Hooks, h.Schedule = a.checkHooks(job, settings, err), a.checkSchedule(job)
	switch {
	case h.Hooks.State == triggerBroken && (err != nil || settings.Disabled() != nil):
		h.problemf("The hooks cannot run. Mend %s.", a.tilde(setup.SettingsPath(job.ClaudeDir)))
	case h.Hooks.State == triggerBroken:
		h.problemf("The hooks do not work. Run `scrollback install`.")
	}
	switch {
	case h.Schedule.State == triggerBroken:
		h.problemf("The hourly run does not work. Run `scrollback install`.")
	case h.Hooks.State == triggerAbsent && h.Schedule.State == triggerAbsent:
		h.problemf("Nothing takes snapshots by itself. Run `scrollback install`.")
	case h.Hooks.State == triggerAbsent && h.Schedule.overdue:
		h.problemf("There are no hooks, and the hourly run does not come. Start the scheduler, or run `scrollback install`.")
	}
}

func (a *app) checkHooks(job setup.Job, settings *setup.Settings, unreadable error) trigger {
	wanted := !runlog.In(a.dir).Last(installed(partHooks, job)).IsZero()
	if unreadable != nil && wanted {
		return brokenTrigger("%v", unreadable)
	} else if unreadable != nil {
		return trigger{State: triggerAbsent, Detail: fmt.Sprintf("none: %v", unreadable)}
	}
	hooks, missing, path := settings.Hooks(), setup.HookEvents(), a.tilde(settings.Path)
	switch {
	case len(hooks) == 0 && wanted:
		return brokenTrigger("gone from %s", path)
	case len(hooks) == 0:
		return trigger{State: triggerAbsent, Detail: "not installed"}
	case settings.Disabled() != nil:
		return brokenTrigger("%v", settings.Disabled())
	}
	for _, hook := range hooks {
		if fault := a.faultIn(hook.Job); fault != "" {
			return brokenTrigger("%s", fault)
		}
		missing = slices.DeleteFunc(missing, func(event string) bool { return event == hook.Event })
	}
	if len(missing) > 0 {
		return brokenTrigger("%s missing from %s", strings.Join(missing, ", "), path)
	}
	return trigger{State: triggerWorks, Detail: "installed in " + path}
}

// faultIn says why an installed job would not archive this run's sources here, or returns "".
func (a *app) faultIn(job setup.Job) string {
	_, err := exec.LookPath(job.Program)
	switch {
	case err != nil:
		return "the program " + a.tilde(job.Program) + " is missing or cannot run"
	case !sameFile(job.Archive, a.dir):
		return "set up for another archive, " + a.tilde(job.Archive)
	case !sameFile(job.ClaudeDir, a.sources[0].Dir):
		return "set up for another directory, " + a.tilde(job.ClaudeDir)
	}
	return ""
}

func (a *app) checkSchedule(job setup.Job) trigger {
	log := runlog.In(a.dir)
	since, lastRun := log.Last(installed(partSchedule, job)), log.Last(runlog.ScheduledRun)
	working := func(detail string, since time.Time) trigger {
		if lastRun.After(since) {
			since = lastRun
		}
		return trigger{triggerWorks, detail, jsonTime(lastRun), !since.IsZero() && time.Since(since) > scheduleGrace}
	}
	schedulers, err := setup.Schedulers(a.home)
	for _, scheduler := range schedulers {
		entry, present := setup.Scheduled(scheduler, job.ClaudeDir)
		switch {
		case !present:
			continue
		case a.faultIn(entry) != "":
			return brokenTrigger("%s", a.faultIn(entry))
		case !scheduler.Running(entry):
			return brokenTrigger("its %s timer is switched off", scheduler.Name())
		}
		return working("in "+schedulerName(scheduler.Name()), since)
	}
	advised := log.Last(installed(partManualSchedule, job))
	switch {
	case !advised.IsZero() && lastRun.After(advised):
		return working("by your own scheduler", advised)
	case !since.IsZero() && err != nil:
		return brokenTrigger("%v", err)
	case !since.IsZero():
		return brokenTrigger("gone from the scheduler")
	}
	return trigger{State: triggerAbsent, Detail: "not installed"}
}
