package main

import (
	"errors"
	"fmt"

	"scrollback/cmd/scrollback/internal/term"
	"scrollback/restore"
)

type restoreCmd struct {
	IDs        []string `arg:"" name:"id" optional:"" sep:"none" help:"Sessions: an id, the start of one, a name, or a subagent's id."`
	All        bool     `short:"a" help:"Restore everything, memory and plans included."`
	Gone       bool     `help:"Restore every session that the client has lost, even if a stub remains."`
	At         string   `placeholder:"VERSION" help:"Restore this version, from \"scrollback versions\"."`
	ProjectDir string   `placeholder:"DIR" help:"File the sessions and their memory under this directory, to which their project has moved."`
	Map        []string `placeholder:"OLD=NEW" sep:"none" help:"File all that was under OLD under NEW, now and from now on. Alone, it implies --all."`
	To         string   `placeholder:"CONFIG_DIR" help:"Write to this config directory instead of the client's."`
	DryRun     bool     `help:"List what would be done, and change nothing."`
	Force      bool     `help:"Replace a file that has diverged, after archiving it."`
	Repair     bool     `help:"Write a transcript that resumes whole: damage dropped, versions joined, links restored, oversized images replaced."`
	jsonFlag
}

func (restoreCmd) Help() string {
	return "A file that the disk already has, or has more of, is left alone. " +
		"Restored files get a fresh time, so the client keeps them for another full period."
}

// options checks the flags, and turns them into the options of a restore.
func (c *restoreCmd) options(a *app) (restore.Options, error) {
	options := restore.Options{
		IDs:            c.IDs,
		All:            c.All || len(c.Map) > 0 && len(c.IDs) == 0 && !c.Gone,
		Gone:           c.Gone,
		At:             c.At,
		Sources:        a.sources,
		SourcePatterns: a.sourcePatterns,
		DryRun:         c.DryRun,
		Force:          c.Force,
		Repair:         c.Repair,
	}
	unnamed := options.All || c.Gone
	if unnamed == (len(c.IDs) > 0) {
		return options, errors.New("give the ids of sessions, or else --all or --gone; " +
			"`scrollback log --gone` lists those that the client has lost")
	}
	if unnamed && c.ProjectDir != "" {
		return options, errors.New("--project-dir would move every project's sessions into one; give their ids, or use --map")
	}
	for _, typed := range c.Map {
		mapping, err := a.parseMapping(typed)
		if err != nil {
			return options, fmt.Errorf("--map %s: %w", typed, err)
		}
		options.Map = append(options.Map, mapping)
	}
	if c.To != "" {
		to, err := a.absolute(c.To)
		if err != nil {
			return options, err
		}
		options.To = to
	}
	if c.ProjectDir != "" {
		spellings, err := a.spellings(c.ProjectDir)
		if err != nil {
			return options, err
		}
		options.ProjectDir = spellings[len(spellings)-1] // the client resolves symlinks too
	}
	return options, nil
}

func (c *restoreCmd) Run(a *app) error {
	options, err := c.options(a)
	if err != nil {
		return err
	}
	if (c.ProjectDir != "" || len(c.Map) > 0) && !c.DryRun { // a side file that was never archived would stay behind
		a.snapshotFirst()
	} else if !c.DryRun {
		a.catchUp()
	}
	progress := term.NewProgress("restoring", true)
	options.Progress = progress.Update
	outcomes, err := restore.Run(a.dir, options)
	progress.Clear()
	if err != nil {
		return err
	}
	var all tally
	succeeded := false
	for _, outcome := range outcomes {
		all.add(c.report(a, outcome))
		succeeded = succeeded || outcome.Err == nil && !transcriptFailed(outcome)
	}
	c.noteProjects(a, options.Map, outcomes)
	if len(c.IDs) == 0 && !c.JSON {
		if c.Repair && all.mended+all.failures == 0 {
			a.say("found nothing to mend")
		}
		a.out.Printf("%s %s: %s\n", c.verb(), count(all.sessions, "session"), all)
	}
	switch {
	case all.failures == 0:
		return nil
	case succeeded || len(c.IDs) == 0:
		return exitStatus(exitPartial)
	}
	return exitStatus(exitFailed)
}
