package mcpserver

import (
	"cmp"
	"errors"

	"scrollback/archive/search"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/rank"
	"scrollback/objects"
)

type rankInput struct {
	Query string `json:"query" jsonschema:"A few words about the topic, such as: uv reinstall cache. A phrase in double quotes must occur."`
	Limit uint8  `json:"limit,omitempty" jsonschema:"The most sessions to give. The default is 10."`
	filterInput
	pageInput
}

func (r *request) rank(in rankInput) (string, error) {
	const excerptSize = 300
	filter, err := r.filter(in.filterInput)
	if err != nil {
		return "", err
	}
	ranker, err := rank.Open(r.reader.Archive, nil)
	if err != nil {
		return "", err
	}
	defer ranker.Close()
	ranking, err := ranker.Rank(r.ctx, rank.Query{Text: in.Query, Filter: filter, Limit: int(cmp.Or(in.Limit, 10))})
	if err != nil {
		return "", err
	}
	page := r.page(in.pageInput)
	if len(ranking.Hits) == 0 {
		const note = "no prompt, reply, command or error matches, so the search tool was run on all text, tool output too"
		return r.grep(ranking.GrepQuery(filter), page, note)
	}
	gaps := ranking.Gaps
	for _, hit := range ranking.Hits {
		excerpt, err := ranking.Excerpt(hit, excerptSize, r.Filter)
		if errors.Is(err, objects.ErrDamaged) {
			gaps = append(gaps, search.Gap{File: excerpt.File, Err: err})
		} else if err != nil {
			return page.finish(err, "")
		}
		place := wording.PlaceOf(hit.Session, &excerpt)
		if place.Version != "" {
			place.ID += " at=" + place.Version
		}
		page.row("# %s", r.describe(hit.Session))
		if !page.row("%s:%d:%s: %s", term.Line(place.ID), place.Line, excerpt.Kind, term.Line(excerpt.Text)) {
			break
		}
	}
	notes := append(gapNotes(gaps), wording.RankingNotes(ranking, "the search tool")...)
	if ranking.Omitted > 0 {
		notes = append(notes, wording.Omitted(ranking))
	}
	return page.finish(nil, "", notes...)
}
