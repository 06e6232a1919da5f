package main

import (
	"context"
	"errors"

	"scrollback/archive/remote"
	"scrollback/objects"
)

type pushCmd struct{ exchangeFlags }

func (pushCmd) Help() string {
	return "It takes a snapshot and pulls first, and takes what was forgotten out of every branch. " +
		"The exit status is 0 only if the remote then has all of the clients' files. " +
		"If it is cut short, the next push goes on from there."
}

func (c *pushCmd) Run(a *app) error {
	// Without a remote, not even the snapshot is taken.
	if _, err := remote.StatusOf(a.dir, nil); err != nil {
		return adviseOnRemote(err)
	}
	var complete bool
	var snapshotErr error
	err := c.exchange(a, func(ctx context.Context, dir string, options remote.Options) (remote.Result, error) {
		complete, snapshotErr = c.takeSnapshot(ctx, a)
		if ctx.Err() != nil {
			return remote.Result{}, ctx.Err()
		}
		if snapshotErr != nil {
			warnf("the snapshot failed: %v", snapshotErr)
		}
		return remote.Push(ctx, dir, options)
	})
	_, partial := errors.AsType[exitStatus](err)
	switch {
	case err != nil && !partial:
		return err
	case snapshotErr != nil:
		return errors.New("the snapshot failed, so the remote has only what was archived before")
	case !complete:
		warnf("the remote lacks what the snapshot could not archive")
		return exitStatus(exitPartial)
	}
	return err
}

// takeSnapshot archives what is new, and reports whether that was everything.
func (c *pushCmd) takeSnapshot(ctx context.Context, a *app) (complete bool, err error) {
	snapshot := snapshotCmd{Quiet: c.Quiet || c.JSON}
	result, err := snapshot.take(ctx, a)
	a.reportTrouble(result)
	if err != nil {
		return false, err
	}
	if result.Commit != (objects.ID{}) {
		snapshot.report(a, result)
		_ = a.out.Flush() // finish reports a failure
	}
	lostVersions := result.Repair != nil && len(result.Repair.Losses) > 0
	return len(result.Unreadable) == 0 && !lostVersions, nil
}
