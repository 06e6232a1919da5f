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

// listCommits prints the archive's commits, newest first.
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
		if c.MaxCount > 0 && listed == c.MaxCount {
			break
		}
		listed++
		row := newCommitJSON(commit)
		if c.JSON {
			a.out.JSON(row)
		} else {
			rows = append(rows, []string{row.Commit, when.Minute(row.Time), row.Host, describeCommit(commit, row)})
		}
	}
	a.out.Table([]term.Column{
		{Heading: "VERSION", Style: term.Yellow}, {Heading: "TIME"}, {Heading: "HOST"}, {Heading: "CHANGE"},
	}, rows)
	return nil
}

func newCommitJSON(commit *archive.Commit) commitJSON {
	row := commitJSON{
		Commit: commit.ID.Short(), Time: commit.Time, Host: commit.Host, Machine: commit.Machine, Sequence: commit.Seq,
	}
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
	return row
}

// describeCommit says in words what a commit did.
func describeCommit(commit *archive.Commit, counts commitJSON) string {
	var parts []string
	add := func(n int, noun, what string) {
		if n > 0 {
			parts = append(parts, count(n, noun)+" "+what)
		}
	}
	add(counts.FilesChanged, "file", "changed")
	add(counts.FilesGone, "file", "gone from the source")
	add(counts.FilesRemoved, "file", "removed from the archive")
	add(len(commit.Refilings), "session", "moved")
	add(len(commit.Tombstones), "item", "forgotten")
	add(len(commit.Lifted), "item", "let back in")
	if commit.Redaction != nil {
		add(len(commit.Redaction.Rules), "value", "redacted")
		add(len(commit.Redaction.Replacements), "file version", "cleaned")
	}
	return strings.Join(parts, ", ")
}
