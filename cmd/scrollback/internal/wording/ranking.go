package wording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"scrollback/archive"
	"scrollback/internal/conversation"
	"scrollback/internal/rank"
)

// A Place is what `show` must be given to print a passage.
type Place struct {
	ID      string
	Line    int
	Part    int    // counted from 1, if the session lies in several files
	Version string // if only an older version has the passage
}

// PlaceOf returns the place of an excerpt from session s.
func PlaceOf(s *archive.Session, e *rank.Excerpt) Place {
	if e.File == nil {
		return Place{ID: s.ShortID, Line: e.Line}
	}
	place := Place{ID: conversation.Handle(s, e.File), Line: e.Line}
	if len(s.Parts) > 1 {
		place.Part = slices.Index(s.Parts, e.File) + 1
	}
	if e.Version != e.File.Best() {
		place.Version = e.Version.Commit.Short()
	}
	return place
}

// String returns ID:LINE, and any flags that `show` needs as well.
func (p Place) String() string {
	text := fmt.Sprintf("%s:%d", p.ID, p.Line)
	if p.Part > 0 {
		text += fmt.Sprint(" --part ", p.Part)
	}
	if p.Version != "" {
		text += " --at " + p.Version
	}
	return text
}

// RankingNotes says which words of a query were not found as they were typed. Grep names the search of all text.
func RankingNotes(ranking *rank.Ranking, grep string) (notes []string) {
	const absent = "no prompt, reply, command or error has "
	if len(ranking.Corrected) > 0 {
		notes = append(notes, absent+quoted(ranking.Corrected)+", so a typo was assumed; "+grep+" searches tool output too")
	}
	if len(ranking.Unknown) > 0 {
		notes = append(notes, absent+quoted(ranking.Unknown)+"; "+grep+" searches tool output too")
	}
	return notes
}

func quoted(words []string) string {
	var each []string
	for _, word := range words {
		each = append(each, strconv.Quote(word))
	}
	return strings.Join(each, " or ")
}

// Omitted says how many sessions a ranking left out for its limit.
func Omitted(ranking *rank.Ranking) string {
	if len(ranking.Phrases) > 0 {
		return "up to " + Count(ranking.Omitted, "more session") + " may match"
	}
	return Count(ranking.Omitted, "more session") + " matched less well"
}
