package picker

import (
	"context"
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/rank"
)

// A rankedMsg brings the ranking of a list's entries for one query.
type rankedMsg struct {
	list    *list
	request int
	filter  archive.Filter
	ranking *rank.Ranking // empty if the query has no word
	err     error
}

// startRanking returns the command that ranks a list's entries by its query. The rows stay as they are until that is done.
func (m *model) startRanking(l *list, filter archive.Filter) tea.Cmd {
	ctx, cancel := context.WithCancel(context.Background())
	l.stopRanking = cancel
	msg := rankedMsg{list: l, request: l.request, filter: filter}
	q := rank.Query{Text: l.query, Unfinished: true, Filter: filter}
	if l.parent != nil {
		q.AgentsOf = l.parent.session
	}
	return func() tea.Msg {
		msg.ranking, msg.err = m.Ranker.Rank(ctx, q)
		if msg.err != nil {
			msg.ranking = &rank.Ranking{}
		}
		return msg
	}
}

// showRanked puts a list in the order of a ranking, unless the query has changed
// since. It then starts the search of all text, and handles the keys that were held back.
func (m *model) showRanked(msg rankedMsg) tea.Cmd {
	l := msg.list
	if msg.request != l.request {
		return nil
	}
	l.stop()
	byTarget := l.entriesByTarget()
	var ranked []*entry
	hits := map[*entry]*rank.Hit{}
	for _, hit := range msg.ranking.Hits {
		if e := byTarget[archive.Target{Session: hit.Session, Agent: hit.Agent}]; e != nil {
			ranked = append(ranked, e)
			hits[e] = hit
		}
	}
	m.arrange(l, msg.filter, ranked)
	l.ranking = msg.ranking
	l.hits = hits
	if msg.err != nil && !errors.Is(msg.err, rank.ErrNoWords) {
		l.trouble = msg.err.Error()
	} else if len(msg.ranking.Gaps) > 0 {
		l.trouble = incomplete
	}

	commands := []tea.Cmd{m.startSearch(l, msg.filter)}
	held := m.heldKeys
	m.heldKeys = nil
	for _, key := range held {
		commands = append(commands, m.key(key))
	}
	return tea.Batch(commands...)
}

// mustHold reports whether a key has to wait for the ranking that is under way. One that
// moves or chooses does, since it is meant for the rows that the query will give, and so does any after it.
func (m *model) mustHold(key tea.KeyPressMsg) bool {
	choosing := []string{
		"up", "ctrl+p", "down", "ctrl+n", "pgup", "pgdown", "home", "end", "tab", "right", "ctrl+o", "ctrl+g", "enter", "ctrl+j",
	}
	return m.top().stopRanking != nil && (len(m.heldKeys) > 0 || slices.Contains(choosing, key.String()))
}

// An excerptMsg brings the best passage of a ranked entry.
type excerptMsg struct {
	list     *list
	ranking  *rank.Ranking
	match    *match
	openPage bool
}

// loadExcerpt returns the command that reads the best passage of an entry of the top list, or nil if there is none to read.
func (m *model) loadExcerpt(e *entry, thenOpenPage bool) tea.Cmd {
	const size = 500
	l := m.top()
	hit := l.hits[e]
	if hit == nil || l.matches[e] != nil {
		return nil
	}
	msg := excerptMsg{list: l, ranking: l.ranking, openPage: thenOpenPage}
	return func() tea.Msg {
		excerpt, err := msg.ranking.Excerpt(hit, size, nil)
		paint := func(word string) string { return m.Paint(term.Match, term.Line(word)) }
		msg.match = &match{
			entry: e, file: excerpt.File, line: excerpt.Line, kind: excerpt.Kind,
			older:   excerpt.File != nil && excerpt.Version != excerpt.File.Best(),
			painted: excerpt.Marked(term.Line, paint),
		}
		if len(excerpt.Marks) > 0 {
			msg.match.text = excerpt.Text[excerpt.Marks[0][0]:excerpt.Marks[0][1]]
		}
		if err != nil {
			msg.match.painted = term.Line("(" + err.Error() + ")")
		}
		return msg
	}
}

// showExcerpt keeps a passage for the preview, unless the list has been ranked again since.
func (m *model) showExcerpt(msg excerptMsg) tea.Cmd {
	m.reading = false
	if msg.list.ranking != msg.ranking {
		return nil
	}
	msg.list.matches[msg.match.entry] = msg.match
	if msg.openPage && msg.list == m.top() {
		return m.openPage(msg.match.entry)
	}
	return nil
}
