package main

import (
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type commitJSON struct {
	Commit       string    `json:"commit"`
	Time         time.Time `json:"time"`
	Host         string    `json:"host"`
	Machine      string    `json:"machine"`
	Sequence     uint64    `json:"sequence"`
	FilesChanged int       `json:"files_changed"`
	FilesGone    int       `json:"files_gone"`
	FilesRemoved int       `json:"files_removed"`
}

func (c *logCmd) listCommits(a *app, opened *archive.Archive, filter archive.Filter) error {
	commits, err := opened.Commits()
	if err != nil {
		return err
	}
	var rows [][]string
	listed := uint(0)
	for _, commit := range slices.Backward(commits) {
		if !filter.Overlaps(commit.Time, commit.Time) || c.Host != "" && !strings.EqualFold(c.Host, commit.Host) {
			continue
		}
		if listed++; c.MaxCount > 0 && listed > c.MaxCount {
			break
		}
		row := commitJSON{Commit: commit.ID.Short(), Time: commit.Time, Host: commit.Host, Machine: commit.Machine, Sequence: commit.Seq}
		for _, change := range commit.Changes {
			if change.Gone {
				row.FilesGone++
			} else {
				row.FilesChanged++
			}
		}
		if commit.Removal != nil {
			row.FilesRemoved = len(commit.Removal.Files)
		}
		if c.JSON {
			a.out.JSON(row)
			continue
		}
		var what []string
		note := func(n int, noun, verb string) {
			if n > 0 {
				what = append(what, count(n, noun)+" "+verb)
			}
		}
		note(row.FilesChanged, "file", "changed")
		note(row.FilesGone, "file", "gone from the source")
		note(row.FilesRemoved, "file", "removed from the archive")
		note(len(commit.Refilings), "session", "moved")
		note(len(commit.Tombstones), "item", "forgotten")
		note(len(commit.Lifted), "item", "let back in")
		rows = append(rows, []string{row.Commit, when.Minute(commit.Time), commit.Host, strings.Join(what, ", ")})
	}
	a.out.Table([]term.Column{{Heading: "VERSION", Style: term.Yellow}, {Heading: "TIME"}, {Heading: "HOST"}, {Heading: "CHANGE"}}, rows)
	return nil
}
