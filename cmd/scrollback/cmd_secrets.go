package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/secrets"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type secretsCmd struct {
	IDs []string `arg:"" name:"id" optional:"" sep:"none" help:"List every file that holds these findings."`
	projectFlag
	timeFlags
	All      bool `short:"a" help:"Also list the findings that are marked as harmless."`
	Harmless bool `help:"Mark the findings with these ids as harmless."`
	Undo     bool `help:"With --harmless, take that mark off again."`
	jsonFlag
}

func (secretsCmd) Help() string {
	return "It lists each distinct token, private key and password of a known shape, in every version of every file, " +
		"and never prints one. The exit status is 3 if there is any."
}

type findingJSON struct {
	ID       string             `json:"id"`
	Kind     string             `json:"kind"`
	Preview  string             `json:"preview"`
	Sessions []string           `json:"sessions"`
	Copies   int                `json:"copies"`
	First    *time.Time         `json:"first"`
	Last     *time.Time         `json:"last"`
	OnDisk   bool               `json:"on_disk"`
	Harmless bool               `json:"harmless"`
	Files    []findingPlaceJSON `json:"files"`
}

type findingPlaceJSON struct {
	Session string `json:"session"`
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Copies  int    `json:"copies"`
}

func (c *secretsCmd) Run(a *app) error {
	if c.Undo && !c.Harmless || c.Harmless && len(c.IDs) == 0 {
		return errors.New("give --harmless ID to mark a finding, or --harmless --undo ID to take the mark off")
	}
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
	scan, err := scanForSecrets(opened)
	if err != nil {
		return err
	}
	findings := scan.Findings(filter)
	if len(c.IDs) > 0 {
		if findings, err = scan.Named(c.IDs); err != nil {
			return err
		}
	}
	if c.Harmless {
		return c.mark(a, scan, findings)
	}
	c.print(a, findings, scan.OnDisk(findings, a.sources))
	for _, gap := range scan.Gaps {
		a.notef("not all of %s was scanned: %v", opened.Latest(gap.File).Path, gap.Err)
	}
	if len(scan.Gaps) > 0 || slices.ContainsFunc(findings, func(f *secrets.Finding) bool { return !f.Harmless }) {
		return exitStatus(exitPartial)
	}
	return nil
}

// scanForSecrets scans the archive, with a progress bar.
func scanForSecrets(opened *archive.Archive) (*secrets.Scan, error) {
	ctx, stop := interruptible()
	defer stop()
	progress := term.NewProgress("scanning", true)
	defer progress.Clear()
	scan, err := secrets.Run(ctx, opened, progress.Update)
	if errors.Is(err, context.Canceled) {
		return nil, errors.New("interrupted; the next scan goes on from there")
	}
	return scan, err
}

// scanUnattended brings up to date the count of findings that status gives. A failure is left for the checks to report.
func (a *app) scanUnattended() {
	if opened, err := archive.Open(a.dir); err == nil {
		_, _ = secrets.Run(context.Background(), opened, nil)
		_ = opened.Close() // it was only read
	}
}

func (c *secretsCmd) mark(a *app, scan *secrets.Scan, findings []*secrets.Finding) error {
	if err := scan.Mark(findings, !c.Undo); err != nil {
		return err
	}
	onDisk := scan.OnDisk(findings, a.sources)
	for _, f := range findings {
		switch {
		case c.JSON:
			a.out.JSON(a.findingJSON(f, onDisk[f.ID]))
		case c.Undo:
			a.say("%s  %s  is no longer marked as harmless", f.ID, f.Preview)
		default:
			a.say("%s  %s  is marked as harmless", f.ID, f.Preview)
		}
	}
	return nil
}

func (c *secretsCmd) print(a *app, findings []*secrets.Finding, onDisk map[string]bool) {
	if c.JSON {
		for _, f := range findings {
			a.out.JSON(a.findingJSON(f, onDisk[f.ID]))
		}
		return
	}
	serious := slices.DeleteFunc(slices.Clone(findings), func(f *secrets.Finding) bool { return f.Harmless })
	shown := serious
	if c.All || len(c.IDs) > 0 {
		shown = findings
	}
	a.listFindings(shown, onDisk)
	if len(c.IDs) > 0 {
		a.listPlaces(shown)
	}
	if len(serious) == 0 {
		a.notef("found no secret of a known shape; a password in a sentence has none")
	} else {
		a.notef("found %s. Rotate each first: it has been sent to a model's provider, and may be in other backups. "+
			"`scrollback redact ID` then takes it out.",
			count(len(serious), "secret"))
	}
	if hidden := len(findings) - len(shown); hidden > 0 {
		a.notef("%s marked as harmless and not shown; --all lists them too", count(hidden, "finding"))
	}
}

func (a *app) listFindings(findings []*secrets.Finding, onDisk map[string]bool) {
	var rows [][]string
	for _, f := range findings {
		state := "archive only"
		if onDisk[f.ID] {
			state = "on disk"
		}
		if f.Harmless {
			state += ", harmless"
		}
		rows = append(rows, []string{f.ID, f.Kind, f.Preview, when.Minute(f.Last), strconv.Itoa(f.Copies()), a.whereFound(f), state})
	}
	a.out.Table([]term.Column{
		{Heading: "ID", Style: term.Yellow},
		{Heading: "KIND", Least: 10},
		{Heading: "PREVIEW", Least: 12},
		{Heading: "LAST SEEN"},
		{Heading: "COPIES", Right: true, Optional: true},
		{Heading: "WHERE", Least: 12},
		{},
	}, rows)
}

// whereFound names the first place of a finding, as show takes it, and counts the other files.
func (a *app) whereFound(f *secrets.Finding) string {
	first := f.Places[0]
	where := fmt.Sprintf("%s:%d", handle(a.opened.SessionOf(first.File), first.File), first.Line)
	if len(f.Places) > 1 {
		where += fmt.Sprintf(" +%d", len(f.Places)-1)
	}
	return where
}

// listPlaces prints a row for each file that holds one of findings.
func (a *app) listPlaces(findings []*secrets.Finding) {
	var rows [][]string
	for _, f := range findings {
		for _, place := range f.Places {
			session := a.opened.SessionOf(place.File)
			where := fmt.Sprintf("%s:%d", handle(session, place.File), place.Line)
			rows = append(rows, []string{f.ID, where, strconv.Itoa(place.Copies), a.opened.Latest(place.File).Path})
		}
	}
	a.say("")
	a.out.Table([]term.Column{
		{Heading: "ID", Style: term.Yellow},
		{Heading: "WHERE"},
		{Heading: "COPIES", Right: true},
		{Heading: "FILE", Least: 20, KeepEnd: true},
	}, rows)
}

func (a *app) findingJSON(f *secrets.Finding, onDisk bool) findingJSON {
	row := findingJSON{
		ID: f.ID, Kind: f.Kind, Preview: f.Preview, Sessions: []string{}, Copies: f.Copies(),
		First: jsonTime(f.First), Last: jsonTime(f.Last), OnDisk: onDisk, Harmless: f.Harmless,
	}
	for _, place := range f.Places {
		var id string
		if session := a.opened.SessionOf(place.File); session != nil {
			id = session.ID
			row.Sessions = append(row.Sessions, id)
		}
		row.Files = append(row.Files, findingPlaceJSON{id, a.opened.Latest(place.File).Path, place.Line, place.Copies})
	}
	slices.Sort(row.Sessions)
	row.Sessions = slices.Compact(row.Sessions)
	return row
}
