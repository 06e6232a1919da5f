package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

// This file holds what forget, prune and redact share: listing a plan, asking, and reporting.

type removalFlags struct {
	Yes    bool `short:"y" help:"Do not ask."`
	DryRun bool `help:"Say what would be done, and change nothing."`
	jsonFlag
}

type removalJSON struct {
	Session  string `json:"session"`
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
	Executed bool   `json:"removed"`
}

// remove lists what the plan takes, asks, carries it out, and reports whether it did. The verb is given as it starts
// the question, and in the past tense. No lock is held while it asks.
func (f removalFlags) remove(a *app, plan *archive.Plan, verb, past string) (done bool, err error) {
	if !f.JSON {
		a.listPlan(plan)
	}
	what := planSummary(plan)
	if !f.DryRun {
		if err := f.confirm(a, os.Stdin, verb+" "+what+", in every version? It cannot be undone."); err != nil {
			return false, err
		}
		if err := a.reopen(); err != nil {
			return false, err
		}
		if err := a.write(func(w *archive.Writer) error { return w.Forget(plan) }); err != nil {
			return false, err
		}
	}
	switch {
	case f.JSON:
		for _, file := range plan.Files {
			path := a.opened.Latest(file).Path
			a.out.JSON(removalJSON{Session: file.Session, Path: path, Bytes: file.Best().Size, Executed: !f.DryRun})
		}
	case f.DryRun:
		a.out.Printf("would %s %s\n", strings.ToLower(verb), what)
	default:
		a.out.Printf("%s %s\n", past, what)
	}
	if dirs := a.opened.SetAside(); len(dirs) > 0 {
		a.notef("these damaged stores were set aside, and may hold it until you delete them:\n  %s",
			strings.Join(dirs, "\n  "))
		if !f.DryRun {
			return true, exitStatus(exitPartial)
		}
	}
	return !f.DryRun, nil
}

// planSummary words how much a plan takes, such as "2 sessions (9 files, 1.2 MB)".
func planSummary(plan *archive.Plan) string {
	var bytes int64
	for _, file := range plan.Files {
		bytes += file.Best().Size
	}
	files := count(len(plan.Files), "file")
	if len(plan.Sessions) == 0 {
		return fmt.Sprintf("%s (%s)", files, size(bytes))
	}
	return fmt.Sprintf("%s (%s, %s)", count(len(plan.Sessions), "session"), files, size(bytes))
}

// listPlan prints a row for each session of the plan, and then the path of each other file.
func (a *app) listPlan(plan *archive.Plan) {
	var rows [][]string
	listed := map[*archive.File]bool{}
	for _, s := range plan.Sessions {
		rows = append(rows, []string{
			s.ShortID, when.Minute(s.Ended), a.tilde(s.Project), term.Cut(title(s), 60), count(len(s.Files), "file"),
		})
		for _, f := range s.Files {
			listed[f] = true
		}
	}
	a.out.Table([]term.Column{
		{Heading: "ID", Style: term.Yellow},
		{Heading: "LAST ACTIVE"},
		{Heading: "PROJECT", Least: 12, KeepEnd: true},
		{Heading: "TITLE", Least: 20},
		{Right: true},
	}, rows)
	for _, f := range plan.Files {
		if !listed[f] {
			a.out.Printf("%s\n", term.Line(a.opened.Latest(f).Path))
		}
	}
}

// confirm asks question on the terminal, unless --yes was given, and fails if the answer is not yes.
func (f removalFlags) confirm(a *app, answers io.Reader, question string) error {
	if f.Yes {
		return nil
	}
	if err := a.out.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer, err := bufio.NewReader(answers).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	switch {
	case answer == "y" || answer == "yes":
		return nil
	case err != nil:
		fmt.Fprintln(os.Stderr)
		return errors.New("there was no answer, so nothing was removed; --yes goes ahead without asking")
	}
	return errors.New("nothing was removed")
}
