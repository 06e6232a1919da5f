package picker

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/wording"
)

// typingPause is how long the keys must rest before the text is searched.
const typingPause = 120 * time.Millisecond

// A match is the first place where an entry's text holds the query.
type match struct {
	entry *entry
	file  *archive.File
	line  int
	kind  transcript.Kind
	older bool // only an older version has it

	before, after    []string
	lead, text, tail string // the line, around the match
}

// A textSearch runs until it is done or cancelled, and then closes found.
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

// stop cancels the search that is running, if any.
func (l *list) stop() {
	if l.search != nil {
		l.search.cancel()
		l.search = nil
	}
}

// startSearch looks for the query in the entries' text, in the background.
func (l *list) startSearch(a *archive.Archive, filter archive.Filter) tea.Cmd {
	ctx, cancel := context.WithCancel(context.Background())
	// An entry has one match at most, so a send never blocks.
	s := &textSearch{list: l, cancel: cancel, found: make(chan *match, len(l.entries))}
	l.search = s
	q := search.Query{
		Patterns: []string{strings.TrimSpace(l.query)}, Fixed: true, IgnoreCase: true,
		MaxPerFile: 1, Before: 2, After: 8, Filter: filter,
	}
	unmatched := map[archive.Target]*entry{}
	for _, e := range l.entries {
		unmatched[archive.Target{Session: e.session, Agent: e.agent}] = e
	}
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
		gaps, err := search.Grep(ctx, a, q, func(hit *search.Hit) bool {
			key := archive.Target{Session: hit.Session}
			if q.Target.Session != nil {
				key.Agent = hit.File
			}
			if e := unmatched[key]; e != nil {
				delete(unmatched, key)
				s.found <- newMatch(e, hit)
			}
			return len(unmatched) > 0
		})
		if err != nil {
			s.trouble = err.Error()
		} else if len(gaps) > 0 {
			s.trouble = "not all could be searched"
		}
	}()
	return s.next
}

// newMatch copies only what a preview can show, since a line may be megabytes long.
func newMatch(e *entry, hit *search.Hit) *match {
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
		before: openings(hit.Before), after: openings(hit.After), lead: lead, text: text, tail: tail,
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
	l.trouble = s.trouble
	l.stop()
	return nil
}
