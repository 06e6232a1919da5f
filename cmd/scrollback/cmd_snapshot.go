package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
	"scrollback/snapshot"
)

type protectVerbs struct {
	Install   installCmd   `cmd:"" help:"Take a snapshot now, after every turn and every hour."`
	Status    statusCmd    `cmd:"" help:"Say whether everything is safe, and what needs a look."`
	Snapshot  snapshotCmd  `cmd:"" help:"Archive what is new in the clients' directories."`
	Uninstall uninstallCmd `cmd:"" help:"Remove the hooks and the hourly run, and keep the archive."`
}

type snapshotCmd struct {
	DryRun bool `help:"List what would be archived, and change nothing."`
	Quiet  bool `short:"q" help:"Print only failures."`
	Rehash bool `help:"Read every file, even those whose size and times are as before, and heal any damage in the archive."`
	Push   bool `help:"Then push and pull, if there is a remote. Failing to reach it is only a warning."`
	Hook   bool `help:"For the client's hooks: print nothing, exit 0 at once, and work in the background."` // see runUnparsed
	jsonFlag

	brief bool // a dry run lists no files
}

func (snapshotCmd) Help() string {
	return "It only reads the clients' files, and stores only new bytes. The exit status is 3 if a file could not be read and all else was archived."
}

type snapshotJSON struct {
	Commit       string `json:"commit"`
	FilesChanged int    `json:"files_changed"`
	FilesGone    int    `json:"files_gone"`
	BytesNew     int64  `json:"bytes_new"`
	BytesStored  int64  `json:"bytes_stored"`
}

func (c *snapshotCmd) Run(a *app) error {
	ctx, stop := interruptible()
	defer stop()
	result, err := c.take(ctx, a)
	if a.reportTrouble(result); err == nil {
		c.report(a, result)
	}
	if c.Push && !c.DryRun {
		a.mark(runlog.ScheduledRun)
	}
	if err != nil {
		return err
	}
	if c.Push && !c.DryRun {
		_ = a.out.Flush() // finish reports a failure
		if err := a.syncAfterSnapshot(ctx); err != nil {
			a.logFailure(runlog.StepPush, err)
			warnf("the snapshot is safe on this machine, but the remote is not up to date: %v", err)
		}
	}
	if len(result.Unreadable) > 0 || result.Repair != nil && len(result.Repair.Losses) > 0 {
		return exitStatus(exitPartial)
	}
	return nil
}

func (c *snapshotCmd) take(ctx context.Context, a *app) (snapshot.Result, error) {
	options := snapshot.Options{Sources: a.sources, Rehash: c.Rehash}
	if progress := term.NewProgress("archiving", true); !c.Quiet {
		defer progress.Clear()
		options.Progress = progress.Update
	}
	if c.DryRun {
		if a.configErr != nil {
			return snapshot.Result{}, a.configErr
		}
		opened, err := archive.Open(a.dir)
		if errors.Is(err, archive.ErrNoArchive) {
			opened = archive.Empty()
		} else if err != nil {
			return snapshot.Result{}, err
		}
		a.opened = opened
		return snapshot.Preview(ctx, opened, a.config, options)
	}
	if !c.Quiet && term.IsTerminal(os.Stderr) && archive.Busy(a.dir) {
		warnf("waiting for another run to finish")
	}
	result, err := snapshot.Take(ctx, a.dir, options)
	if errors.Is(err, context.Canceled) {
		return result, errors.New("interrupted; the " + count(result.FilesChanged, "file") + " archived so far stay, and the next snapshot goes on from there")
	}
	a.logSnapshot(result, err)
	return result, err
}

func (a *app) reportTrouble(result snapshot.Result) {
	for _, err := range result.Unreadable {
		warnf("not archived: %v", err)
	}
	if result.Repair != nil {
		warnf("%s; `scrollback verify` has the details", runlog.RepairSummary(result.Repair))
	}
}

func (c *snapshotCmd) report(a *app, result snapshot.Result) {
	var commit string
	if result.Commit != (objects.ID{}) {
		commit = result.Commit.Short()
	}
	if c.JSON {
		a.out.JSON(snapshotJSON{commit, result.FilesChanged, result.FilesGone, result.BytesNew, result.BytesStored})
	}
	if c.JSON || c.Quiet {
		return
	}
	if a.claudeDirGiven && !isDir(a.clientDir) || result.Files == 0 && !slices.ContainsFunc(a.sources, func(s archive.Source) bool { _, err := os.Stat(s.Dir); return err == nil }) {
		warnf("there is no %s; --claude-dir names another directory", a.tilde(a.clientDir))
	}
	var facts []string
	switch {
	case c.DryRun:
		for _, file := range result.Changed {
			if !c.brief {
				a.say("%s", a.tilde(file.Abs()))
			}
		}
		facts = append(facts, "would archive "+count(result.FilesChanged, "file"), size(result.BytesNew)+" new")
	case commit == "":
		facts = append(facts, "nothing new in "+count(result.Files, "file"))
	default:
		facts = append(facts, "snapshot "+commit+": "+count(result.FilesChanged, "file")+" changed", size(result.BytesNew)+" new", size(result.BytesStored)+" stored")
	}
	note := func(n int, what string) {
		if n > 0 {
			facts = append(facts, count(n, "file")+" "+what)
		}
	}
	note(result.FilesGone, "gone from the source and kept")
	note(len(result.Unreadable), "unreadable")
	note(result.Excluded, "excluded")
	note(len(result.Forgotten), "forgotten")
	a.out.Printf("%s\n", strings.Join(facts, ", "))
}
