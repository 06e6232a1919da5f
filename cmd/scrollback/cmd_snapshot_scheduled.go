package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/internal/findings"
	"scrollback/internal/lockfile"
	"scrollback/internal/osutil"
	"scrollback/objects"
)

// runScheduled is the hourly run, `snapshot --push --quiet`. It takes a snapshot
// and pushes, checks a slice of the archive and repairs what it finds, and scans what is new for secrets.
func (c *snapshotCmd) runScheduled(a *app) error {
	switch err := archive.Exists(a.dir); {
	case errors.Is(err, objects.ErrDamaged):
		if err := a.checkAndRepair(archive.Repair); err != nil {
			return err
		}
	case errors.Is(err, archive.ErrNoArchive) && a.dirGiven && a.claudeDirGiven:
		// This is the line that `install` wrote, when there was an archive. A new
		// one on the bare mount point would hide that the real one is missing.
		return fmt.Errorf("there is no archive in %s, and the hourly run never makes one: "+
			"mount its disk, or run `scrollback install`", a.dir)
	}
	ctx, stop := interruptible()
	snapshotErr := c.snapshotAndPush(ctx, a)
	interrupted := ctx.Err() != nil
	stop() // a check has nothing to finish, so from here a signal simply ends the process
	_, held := errors.AsType[*lockfile.HeldError](snapshotErr)
	if held || interrupted || archive.Exists(a.dir) != nil {
		return snapshotErr
	}
	osutil.LowerOwnPriority()
	defer a.scanUnattended()
	return cmp.Or(snapshotErr, a.checkAndRepair(archive.CheckSlice))
}

// checkAndRepair calls run, and logs and warns of anything new that it repairs or finds lost.
func (a *app) checkAndRepair(run repairFunc) error {
	before, _ := findings.Read(a.dir) // the check reads it too, and reports a failure
	report, err := a.repair(run, nil)
	if err != nil {
		a.logFailure(runlog.StepCheck, err)
		return fmt.Errorf("the archive could not be checked: %w", err)
	}
	after, _ := findings.Read(a.dir)
	newLoss := after.LossCount() > before.LossCount()
	salvaged := len(after.Examined) > len(before.Examined)
	if report == nil || report.Healed == 0 && !newLoss && !salvaged {
		return nil
	}
	summary := runlog.RepairSummary(report)
	a.logFailure(runlog.StepRepair, errors.New(summary))
	warnf("%s; `scrollback verify` has the details", summary)
	if report.Healed > 0 {
		a.pushOrWarn(context.Background()) // what was damaged may never have reached the remote
	}
	if newLoss {
		return exitStatus(exitPartial)
	}
	return nil
}
