package main

import (
	"fmt"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/when"
)

type pruneCmd struct {
	OlderThan string `required:"" placeholder:"AGE" help:"Remove sessions last active before this age or date: 90d, 1y, 2026-03-31."`
	removalFlags
}

func (pruneCmd) Help() string {
	return "Without it the archive keeps everything for ever. " +
		"A session that is still on disk stays, and one that reappears is archived again."
}

func (c *pruneCmd) Run(a *app) error {
	cutoff, _, err := when.Parse(c.OlderThan, time.Now())
	if err != nil {
		return fmt.Errorf("--older-than: %w", err)
	}
	if a.opened, err = archive.Open(a.dir); err != nil {
		return err
	}
	plan, onDisk := a.opened.PlanPrune(cutoff, a.sources)
	if len(onDisk) > 0 {
		a.notef("skipped %s still on disk", count(len(onDisk), "old session"))
	}
	if len(plan.Files) == 0 {
		a.notef("nothing to prune from before %s", when.Minute(cutoff))
		return nil
	}
	_, err = c.remove(a, plan, "Prune", "pruned")
	return err
}
