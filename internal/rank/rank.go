// Package rank finds the sessions that some half-remembered words are most likely about.
//
// query.go turns what was typed into keywords, score.go ranks with the word index
// alone, and excerpt.go reads the best passage back from the archive.
package rank

import (
	"context"
	"errors"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/internal/postings"
	"scrollback/internal/words"
)

// A Ranker searches an archive as it stood when the Ranker was opened. It is safe for concurrent use.
type Ranker struct {
	archive  *archive.Archive
	index    *postings.Index
	sessions []*document
}

// Open prepares to search a. If the word index lacks anything, that takes a
// while, and progress, if set, is told how many of the bytes to be read have been.
func Open(a *archive.Archive, progress func(done, total int64)) (*Ranker, error) {
	index, err := a.WordIndex(progress)
	if err != nil {
		return nil, err
	}
	r := &Ranker{archive: a, index: index}
	r.listSessions()
	return r, nil
}

// Close releases the word index. No search may be running.
func (r *Ranker) Close() { r.index.Close() }

// A Query is what to rank by, and among what.
type Query struct {
	// Text is some words, of which any may match. Those in double quotes must occur, together and in order.
	Text string
	// Unfinished says that the last word may be only the start of one, as while it is being typed.
	Unfinished bool

	Filter archive.Filter
	// AgentsOf, if set, ranks this session's subagents instead of sessions.
	AgentsOf *archive.Session
	Limit    int // the most hits wanted; 0 means all
}

// ErrNoWords means that a query has nothing to rank by.
var ErrNoWords = errors.New("there is no word to search for")

// A Ranking is the answer to a Query.
type Ranking struct {
	Hits []*Hit // the best first
	// Omitted counts the hits beyond the limit. With a phrase it is an upper bound, since those were not read.
	Omitted int

	Phrases   []string // the quoted parts of the query
	Corrected []string // the words that occur nowhere, and for which others one slip away were taken
	Unknown   []string // the words that occur nowhere, and have no such neighbour
	Gaps      []search.Gap

	text     string
	archive  *archive.Archive
	keywords []*keyword
}

// A Hit is a session or a subagent that matches.
type Hit struct {
	Session *archive.Session
	Agent   *archive.File // set only if the query has AgentsOf
	Score   float64       // comparable only with those of the same Ranking

	best located
}

// Rank answers a query.
func (r *Ranker) Rank(ctx context.Context, q Query) (*Ranking, error) {
	documents := r.selectDocuments(q)
	parsed, err := r.parse(q, documents)
	if err != nil {
		return nil, err
	}
	ranking := &Ranking{
		Corrected: parsed.corrected, Unknown: parsed.unknown,
		text: q.Text, archive: r.archive, keywords: parsed.keywords,
	}
	for _, p := range parsed.phrases {
		ranking.Phrases = append(ranking.Phrases, p.text)
	}
	for _, d := range documents {
		ranking.Gaps = append(ranking.Gaps, d.gaps...)
	}
	matches := score(parsed, documents)
	for i, m := range matches {
		if q.Limit > 0 && len(ranking.Hits) == q.Limit {
			ranking.Omitted = len(matches) - i
			break
		}
		found, err := ranking.confirmPhrases(ctx, m, parsed.phrases)
		if err != nil {
			return nil, err
		}
		if found {
			ranking.Hits = append(ranking.Hits, &Hit{Session: m.session, Agent: m.agent, Score: m.score, best: m.best})
		}
	}
	return ranking, nil
}

// selectDocuments returns what a query ranks.
func (r *Ranker) selectDocuments(q Query) []*document {
	if q.AgentsOf != nil {
		return r.listAgents(q.AgentsOf)
	}
	return slices.DeleteFunc(slices.Clone(r.sessions), func(d *document) bool {
		return !r.archive.Selects(q.Filter, d.session)
	})
}

// GrepQuery returns the search of all text, tool output included, that comes
// nearest to the query: for its phrases if it has any, and otherwise for its words.
func (r *Ranking) GrepQuery(filter archive.Filter) search.Query {
	patterns := r.Phrases
	if len(patterns) == 0 {
		patterns = strings.Fields(strings.Join(splitAtQuotes(r.text), " "))
		isCommon := func(word string) bool { return words.IsCommon(words.Fold(word)) }
		if telling := slices.DeleteFunc(slices.Clone(patterns), isCommon); len(telling) > 0 {
			patterns = telling
		}
	}
	return search.Query{Patterns: patterns, Fixed: true, IgnoreCase: true, MaxPerFile: 1, Filter: filter}
}
