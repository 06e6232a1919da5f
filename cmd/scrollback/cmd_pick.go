package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/brief"
	"scrollback/cmd/scrollback/internal/cutoff"
	"scrollback/cmd/scrollback/internal/picker"
	"scrollback/cmd/scrollback/internal/query"
)

type pickCmd struct {
	Words []string `arg:"" optional:"" name:"word" sep:"none" help:"What to search for at the start."`
}

func (pickCmd) Help() string {
	return `It ranks as "search" does, and takes the last word for the start of one. "scrollback" alone opens it too.`
}

func (c *pickCmd) Run(a *app) error {
	if !a.canPick() {
		return errors.New("the picker needs a terminal; `scrollback search` prints the same ranking")
	}
	return a.pick(strings.Join(c.Words, " "), func() error { return exitStatus(exitFailed) })
}

// withoutVerb runs `scrollback` alone, which opens the picker on a terminal and prints the help elsewhere.
func (a *app) withoutVerb(printHelp func() error) error {
	if !a.canPick() {
		return printHelp()
	}
	return a.pick("", printHelp)
}

func (a *app) canPick() bool {
	return a.canAsk() && os.Getenv("TERM") != "dumb"
}

// pick opens the picker with some words typed, and resumes the session that is chosen. If there are no sessions, it calls ifEmpty.
func (a *app) pick(words string, ifEmpty func() error) error {
	opened, err := a.open()
	if err != nil && !errors.Is(err, archive.ErrNoArchive) {
		return err
	}
	if err != nil || !slices.ContainsFunc(opened.Sessions(), (*archive.Session).Listed) {
		a.notef("there are no sessions to pick from yet")
		return ifEmpty()
	}
	here, err := a.spellings(".")
	if err != nil {
		return err
	}
	if here, err = query.Dirs(opened, ".", here); err != nil {
		return err
	}
	finder := cutoff.Read(opened, a.sources, nil)
	cutOff := archivedAmong(finder.CutOff(len(opened.Sessions())))
	interrupted := archivedAmong(finder.Interrupted())
	state := func(s *archive.Session) string {
		if cutOff[s] {
			return "cut off"
		}
		return sessionState(s, opened.OnDisk(s, a.sources), interrupted[s])
	}
	ranker, err := openRanker(opened)
	if err != nil {
		return err
	}
	defer ranker.Close()
	options := picker.Options{
		Archive: opened, Ranker: ranker, Query: words, Here: here, State: state, Paint: a.out.Paint,
		Tilde: func(path string) string { return a.tilde(a.mapping().Apply(path)) },
	}
	chosen, err := picker.Run(options)
	if err != nil || chosen.Session == nil {
		return err
	}
	a.opened = nil
	_ = opened.Close() // it was only read, and resuming writes
	if chosen.Handoff {
		return handoffCmd{ID: chosen.Session.ID, MaxChars: brief.Usual}.Run(a)
	}
	return resumeCmd{ID: chosen.Session.ID}.Run(a)
}
