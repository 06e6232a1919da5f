package picker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
)

// incomplete is a list's trouble when a search had gaps.
const incomplete = "not all could be searched"

// typingPause is how long the keys must rest before all text is searched.
const typingPause = 120 * time.Millisecond

// A match is the best passage of a ranked entry, or else the first place where an entry's text holds the query.
type match struct {
	entry *entry
	file  *archive.File // nil if only the title matches, and the session has no file to show
	line  int
	kind  transcript.Kind
	older bool // only an older version has it

	before, after []string
	painted       string // the line, with what matches painted
	text          string // the first thing that is painted
}

// A textSearch looks for the query as it stands in all text, since ranking leaves out
// tool output. It runs until it is done or cancelled, and then closes found.
type textSearch struct {
	list    *list
	cancel  context.CancelFunc
	found   chan *match
	trouble string // to be read once found is closed
}

// A hitsMsg brings the matches that a search has found since the last.
type hitsMsg struct {
	search  *textSearch
	matches []*match
	done    bool
}

// startSearch looks for the query in the text of the entries that were not ranked, in the background.
func (m *model) startSearch(l *list, filter archive.Filter) tea.Cmd {
	ctx, cancel := context.WithCancel(context.Background())
	// An entry has one match at most, so a send never blocks.
	s := &textSearch{list: l, cancel: cancel, found: make(chan *match, len(l.entries))}
	l.search = s
	q := search.Query{
		Patterns: []string{strings.TrimSpace(l.query)}, Fixed: true, IgnoreCase: true,
		MaxPerFile: 1, Before: 2, After: 8, Filter: filter,
	}
	if len(l.ranking.Phrases) > 0 {
		q.Patterns = l.ranking.Phrases
	}
	unmatched := l.entriesByTarget()
	maps.DeleteFunc(unmatched, func(_ archive.Target, e *entry) bool { return l.hits[e] != nil })
	if l.parent != nil {
		q.Target.Session = l.parent.session
	}
	go func() {
		defer close(s.found)
		select {
		case <-ctx.Done():
			return
		case <-time.After(typingPause):
		}
		gaps, err := search.Grep(ctx, m.Archive, q, func(hit *search.Hit) bool {
			key := archive.Target{Session: hit.Session}
			if q.Target.Session != nil {
				key.Agent = hit.File
			}
			if e := unmatched[key]; e != nil {
				delete(unmatched, key)
				s.found <- m.newMatch(e, hit)
			}
			return len(unmatched) > 0
		})
		if err != nil {
			s.trouble = err.Error()
		} else if len(gaps) > 0 {
			s.trouble = incomplete
		}
	}()
	return s.next
}

// newMatch copies only what a preview can show, since a line may be megabytes long.
func (m *model) newMatch(e *entry, hit *search.Hit) *match {
	const room = 300
	openings := func(lines []string) (cut []string) {
		for _, line := range lines {
			line = wording.Opening(line, room)
			if line != "" {
				cut = append(cut, strings.Clone(line))
			}
		}
		return cut
	}
	lead, text, tail := wording.Around(hit.Text, append(hit.Spans(1), [2]int{})[0], 60, room)
	return &match{
		entry: e, file: hit.File, line: hit.Line, kind: hit.Kind, older: hit.Version != hit.File.Best(),
		before: openings(hit.Before), after: openings(hit.After), painted: lead + m.Paint(term.Match, text) + tail, text: text,
	}
}

// next waits for a match, and takes any others that are ready.
func (s *textSearch) next() tea.Msg {
	msg := hitsMsg{search: s}
	for len(msg.matches) == 0 || len(s.found) > 0 {
		found, open := <-s.found
		if !open {
			msg.done = true
			break
		}
		msg.matches = append(msg.matches, found)
	}
	return msg
}

// deliver adds matches to the end of the list, so that the row under the cursor stays there.
func (s *textSearch) deliver(msg hitsMsg) tea.Cmd {
	l := s.list
	if l.search != s {
		return nil
	}
	for _, found := range msg.matches {
		l.matches[found.entry] = found
		if !slices.Contains(l.shown, found.entry) {
			l.shown = append(l.shown, found.entry)
			delete(l.folded, found.entry) // a match in the text shows even an empty session
		}
	}
	if !msg.done {
		return s.next
	}
	l.trouble = cmp.Or(l.trouble, s.trouble)
	l.stop()
	return nil
}
