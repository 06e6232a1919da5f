package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/rank"
)

type searchCmd struct {
	Words    []string `arg:"" name:"word" sep:"none" help:"What you remember, in any order. A phrase in quotes must occur."`
	MaxCount uint     `short:"n" default:"10" placeholder:"N" help:"List at most N sessions. The default is 10, and 0 lists all."`
	projectFlag
	filterFlags
	jsonFlag
}

func (searchCmd) Help() string {
	return `It ranks the sessions of all projects by their titles, prompts, replies, paths, commands and errors, ` +
		`those of their subagents included. A word matches in any inflection, as a part of an identifier, or with a typo. ` +
		`Each row starts with ID:LINE, for "scrollback show ID --lines LINE". ` +
		`The exit status is 0 for a match, 1 for none and 2 for an error.`
}

func (c *searchCmd) Run(a *app) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	filter.Projects, err = a.projects(opened, c.Project)
	if _, unknown := errors.AsType[*query.NoProjectError](err); unknown {
		a.notef("%v", err)
		return exitStatus(exitNoMatch) // as in grep
	}
	if err != nil {
		return err
	}
	ranking, err := c.rank(a, opened, filter)
	if err != nil {
		return err
	}
	unread, err := c.print(a, ranking)
	if err != nil {
		return err
	}
	damaged := a.noteGaps(opened, slices.Concat(ranking.Gaps, unread))
	if len(ranking.Hits) > 0 {
		a.noteRanking(ranking)
	} else if err := a.noteWhatGrepFinds(opened, ranking, filter); err != nil {
		return err
	}
	switch {
	case damaged:
		return exitStatus(exitGrepFailed)
	case len(ranking.Hits) == 0:
		return exitStatus(exitNoMatch)
	}
	return nil
}

// rank ranks the sessions. The shell has taken off any quotes that were typed
// around an argument, so one with several words is first tried as a phrase.
func (c *searchCmd) rank(a *app, opened *archive.Archive, filter archive.Filter) (*rank.Ranking, error) {
	ranker, err := openRanker(opened)
	if err != nil {
		return nil, err
	}
	defer ranker.Close()

	asTyped := strings.Join(c.Words, " ")
	q := rank.Query{Text: withPhrases(c.Words), Filter: filter, Limit: countFlag(&c.MaxCount, 0)}
	ranking, err := ranker.Rank(context.Background(), q)
	if errors.Is(err, rank.ErrNoWords) {
		return nil, fmt.Errorf("%w; `scrollback grep -F` finds any text", err)
	}
	if err != nil || len(ranking.Hits) > 0 || q.Text == asTyped {
		return ranking, err
	}
	q.Text = asTyped
	ranking, err = ranker.Rank(context.Background(), q)
	if err == nil && len(ranking.Hits) > 0 {
		a.notef("no session has those words as a phrase, so these are ranked by each of them")
	}
	return ranking, err
}

// openRanker prepares for ranking, and shows progress if the word index has to be built.
func openRanker(opened *archive.Archive) (*rank.Ranker, error) {
	progress := term.NewProgress("indexing", true)
	defer progress.Clear()
	return rank.Open(opened, progress.Update)
}

// withPhrases joins arguments, with quotes around each that has several words, unless any has quotes of its own.
func withPhrases(args []string) string {
	if strings.ContainsAny(strings.Join(args, ""), `"“”`) {
		return strings.Join(args, " ")
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if len(strings.Fields(arg)) > 1 {
			args[i] = `"` + arg + `"`
		}
	}
	return strings.Join(args, " ")
}
