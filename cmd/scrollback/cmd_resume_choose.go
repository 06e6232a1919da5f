package main

import (
	"errors"
	"fmt"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/cutoff"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/worktree"
)

// newestHere returns the newest session that can be resumed among those that `log` lists in the
// current directory or, if there is none, at the top of its checkout.
func (a *app) newestHere() (*archive.Session, error) {
	here, err := a.spellings(".")
	if err != nil {
		return nil, err
	}
	opened, err := archive.Open(a.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }() // it was only read
	places := [][]string{here}
	if checkout, found := worktree.Find(here[len(here)-1]); found {
		places = append(places, []string{checkout.Root})
	}
	for _, spellings := range places {
		var filter archive.Filter
		if filter.Projects, err = query.Dirs(opened, ".", spellings); err != nil {
			return nil, err
		}
		for s := range opened.NewestSessions() {
			if s.Transcript != nil && !s.Empty && filter.MatchPlace(s.Project, s.Files) {
				return s, opened.Err()
			}
		}
	}
	return nil, errors.Join(opened.Err(),
		fmt.Errorf("no session to resume in %s; `scrollback log --all` lists those of all projects", a.tilde(here[0])))
}

// resumeInterrupted resumes the newest of the sessions that were open at the latest crash, or prints the commands for all.
func (c resumeCmd) resumeInterrupted(a *app) error {
	opened, err := archive.Open(a.dir)
	if err != nil {
		return err
	}
	sessions := cutoff.Read(opened, a.sources, nil).Interrupted()
	_ = opened.Close() // it was only read
	if err := opened.Err(); err != nil {
		return err
	}
	if len(sessions) == 0 {
		return errors.New("no session was interrupted, or all have been resumed since")
	}
	failures := 0
	for i, s := range sessions {
		if left := len(sessions) - i - 1; !c.Print && left > 0 {
			warnf("resuming %s; run this again in another terminal for the next of %d more", nameOf(s.Archived), left)
		}
		c.ID = s.ID
		if err := c.resume(a); err != nil {
			warnf("%s", a.explain(err))
			failures++
		}
	}
	switch failures {
	case 0:
		return nil
	case len(sessions):
		return exitStatus(exitFailed)
	}
	return exitStatus(exitPartial)
}

// nameOf returns a session's short id, and the start of its title.
func nameOf(s *archive.Session) string {
	return term.Line(fmt.Sprintf("%s (%s)", s.ShortID, term.Cut(title(s), 40)))
}
