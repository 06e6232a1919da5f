package main

import (
	"errors"
	"os"
	"slices"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/cutoff"
	"scrollback/cmd/scrollback/internal/picker"
	"scrollback/cmd/scrollback/internal/term"
)

// withoutVerb runs `scrollback` alone. On a terminal it opens the picker and
// resumes the session that is chosen. Elsewhere it prints the help.
func (a *app) withoutVerb(printHelp func() error) error {
	if !a.out.Terminal || !term.IsTerminal(os.Stdin) || os.Getenv("TERM") == "dumb" {
		return printHelp()
	}
	opened, err := a.open()
	if err != nil && !errors.Is(err, archive.ErrNoArchive) {
		return err
	}
	if err != nil || !slices.ContainsFunc(opened.Sessions(), (*archive.Session).Listed) {
		a.notef("there are no sessions to pick from yet")
		return printHelp()
	}
	here, err := a.spellings(".")
	if err != nil {
		return err
	}
	cutOff := map[*archive.Session]bool{}
	for _, s := range cutoff.Find(opened, a.sources, nil, len(opened.Sessions())) {
		cutOff[s.Archived] = true
	}
	state := func(s *archive.Session) string {
		if cutOff[s] {
			return "cut off"
		}
		return sessionState(s, opened.OnDisk(s, a.sources))
	}
	options := picker.Options{Archive: opened, Here: here, State: state, Tilde: a.tilde, Paint: a.out.Paint}
	chosen, err := picker.Run(options)
	if err != nil || chosen == nil {
		return err
	}
	a.opened = nil
	_ = opened.Close() // it was only read, and resuming writes
	return resumeCmd{ID: chosen.ID}.Run(a)
}
