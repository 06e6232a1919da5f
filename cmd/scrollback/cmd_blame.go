package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type blameCmd struct {
	Path     string `arg:"" help:"A file or directory, which need not exist any more."`
	MaxCount uint   `short:"n" placeholder:"N" help:"List only the newest N."`
	Reverse  bool   `help:"List the oldest first, as a timeline."`
	timeFlags
	jsonFlag
}

func (blameCmd) Help() string {
	return "A relative path with no hit here matches the end of a path in any project. What a shell command did to a file is not known; grep finds that."
}

type touchJSON struct {
	Session string            `json:"session"`
	Agent   string            `json:"agent"`
	Time    *time.Time        `json:"time"`
	Action  transcript.Action `json:"action"`
	Path    string            `json:"path"`
	Line    int               `json:"line"`
	Client  string            `json:"client"`
}

func (c *blameCmd) Run(a *app) (err error) {
	var q search.BlameQuery
	if q.Filter, err = c.filter(); err != nil {
		return err
	}
	if q.Paths, err = a.spellings(c.Path); err != nil {
		return err
	}
	if filepath.IsLocal(c.Path) && filepath.Clean(c.Path) != "." {
		q.Suffix = c.Path
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	blame, err := search.FindTouches(context.Background(), opened, q)
	if err != nil {
		return err
	}
	if len(blame.Touches) == 0 {
		a.notef("no tool call names %s; `scrollback grep -F` also looks in shell commands", c.Path)
	} else if blame.BySuffix && !c.JSON {
		a.notef("nothing at %s, so these are the paths that end in %s", a.tilde(q.Paths[0]), c.Path)
	}
	a.out.Page()
	c.print(a, blame.Touches)
	if a.noteGaps(opened, blame.Gaps) {
		return exitStatus(exitPartial)
	}
	return nil
}

func (c *blameCmd) print(a *app, touches []search.Touch) {
	// A person reads a run of the same thing as one row.
	var runs [][]search.Touch
	for i, t := range touches {
		if last := len(runs) - 1; !c.JSON && last >= 0 && runs[last][0].File == t.File && runs[last][0].Action == t.Action && runs[last][0].Path == t.Path {
			runs[last] = touches[i-len(runs[last]) : i+1]
		} else if c.MaxCount == 0 || uint(len(runs)) < c.MaxCount {
			runs = append(runs, touches[i:i+1])
		} else {
			break
		}
	}
	if c.Reverse {
		slices.Reverse(runs)
	}
	var rows [][]string
	for _, run := range runs {
		t, action := run[0], string(run[0].Action)
		if c.JSON {
			a.out.JSON(touchJSON{t.Session.ID, agentOf(t.File), jsonTime(t.Time), t.Action, t.Path, t.Line, t.Session.Client})
			continue
		}
		if len(run) > 1 {
			action += fmt.Sprintf(" ×%d", len(run))
		}
		rows = append(rows, []string{when.Minute(t.Time), handle(t.Session, t.File), action, a.tilde(t.Path), title(t.Session)})
	}
	a.out.Table([]term.Column{
		{Heading: "TIME"}, {Heading: "ID", Style: term.Yellow}, {Heading: "ACTION"},
		{Heading: "PATH", Style: term.Blue, Least: 16, KeepEnd: true}, {Heading: "SESSION", Least: 16, Optional: true},
	}, rows)
}
