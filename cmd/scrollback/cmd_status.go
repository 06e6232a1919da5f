package main

import "scrollback/cmd/scrollback/internal/health"

type statusCmd struct{ jsonFlag }

func (statusCmd) Help() string {
	return "It takes no snapshot and uses no network. The exit status is 1 only if the protection is broken: " +
		"nothing takes snapshots, a part that was installed has stopped working, snapshots fail, " +
		"or the archive is missing, damaged or has lost something."
}

func (c *statusCmd) Run(a *app) error {
	report := health.Check(a.subject())
	if c.JSON {
		a.out.JSON(report)
	} else {
		statusSheet{app: a, report: report}.print()
	}
	if !report.Protected {
		return exitStatus(exitFailed)
	}
	return nil
}
