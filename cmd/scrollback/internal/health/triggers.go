package health

import (
	"os/exec"

	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/internal/homepath"
	"scrollback/snapshot"
)

// checkTriggers examines the hooks and the hourly run.
func (c *checker) checkTriggers() {
	c.checkHooks()
	c.checkSchedule()

	if !c.hasHooksThatAre(Works, Untrusted, Broken) && c.Schedule.State == Absent {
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

// faultIn says why an installed job would not archive the subject, or returns "".
func (c *checker) faultIn(job setup.Job) string {
	_, err := exec.LookPath(job.Program)
	switch {
	case err != nil:
		return "the program " + homepath.Shorten(job.Program) + " is missing or cannot run"
	case !setup.SameFile(job.Archive, c.Archive):
		return "set up for another archive, " + homepath.Shorten(job.Archive)
	case job.Client == "" && !setup.SameFile(job.ClientDir, c.subject.ClientDir):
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
