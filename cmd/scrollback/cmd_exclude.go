package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/admission"
	"scrollback/internal/anypath"
)

type excludeCmd struct {
	Glob string `arg:"" optional:"" help:"Project directories, with all below them: ~/work/acme, '~/clients/*', or a bare name at any depth. Without it, list the patterns."`
	Undo bool   `help:"Remove the pattern, so that they are archived again."`
	removalFlags
}

func (excludeCmd) Help() string {
	return `It covers a project's sessions, memory, side files, plans, prompts and pastes. ` +
		`What is already archived stays until "scrollback forget --project DIR".`
}

type exclusionJSON struct {
	Pattern  string `json:"pattern"`
	Archived int    `json:"sessions_archived"`
	Matches  bool   `json:"matches_project"` // in the archive, or in a client's directory
}

func (c *excludeCmd) Run(a *app) (err error) {
	a.opened, err = archive.Open(a.dir)
	if errors.Is(err, archive.ErrNoArchive) {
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
	if at := slices.IndexFunc(a.config.Exclude, func(p string) bool { return anypath.Same(p, pattern) }); at >= 0 {
		pattern = a.config.Exclude[at] // it was typed in another spelling before
	}
	if c.Undo && !slices.Contains(a.config.Exclude, pattern) {
		return fmt.Errorf("%s is not one of the patterns; `scrollback exclude` lists them", pattern)
	}
	if !c.DryRun {
		if err := a.write(func(w *archive.Writer) error { return c.save(w, pattern) }); err != nil {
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

// save adds pattern to the settings, or with --undo removes it. It reads them again, now that it has the lock.
func (c *excludeCmd) save(w *archive.Writer, pattern string) error {
	config, err := archive.ReadConfig(w.Dir())
	switch {
	case err != nil:
		return err
	case c.Undo:
		config.Exclude = slices.DeleteFunc(config.Exclude, func(p string) bool { return p == pattern })
	case slices.Contains(config.Exclude, pattern):
		return nil
	default:
		config.Exclude = append(config.Exclude, pattern)
	}
	return w.WriteConfig(config)
}

// pattern returns the argument as it is kept in the settings. One that starts with /, ., .. or ~ is made absolute, and
// any other matches at every depth.
func (c *excludeCmd) pattern(a *app) (string, error) {
	if anypath.IsWindows(c.Glob) {
		c.Glob = anypath.Slashed(c.Glob) // a backslash would escape what follows it
	}
	if _, err := filepath.Match(c.Glob, ""); err != nil {
		return "", fmt.Errorf("%q: %w", c.Glob, err)
	}
	first, _, _ := strings.Cut(c.Glob, "/")
	if !slices.Contains([]string{"", ".", "..", "~"}, first) {
		return strings.TrimSuffix(c.Glob, "/"), nil
	}
	spellings, err := a.spellings(c.Glob)
	if err != nil {
		return "", err
	}
	return spellings[len(spellings)-1], nil // the clients record a directory with its symlinks resolved
}

// report prints a pattern after lead, and the projects that it matches which are in the archive already.
func (c *excludeCmd) report(a *app, lead, pattern string) {
	only := archive.Config{Exclude: []string{pattern}}
	archived := map[string]int{} // sessions, by project
	total := 0
	for _, s := range a.opened.Sessions() {
		if only.Excluding(s.Project) != "" {
			archived[s.Project]++
			total++
		}
	}
	matches := total > 0 || a.excludesAnyFile(only)
	if !matches && !c.Undo {
		a.notef("%s matches no project so far%s", pattern, a.hintAtCase(pattern))
	}
	if c.JSON {
		a.out.JSON(exclusionJSON{pattern, total, matches})
		return
	}
	a.out.Printf("%s%s\n", lead, term.Line(pattern))
	if c.Undo {
		return
	}
	for _, project := range slices.Sorted(maps.Keys(archived)) {
		a.out.Printf("  already archived: %s; to remove: scrollback forget --project %s\n",
			count(archived[project], "session"), quote(project))
	}
}

// excludesAnyFile reports whether the exclusions of config cover a file that a client has now.
func (a *app) excludesAnyFile(config archive.Config) bool {
	// With an empty archive, a project counts even if it was forgotten.
	policy := admission.NewPolicy(archive.Empty(), config)
	for _, source := range a.sources {
		files, _ := source.Scan() // a snapshot names what cannot be read
		checker := policy.Scan(source)
		isExcluded := func(file archive.Found) bool {
			// A paste counts as excluded for as long as no prompt names it.
			return file.Role != transcript.Attachment && errors.Is(checker.Check(file), admission.ErrExcluded)
		}
		if slices.ContainsFunc(files, isExcluded) {
			return true
		}
	}
	return false
}

// hintAtCase returns a remark that names an archived project which pattern would match but for letter case, or "".
func (a *app) hintAtCase(pattern string) string {
	folded := archive.Config{Exclude: []string{strings.ToLower(pattern)}}
	for _, s := range a.opened.Sessions() {
		if folded.Excluding(strings.ToLower(s.Project)) != "" {
			return "; " + s.Project + " differs in letter case, which matters on its disk"
		}
	}
	return ""
}
