package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"scrollback/cmd/scrollback/internal/copies"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type catCmd struct {
	Path   string `arg:"" help:"A file, which need not exist any more."`
	Before string `placeholder:"TIME" help:"Only copies from before this date, time or age: '2026-03-31 14:05', 20min."`
	List   bool   `xor:"choice" help:"List every distinct copy instead, newest first."`
	Copy   string `xor:"choice" placeholder:"ID" help:"Print this copy, from --list."`
	projectFlag
	jsonFlag
}

func (catCmd) Help() string {
	return "It prints the newest contents that a session recorded whole, and says on standard error if the file " +
		"is known to have changed since. It writes no file: redirect its output. Paths are read as by blame."
}

type copyJSON struct {
	Copy    string       `json:"copy"`
	Time    *time.Time   `json:"time"`
	Session string       `json:"session"`
	Agent   string       `json:"agent"`
	Line    int          `json:"line"`
	Source  string       `json:"source"`
	Bytes   int          `json:"bytes"`
	Path    string       `json:"path"`
	Doubt   copies.Doubt `json:"doubt,omitempty"`
	Text    *string      `json:"text,omitempty"`
}

func newCopyJSON(c *copies.Copy) copyJSON {
	return copyJSON{
		Copy: c.ID(), Time: jsonTime(c.Time), Session: c.Session.ID, Agent: agentOf(c.File), Line: c.Line,
		Source: c.Source, Bytes: len(c.Content), Path: c.Path, Doubt: c.Doubt,
	}
}

func (c *catCmd) Run(a *app) (err error) {
	var before time.Time
	if c.Before != "" && c.Copy != "" {
		return errors.New("give --before or --copy, not both")
	} else if c.Before != "" {
		if before, _, err = when.Parse(c.Before, time.Now()); err != nil {
			return fmt.Errorf("--before: %w", err)
		}
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	q := copies.Query{NewestOnly: !c.List && c.Copy == "" && before.IsZero()}
	if q.Path, err = a.typedPath(opened, c.Path); err != nil {
		return err
	}
	if q.Filter.Projects, err = a.projects(opened, c.Project); err != nil {
		return err
	}
	history, err := copies.Find(context.Background(), opened, q)
	if err != nil {
		return err
	}
	damaged := a.noteGaps(opened, history.Gaps)
	if err := c.answer(a, history, before); err != nil || !damaged {
		return err
	}
	return exitStatus(exitPartial)
}

// answer prints the list or the copy that the flags ask for, and its caveats.
func (c *catCmd) answer(a *app, history *copies.History, before time.Time) error {
	chosen := history.Newest(before)
	if chosen == nil {
		return fmt.Errorf("%s\n`scrollback blame %s` lists the calls that touched it, and `scrollback grep -F` "+
			"also looks in shell commands", history.WhyNone(c.Path, before), quote(c.Path))
	}
	caveats := history.Caveats(chosen, before)
	switch {
	case c.List:
		c.printList(a, history, before)
		return nil
	case c.Copy != "":
		if chosen = history.Named(strings.ToLower(strings.TrimSpace(c.Copy))); chosen == nil {
			return fmt.Errorf("%s has no copy %q; --list lists them", c.Path, c.Copy)
		}
		caveats = history.CaveatsOfCopy(chosen)
	}
	for _, caveat := range caveats {
		a.notef("%s", caveat)
	}
	return c.printCopy(a, chosen)
}

// printCopy prints a copy's bytes. On a terminal it makes them safe, and says where they are from.
func (c *catCmd) printCopy(a *app, chosen *copies.Copy) error {
	switch {
	case c.JSON && !utf8.ValidString(chosen.Content):
		return fmt.Errorf("copy %s is not UTF-8, which JSON cannot hold; print it without --json", chosen.ID())
	case c.JSON:
		row := newCopyJSON(chosen)
		row.Text = &chosen.Content
		a.out.JSON(row)
	case a.out.Terminal:
		a.out.Page()
		a.out.Printf("%s\n", term.Safe(strings.TrimSuffix(chosen.Content, "\n")))
		a.notef("copy %s, from the %s of %s in %s", chosen.ID(), chosen.Source, when.Minute(chosen.Time), chosen.Handle())
	default:
		a.out.Printf("%s", chosen.Content)
	}
	return nil
}

// printList prints the distinct copies from before a time, which may be zero.
func (c *catCmd) printList(a *app, history *copies.History, before time.Time) {
	list := history.List(before)
	withPaths := history.BySuffix || slices.ContainsFunc(list, history.IsElsewhere)
	var rows [][]string
	for _, each := range list {
		if c.JSON {
			a.out.JSON(newCopyJSON(each))
			continue
		}
		var path, line string
		if withPaths {
			path = a.tilde(each.Path)
		}
		if each.Line > 0 {
			line = a.lineCell(each.Line)
		}
		rows = append(rows, []string{
			each.ID(), when.Minute(each.Time), each.Handle(), each.Source, size(int64(len(each.Content))), path, line,
			string(each.Doubt),
		})
	}
	a.out.Page()
	a.out.Table([]term.Column{
		{Heading: "COPY", Style: term.Green},
		{Heading: "TIME"},
		{Heading: "ID", Style: term.Yellow},
		{Heading: "SOURCE"},
		{Heading: "SIZE", Right: true},
		{Heading: "PATH", Style: term.Blue, Least: 16, KeepEnd: true},
		{Heading: "LINE", Right: true, Optional: true},
		{Style: term.Red},
	}, rows)
	if lost := history.Lost(history.Newest(before), before); lost != "" {
		a.notef("%s", lost)
	}
}
