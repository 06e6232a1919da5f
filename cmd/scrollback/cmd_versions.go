package main

import (
	"time"

	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type versionsCmd struct {
	ID string `arg:"" help:"A session or subagent: its id, the start of that, or a session's name."`
	jsonFlag
}

func (versionsCmd) Help() string {
	return `Pass a version to "show --at" or "restore --at". The size is the transcript's.`
}

type versionJSON struct {
	Version   string    `json:"version"`
	Time      time.Time `json:"time"`
	Bytes     int64     `json:"bytes"`
	Host      string    `json:"host"`
	Rewritten bool      `json:"rewritten"`
	Default   bool      `json:"default"`
}

func (c *versionsCmd) Run(a *app) error {
	opened, err := a.open()
	if err != nil {
		return err
	}
	target, err := opened.Resolve(c.ID)
	if err != nil {
		return err
	}
	revisions, err := opened.Revisions(target)
	if err != nil {
		return err
	}
	a.out.Page()
	var rows [][]string
	for _, r := range revisions {
		row := versionJSON{
			Version: r.Commit.Short(), Time: r.Time, Bytes: r.Size, Host: r.Host,
			Rewritten: r.Rewritten, Default: r.Default,
		}
		if c.JSON {
			a.out.JSON(row)
			continue
		}
		change := count(r.Files, "file") + " changed"
		if r.Rewritten {
			change += ", transcript rewritten"
		}
		if row.Default {
			change += " (default)"
		}
		rows = append(rows, []string{row.Version, when.Minute(r.Time), r.Host, size(r.Size), change})
	}
	a.out.Table([]term.Column{
		{Heading: "VERSION", Style: term.Yellow}, {Heading: "ARCHIVED"}, {Heading: "HOST", Least: 8},
		{Heading: "SIZE", Right: true}, {Heading: "CHANGE"},
	}, rows)
	return nil
}
