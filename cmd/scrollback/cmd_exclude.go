package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
)

type excludeCmd struct {
	Glob string `arg:"" optional:"" help:"Project directories, with all below them: ~/work/acme, '~/clients/*', or a bare name at any depth. Without it, list the patterns."`
	Undo bool   `help:"Remove the pattern, so that they are archived again."`
	removalFlags
}

func (excludeCmd) Help() string {
	return `It covers a project's sessions, memory, side files, plans and prompts. What is already archived stays until "scrollback forget --project DIR".`
}

type exclusionJSON struct {
	Pattern  string `json:"pattern"`
	Archived int    `json:"sessions_archived"`
}

func (c *excludeCmd) Run(a *app) (err error) {
	if a.opened, err = archive.Open(a.dir); errors.Is(err, archive.ErrNoArchive) {
		a.opened = archive.Empty()
	} else if err != nil {
		return err
	}
	if c.Glob == "" {
		if len(a.config.Exclude) == 0 {
			a.notef("nothing is excluded")
		}
		for _, pattern := range a.config.Exclude {
			c.report(a, "", pattern)
		}
		return nil
	}
	pattern, err := c.pattern(a)
	if err != nil {
		return err
	}
	if c.Undo && !slices.Contains(a.config.Exclude, pattern) {
		return fmt.Errorf("%s is not one of the patterns; `scrollback exclude` lists them", pattern)
	}
	if !c.DryRun {
		err := a.write(func(w *archive.Writer) error {
			config, err := archive.ReadConfig(a.dir)
			if err != nil || !c.Undo && slices.Contains(config.Exclude, pattern) {
				return err
			}
			if config.Exclude = slices.DeleteFunc(config.Exclude, func(p string) bool { return p == pattern }); !c.Undo {
				config.Exclude = append(config.Exclude, pattern)
			}
			return w.WriteConfig(config)
		})
		if err != nil {
			return err
		}
	}
	switch {
	case c.Undo && c.DryRun:
		c.report(a, "would archive again: ", pattern)
	case c.Undo:
		c.report(a, "archived again from now on: ", pattern)
	case c.DryRun:
		c.report(a, "would exclude ", pattern)
	default:
		c.report(a, "excluded ", pattern)
	}
	return nil
}

// pattern makes absolute what is plainly a path from here.
func (c *excludeCmd) pattern(a *app) (string, error) {
	if _, err := filepath.Match(c.Glob, ""); err != nil {
		return "", fmt.Errorf("%q: %w", c.Glob, err)
	}
	if first, _, _ := strings.Cut(c.Glob, "/"); !slices.Contains([]string{"", ".", "..", "~"}, first) {
		return strings.TrimSuffix(c.Glob, "/"), nil
	}
	spellings, err := a.spellings(c.Glob)
	if err != nil {
		return "", err
	}
	return spellings[len(spellings)-1], nil // the clients record a directory with its symlinks resolved
}

func (c *excludeCmd) report(a *app, lead, pattern string) {
	only, archived, total := archive.Config{Exclude: []string{pattern}}, map[string]int{}, 0
	for _, s := range a.opened.Sessions() {
		if only.Excluding(s.Project) != "" {
			archived[s.Project]++
			total++
		}
	}
	if c.JSON {
		a.out.JSON(exclusionJSON{pattern, total})
		return
	}
	a.out.Printf("%s%s\n", lead, term.Line(pattern))
	if c.Undo {
		return
	}
	for _, project := range slices.Sorted(maps.Keys(archived)) {
		a.out.Printf("  already archived: %s; to remove: scrollback forget --project %s\n", count(archived[project], "session"), quote(project))
	}
}
