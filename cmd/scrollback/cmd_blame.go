package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
)

type blameCmd struct {
	Path     string `arg:"" help:"A file or directory, which need not exist any more."`
	MaxCount uint   `short:"n" placeholder:"N" help:"List only the newest N."`
	Reverse  bool   `help:"List the oldest first, as a timeline."`
	Writes   bool   `help:"Only the calls that changed a file: no reads, and none that was refused or failed."`
	projectFlag
	timeFlags
	jsonFlag
}

func (blameCmd) Help() string {
	return "A relative path with no hit here matches the end of a path in any project. " +
		`LINE is that of the call in the transcript, as "show --lines" takes it. ` +
		"What a shell command did to a file is not known; grep finds that."
}

type touchJSON struct {
	Session string            `json:"session"`
	Agent   string            `json:"agent"`
	Time    *time.Time        `json:"time"`
	Action  transcript.Action `json:"action"`
	Path    string            `json:"path"`
	Line    int               `json:"line"`
	Client  string            `json:"client"`
	Title   string            `json:"title"`
	Tried   transcript.Action `json:"tried,omitempty"`
}

func (c *blameCmd) Run(a *app) (err error) {
	q := search.BlameQuery{Suffix: query.Suffix(c.Path), OnlyChanges: c.Writes}
	if q.Filter, err = c.filter(); err != nil {
		return err
	}
	if q.Paths, err = a.spellings(c.Path); err != nil {
		return err
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	if q.Filter.Projects, err = a.projects(opened, c.Project); err != nil {
		return err
	}
	blame, err := search.FindTouches(context.Background(), opened, q)
	if err != nil {
		return err
	}
	switch {
	case len(blame.Touches) == 0 && c.Writes:
		a.notef("no tool call changed %s; `scrollback grep -F` also looks in shell commands", c.Path)
	case len(blame.Touches) == 0:
		a.notef("no tool call names %s; `scrollback grep -F` also looks in shell commands", c.Path)
	case blame.BySuffix && !c.JSON:
		a.notef("nothing at %s, so these are the paths that end in %s", a.tilde(q.Paths[0]), c.Path)
	}
	a.out.Page()
	c.print(a, blame.Touches)
	if a.noteGaps(opened, blame.Gaps) {
		return exitStatus(exitPartial)
	}
	return nil
}

// print prints touches, which come newest first. In a table, repeats in a row are one row.
func (c *blameCmd) print(a *app, touches []search.Touch) {
	var runs []touchRun
	for _, t := range touches {
		if last := len(runs) - 1; !c.JSON && last >= 0 && runs[last].repeatedBy(t) {
			runs[last].length++
			continue
		}
		if c.MaxCount > 0 && uint(len(runs)) == c.MaxCount {
			break
		}
		runs = append(runs, touchRun{Touch: t, length: 1})
	}
	if c.Reverse {
		slices.Reverse(runs)
	}
	var rows [][]string
	for _, t := range runs {
		if c.JSON {
			a.out.JSON(touchJSON{
				Session: t.Session.ID, Agent: agentOf(t.File), Time: jsonTime(t.Time),
				Action: t.Action, Path: t.Path, Line: t.Line, Client: t.Session.Client,
				Title: t.Session.Title, Tried: t.Tried,
			})
			continue
		}
		action := wording.Action(t.Touch)
		if t.length > 1 {
			action += fmt.Sprintf(" ×%d", t.length)
		}
		rows = append(rows, []string{
			when.Minute(t.Time), handle(t.Session, t.File), action, a.tilde(t.Path), title(t.Session),
			a.lineCell(t.Line),
		})
	}
	a.out.Table([]term.Column{
		{Heading: "TIME"},
		{Heading: "ID", Style: term.Yellow},
		{Heading: "ACTION"},
		{Heading: "PATH", Style: term.Blue, Least: 16, KeepEnd: true},
		{Heading: "SESSION", Least: 16, Optional: true},
		{Heading: "LINE", Right: true},
	}, rows)
}

// lineCell words a line of a transcript. Only a terminal has a heading that says what the number is.
func (a *app) lineCell(line int) string {
	if a.out.Terminal {
		return strconv.Itoa(line)
	}
	return "line " + strconv.Itoa(line)
}

// A touchRun is the newest of some touches in a row in which one transcript does the same to one path.
type touchRun struct {
	search.Touch
	length int
}

func (r touchRun) repeatedBy(t search.Touch) bool {
	return r.File == t.File && r.Action == t.Action && r.Tried == t.Tried && r.Path == t.Path
}
