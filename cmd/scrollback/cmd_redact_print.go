package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/secrets"
	"scrollback/cmd/scrollback/internal/term"
)

// A redactReport prints what a redaction will change, and then what it has.
type redactReport struct {
	app           *app
	cmd           *redactCmd
	plan          *secrets.Plan
	leftInArchive []secrets.Leftover
}

// A redactionJSON is one file that holds a value, or a place that cannot be cleaned.
type redactionJSON struct {
	Session  string `json:"session"`
	Path     string `json:"path"` // as the archive has it, or else absolute
	Copies   int    `json:"copies"`
	Archived bool   `json:"archived"`
	OnDisk   bool   `json:"on_disk"`
	Executed bool   `json:"redacted"`
	Problem  string `json:"problem,omitempty"` // why a copy stays

	changes bool // there is something to overwrite
}

// rows returns a row for each file, in which its archived versions and its copies on disk come together.
func (r redactReport) rows() []*redactionJSON {
	var rows []*redactionJSON
	byFile := map[*archive.File]*redactionJSON{}
	byPath := map[string]*redactionJSON{}
	for _, copies := range r.plan.Archive.Files {
		row := &redactionJSON{Session: copies.File.Session, Path: r.app.opened.Latest(copies.File).Path, Archived: true}
		row.Copies = copies.Tally.Total().Copies
		row.changes = row.Copies > 0
		rows = append(rows, row)
		byFile[copies.File] = row
		byPath[row.Path] = row
	}
	for _, file := range r.plan.Disk {
		row := byFile[file.Archived]
		if row == nil {
			row = &redactionJSON{Session: file.Session, Path: file.Path}
			rows = append(rows, row)
		}
		row.Copies = max(row.Copies, file.Tally.Total().Copies)
		row.OnDisk = true
		row.changes = row.changes || row.Copies > 0 && file.Obstacle == nil && !r.cmd.ArchiveOnly
		if file.Obstacle != nil && !r.cmd.ArchiveOnly {
			row.Problem = file.Obstacle.Error()
		}
	}
	for _, left := range slices.Concat(r.leftInArchive, secrets.LeftAside(r.app.opened)) {
		if row := byPath[left.Path]; row != nil {
			row.Problem = left.Why.Error()
		} else {
			rows = append(rows, &redactionJSON{Session: left.Session, Path: left.Path, Problem: left.Why.Error()})
		}
	}
	for _, row := range rows {
		row.Path = r.plan.Hide(row.Path)
		row.Problem = r.plan.Hide(row.Problem)
	}
	slices.SortStableFunc(rows, func(a, b *redactionJSON) int { return cmp.Compare(a.Session, b.Session) })
	return rows
}

// changing returns the rows in which something is overwritten.
func (r redactReport) changing() []*redactionJSON {
	return slices.DeleteFunc(r.rows(), func(row *redactionJSON) bool { return !row.changes })
}

// copies counts the copies that are overwritten.
func (r redactReport) copies() (copies int) {
	for _, row := range r.changing() {
		copies += row.Copies
	}
	return copies
}

// summary words how much changes, such as "5 copies in 3 files".
func (r redactReport) summary() string {
	return english.Plural(r.copies(), "copy", "copies") + " in " + count(len(r.changing()), "file")
}

// list prints, for a person, the files that will change.
func (r redactReport) list() {
	if r.cmd.JSON {
		return
	}
	var cells [][]string
	for _, row := range r.changing() {
		var where []string
		if row.Archived {
			where = append(where, "archive")
		}
		if row.OnDisk && row.Problem == "" && !r.cmd.ArchiveOnly {
			where = append(where, "disk")
		}
		session := row.Session
		if target, err := r.app.opened.Resolve(session); err == nil {
			session = target.Session.ShortID
		}
		cells = append(cells, []string{cmp.Or(session, "-"), strconv.Itoa(row.Copies), strings.Join(where, ", "), r.app.tilde(row.Path)})
	}
	r.app.out.Table([]term.Column{
		{Heading: "SESSION", Style: term.Yellow},
		{Heading: "COPIES", Right: true},
		{Heading: "IN"},
		{Heading: "FILE", Least: 20, KeepEnd: true},
	}, cells)
}

// finish prints the outcome, and returns the exit status.
func (r redactReport) finish() error {
	a := r.app
	switch {
	case r.cmd.JSON:
		for _, row := range r.rows() {
			row.Executed = row.changes && !r.cmd.DryRun
			a.out.JSON(row)
		}
	case r.copies() == 0:
		a.out.Printf("no copy is left that can be redacted\n")
	case r.cmd.DryRun:
		a.out.Printf("would redact %s\n", r.summary())
	default:
		a.out.Printf("redacted %s\n", r.summary())
	}
	r.advise()
	left := slices.Concat(r.leftInArchive, secrets.LeftAside(a.opened))
	if !r.cmd.ArchiveOnly {
		left = slices.Concat(left, r.plan.LeftOnDisk())
	}
	for _, place := range left {
		a.notef("%s", term.Line(r.plan.Hide(fmt.Sprintf("not cleaned: %s: %v", a.tilde(place.Path), place.Why))))
	}
	if len(left) > 0 && !r.cmd.DryRun {
		return exitStatus(exitPartial)
	}
	return nil
}

// advise notes what the person has still to do.
func (r redactReport) advise() {
	a := r.app
	if r.cmd.ArchiveOnly && len(r.plan.Disk) > 0 {
		a.notef("the clients still have it in %s; `scrollback redact --reapply` takes it out later", count(len(r.plan.Disk), "file"))
	}
	if r.cmd.Reapply || r.cmd.DryRun {
		return
	}
	if a.hasRemote() {
		a.notef("`scrollback push` makes it unreachable on the remote, whose host may retain old objects; " +
			"other machines clean their archives when they next pull")
	}
	a.notef("rotate the secret if you have not: it has been sent to a model's provider, and may be in other backups")
}
