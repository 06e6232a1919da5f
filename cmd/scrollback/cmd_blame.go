package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/copies"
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
		`A row that ends in "copy" has all of the file, which cat prints. ` +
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
	HasCopy bool              `json:"has_copy,omitempty"`
}

func (c *blameCmd) Run(a *app) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	if filter.Projects, err = a.projects(opened, c.Project); err != nil {
		return err
	}
	sought, err := a.typedPath(opened, c.Path)
	if err != nil {
		return err
	}
	// An edit's copy may rest on a read, or on a call outside the window of time, so all touches are needed.
	q := sought.Query()
	q.Filter.Projects = filter.Projects
	blame, err := search.FindTouches(context.Background(), opened, q)
	if err != nil {
		return err
	}
	runs := c.choose(blame.Touches, filter)
	marks, err := copies.Mark(context.Background(), opened, sought, slices.Concat(runs...), blame.Touches)
	if err != nil {
		return err
	}
	switch {
	case len(runs) == 0 && c.Writes:
		a.notef("no tool call changed %s; `scrollback grep -F` also looks in shell commands", c.Path)
	case len(runs) == 0:
		a.notef("no tool call names %s; `scrollback grep -F` also looks in shell commands", c.Path)
	case blame.BySuffix && !c.JSON:
		a.notef("nothing at %s, so these are the paths that end in %s", a.tilde(sought.Absolute()), c.Path)
	}
	if marks.Unread > 0 {
		a.notef("%s not checked for copies; `scrollback cat --list FILE` lists all of a file's",
			count(marks.Unread, "older call"))
	}
	a.out.Page()
	c.print(a, runs, sought, marks)
	if a.noteGaps(opened, blame.Gaps) {
		return exitStatus(exitPartial)
	}
	return nil
}

// choose returns the rows to print, in order, given touches that come newest first. In a table,
// repeats in a row are one row.
func (c *blameCmd) choose(touches []search.Touch, window archive.Filter) []touchRun {
	var runs []touchRun
	for _, t := range touches {
		if !window.Overlaps(t.Time, t.Time) || c.Writes && !t.IsChange() {
			continue
		}
		if last := len(runs) - 1; !c.JSON && last >= 0 && runs[last].repeatedBy(t) {
			runs[last] = append(runs[last], t)
			continue
		}
		if c.MaxCount > 0 && uint(len(runs)) == c.MaxCount {
			break
		}
		runs = append(runs, touchRun{t})
	}
	if c.Reverse {
		slices.Reverse(runs)
	}
	return runs
}

func (c *blameCmd) print(a *app, runs []touchRun, sought query.Path, marks *copies.Marks) {
	var rows [][]string
	for _, run := range runs {
		t := run[0]
		path := sought.Local(t.Path)
		hasCopy := slices.ContainsFunc(run, marks.Has)
		if c.JSON {
			a.out.JSON(touchJSON{
				Session: t.Session.ID, Agent: agentOf(t.File), Time: jsonTime(t.Time),
				Action: t.Action, Path: path, Line: t.Line, Client: t.Session.Client,
				Title: t.Session.Title, Tried: t.Tried, HasCopy: hasCopy,
			})
			continue
		}
		action := wording.Action(t)
		if len(run) > 1 {
			action += fmt.Sprintf(" ×%d", len(run))
		}
		var mark string
		if hasCopy {
			mark = "copy"
		}
		rows = append(rows, []string{
			when.Minute(t.Time), handle(t.Session, t.File), action, a.tilde(path), title(t.Session),
			a.lineCell(t.Line), mark,
		})
	}
	a.out.Table([]term.Column{
		{Heading: "TIME"},
		{Heading: "ID", Style: term.Yellow},
		{Heading: "ACTION"},
		{Heading: "PATH", Style: term.Blue, Least: 16, KeepEnd: true},
		{Heading: "SESSION", Least: 16, Optional: true},
		{Heading: "LINE", Right: true},
		{Style: term.Green},
	}, rows)
}

// lineCell words a line of a transcript. Only a terminal has a heading that says what the number is.
func (a *app) lineCell(line int) string {
	if a.out.Terminal {
		return strconv.Itoa(line)
	}
	return "line " + strconv.Itoa(line)
}

// A touchRun is some touches in a row, newest first, in which one transcript does the same to one path.
type touchRun []search.Touch

func (r touchRun) repeatedBy(t search.Touch) bool {
	return r[0].File == t.File && r[0].Action == t.Action && r[0].Tried == t.Tried && r[0].Path == t.Path
}
