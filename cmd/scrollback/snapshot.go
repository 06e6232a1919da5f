package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
	"scrollback/snapshot"
)

type protectVerbs struct {
	Snapshot snapshotCmd `cmd:"" help:"Archive what is new in the clients' directories."`
}

type snapshotCmd struct {
	DryRun bool `help:"List what would be archived, and change nothing."`
	Quiet  bool `short:"q" help:"Print only failures."`
	Rehash bool `help:"Read every file, even those whose size and times are as before."`
	jsonFlag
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
	result, err := c.take(a)
	if a.reportTrouble(result); err != nil {
		return err
	}
	c.report(a, result)
	if len(result.Unreadable) > 0 || result.Repair != nil && len(result.Repair.Losses) > 0 {
		return exitStatus(exitPartial)
	}
	return nil
}

func (c *snapshotCmd) take(a *app) (snapshot.Result, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process
	options := snapshot.Options{Sources: a.sources, Rehash: c.Rehash}
	if progress := term.NewProgress("archiving", true); !c.Quiet {
		defer progress.Clear()
		options.Progress = progress.Update
	}
	if c.DryRun {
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
		err = errors.New("interrupted; the " + count(result.FilesChanged, "file") + " archived so far stay, and the next snapshot goes on from there")
	}
	return result, err
}

func (a *app) reportTrouble(result snapshot.Result) {
	for _, err := range result.Unreadable {
		warnf("not archived: %v", err)
	}
	if result.Repair != nil {
		warnf("the store was damaged, so it is set aside in %s and a new one has all that could be saved; %s lost versions, which `scrollback verify` lists",
			a.dir, count(len(result.Repair.Losses), "file"))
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
	if result.Files == 0 && !slices.ContainsFunc(a.sources, func(s archive.Source) bool { _, err := os.Stat(s.Dir); return err == nil }) {
		warnf("there is no %s; --claude-dir names another directory", a.tilde(a.sources[0].Dir))
	}
	var facts []string
	switch {
	case c.DryRun:
		for _, file := range result.Changed {
			a.out.Printf("%s\n", term.Line(a.tilde(file.Abs())))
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
