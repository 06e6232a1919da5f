package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/kballard/go-shellquote"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/parallel"
	"scrollback/internal/rank"
	"scrollback/objects"
)

type rankedJSON struct {
	Session string          `json:"session"`
	Agent   string          `json:"agent"`
	Line    int             `json:"line"`
	Score   float64         `json:"score"`
	Title   string          `json:"title"`
	Project string          `json:"project"`
	Client  string          `json:"client"`
	Time    *time.Time      `json:"time"`
	Text    string          `json:"text"`
	Marks   [][2]int        `json:"marks"`
	Kind    transcript.Kind `json:"kind"`
	Host    string          `json:"host"`
	ID      string          `json:"id"`
	Version string          `json:"version,omitempty"`
	Part    int             `json:"part,omitempty"`
}

// print prints a row for each hit, and returns the parts of the archive whose passages it could not read.
func (c *searchCmd) print(a *app, ranking *rank.Ranking) (unread []search.Gap, err error) {
	const excerptSize = 200
	type row struct {
		hit     *rank.Hit
		excerpt rank.Excerpt
		err     error
	}
	readRow := func(hit *rank.Hit) row {
		excerpt, err := ranking.Excerpt(hit, excerptSize, nil)
		return row{hit, excerpt, err}
	}
	a.out.Page()
	for read := range parallel.Map(slices.Values(ranking.Hits), readRow) {
		hit, excerpt, err := read.hit, read.excerpt, read.err
		if errors.Is(err, objects.ErrDamaged) {
			unread = append(unread, search.Gap{File: excerpt.File, Err: err})
		} else if err != nil {
			return nil, err
		}
		place := wording.PlaceOf(hit.Session, &excerpt)
		switch {
		case c.JSON:
			a.out.JSON(a.rankedAsJSON(hit, &excerpt, place))
		case a.out.Terminal:
			if hit != ranking.Hits[0] {
				a.out.Printf("\n")
			}
			a.printRankedOnTerminal(hit, &excerpt, place)
		default:
			a.printRankedPlain(hit, &excerpt, place)
		}
	}
	return unread, nil
}

func (a *app) rankedAsJSON(hit *rank.Hit, excerpt *rank.Excerpt, place wording.Place) rankedJSON {
	s := hit.Session
	row := rankedJSON{
		Session: s.ID, Line: excerpt.Line, Score: math.Round(hit.Score*1e4) / 1e4,
		Title: s.Title, Project: a.projectOf(s), Client: s.Client, Time: jsonTime(excerpt.Time),
		Text: excerpt.Text, Marks: append([][2]int{}, excerpt.Marks...), Kind: excerpt.Kind, Host: s.Host,
		ID: place.ID, Version: place.Version, Part: place.Part,
	}
	if excerpt.File != nil {
		row.Agent = agentOf(excerpt.File)
	}
	return row
}

// printRankedPlain prints a hit for a pipe, as one line of fields between tabs.
func (a *app) printRankedPlain(hit *rank.Hit, excerpt *rank.Excerpt, place wording.Place) {
	s := hit.Session
	fields := []string{place.String(), when.Minute(excerpt.Time), cmp.Or(a.projectOf(s), s.Folder), title(s), excerpt.Text}
	for i, field := range fields {
		fields[i] = term.Line(field)
	}
	a.out.Printf("%s\n", strings.Join(fields, "\t"))
}

// printRankedOnTerminal prints a heading for a hit, and below it the excerpt with the query's words painted.
func (a *app) printRankedOnTerminal(hit *rank.Hit, excerpt *rank.Excerpt, place wording.Place) {
	const indent = "    "
	where := term.Line(place.String())
	about := a.describe(hit.Session, a.out.Columns-term.Width(where)-2)
	a.out.Printf("%s  %s\n", a.out.Paint(term.Yellow, where), about)
	paint := func(word string) string { return a.out.Paint(term.Match, term.Line(word)) }
	text := ansi.Wrap(excerpt.Marked(term.Line, paint), max(20, a.out.Columns-len(indent)), "")
	for line := range strings.Lines(text) {
		a.out.Printf("%s%s\n", indent, strings.TrimSuffix(line, "\n"))
	}
}

// noteRanking says which words were not found as typed, and how many sessions were left out.
func (a *app) noteRanking(ranking *rank.Ranking) {
	for _, note := range wording.RankingNotes(ranking, "`scrollback grep`") {
		a.notef("%s", note)
	}
	if ranking.Omitted > 0 && a.out.Terminal {
		a.notef("%s; -n 0 lists all", wording.Omitted(ranking))
	}
}

// noteWhatGrepFinds follows a search that found nothing. It says so, and shows the first lines that grep finds.
func (a *app) noteWhatGrepFinds(opened *archive.Archive, ranking *rank.Ranking, filter archive.Filter) error {
	const shown = 5
	warnf("no prompt, reply, command or error matches") // at once, since grep can take a while
	q := ranking.GrepQuery(filter)
	var rows []string
	gaps, err := search.Grep(context.Background(), opened, q, func(hit *search.Hit) bool {
		lead, text, tail := wording.Around(hit.Text, append(hit.Spans(1), [2]int{})[0], 30, 80)
		name := term.Line(handle(hit.Session, hit.File)) + atFlag(hit)
		rows = append(rows, fmt.Sprintf("\n  %s:%d:%s:%s%s%s", name, hit.Line, hit.Kind, lead, text, tail))
		return len(rows) < shown
	})
	if err != nil {
		return err
	}
	a.noteGaps(opened, gaps)
	if len(rows) == 0 {
		a.notef("`scrollback grep` searches tool output too, and finds nothing either")
		return nil
	}
	command := []string{"scrollback", "grep", "-iF"}
	for _, pattern := range q.Patterns {
		command = append(command, "-e", pattern)
	}
	a.notef("`%s` searches tool output too, and finds:%s", shellquote.Join(command...), strings.Join(rows, ""))
	return nil
}
