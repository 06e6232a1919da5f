package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
	"scrollback/snapshot"
)

type snapshotCmd struct {
	DryRun bool `help:"List what would be archived, and change nothing."`
	Quiet  bool `short:"q" help:"Print only failures."`
	Rehash bool `help:"Read every file, even those whose size and times are as before, and repair any damage in the archive."`
	Push   bool `help:"Then push and pull, if there is a remote. Failing to reach it is only a warning."`
	Hook   bool `help:"For the client's hooks: print nothing, exit 0 at once, and work in the background."` // see runUnparsed
	jsonFlag

	brief bool // a dry run lists no files
}

func (snapshotCmd) Help() string {
	return "It only reads the clients' files, and stores only new bytes. " +
		"The exit status is 3 if a file could not be read and all else was archived.\n\n" +
		"With both --push and --quiet it is the hourly run, which then also checks a slice of the archive and repairs what it finds."
}

type snapshotJSON struct {
	Commit       string `json:"commit"`
	FilesChanged int    `json:"files_changed"`
	FilesGone    int    `json:"files_gone"`
	BytesNew     int64  `json:"bytes_new"`
	BytesStored  int64  `json:"bytes_stored"`
}

func (c *snapshotCmd) Run(a *app) error {
	if c.Push && c.Quiet && !c.DryRun {
		return c.runScheduled(a)
	}
	ctx, stop := interruptible()
	defer stop()
	return c.snapshotAndPush(ctx, a)
}

// snapshotAndPush takes a snapshot and reports it, and then pushes if asked to.
func (c *snapshotCmd) snapshotAndPush(ctx context.Context, a *app) error {
	result, err := c.take(ctx, a)
	a.reportTrouble(result)
	pushing := c.Push && !c.DryRun
	if pushing {
		a.mark(runlog.ScheduledRun)
	}
	if err != nil {
		return err
	}
	c.report(a, result)
	if pushing {
		_ = a.out.Flush() // finish reports a failure
		a.pushOrWarn(ctx)
	}
	if len(result.Unreadable) > 0 || result.Repair != nil && len(result.Repair.Losses) > 0 {
		return exitStatus(exitPartial)
	}
	return nil
}

// pushOrWarn pushes if there is a remote. A failure is logged, and is only a warning.
func (a *app) pushOrWarn(ctx context.Context) {
	if err := a.syncAfterSnapshot(ctx); err != nil {
		a.logFailure(runlog.StepPush, err)
		warnf("the snapshot is safe on this machine, but the remote is not up to date: %v", err)
	}
}

// take takes the snapshot and logs how it went, or only previews it in a dry run.
func (c *snapshotCmd) take(ctx context.Context, a *app) (snapshot.Result, error) {
	options := snapshot.Options{Sources: a.sources, Rehash: c.Rehash}
	if !c.Quiet {
		progress := term.NewProgress("archiving", true)
		defer progress.Clear()
		options.Progress = progress.Update
	}
	if c.DryRun {
		return a.previewSnapshot(ctx, options)
	}
	result, err := snapshot.Take(ctx, a.dir, options)
	if errors.Is(err, context.Canceled) {
		return result, fmt.Errorf("interrupted; the %s archived so far stay, and the next snapshot goes on from there",
			count(result.FilesChanged, "file"))
	}
	a.logSnapshot(result, err)
	return result, err
}

func (a *app) previewSnapshot(ctx context.Context, options snapshot.Options) (snapshot.Result, error) {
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

// reportTrouble warns of the files that a snapshot could not read, of any repair that it made, and of a new format.
func (a *app) reportTrouble(result snapshot.Result) {
	if result.FormatRaised {
		announceFormat("archive")
	}
	for _, err := range result.Unreadable {
		warnf("not archived: %v", err)
	}
	if result.Repair != nil {
		warnf("%s; `scrollback verify` has the details", runlog.RepairSummary(result.Repair))
	}
}

// report prints what a snapshot did, or would do.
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
	a.warnOfMissingSources(result)
	if c.DryRun && !c.brief {
		for _, file := range result.Changed {
			a.say("%s", a.tilde(file.Abs()))
		}
	}
	var summary string
	changed := count(result.FilesChanged, "file")
	switch {
	case c.DryRun:
		summary = fmt.Sprintf("would archive %s, %s new", changed, size(result.BytesNew))
	case commit == "":
		summary = "nothing new in " + count(result.Files, "file")
	default:
		summary = fmt.Sprintf("snapshot %s: %s changed, %s new, %s stored",
			commit, changed, size(result.BytesNew), size(result.BytesStored))
	}
	note := func(n int, what string) {
		if n > 0 {
			summary += ", " + count(n, "file") + " " + what
		}
	}
	note(result.FilesGone, "gone from the source and kept")
	note(len(result.Unreadable), "unreadable")
	note(result.Excluded, "excluded")
	note(len(result.Forgotten), "forgotten")
	a.out.Printf("%s\n", summary)
}

// warnOfMissingSources warns if the directory that --claude-dir names is not there, or no client's is.
func (a *app) warnOfMissingSources(result snapshot.Result) {
	present := func(source archive.Source) bool {
		_, err := os.Stat(source.Dir)
		return err == nil
	}
	givenIsMissing := a.claudeDirGiven && !isDir(a.clientDir)
	if givenIsMissing || result.Files == 0 && !slices.ContainsFunc(a.sources, present) {
		warnf("there is no %s; --claude-dir names another directory", a.tilde(a.clientDir))
	}
}
