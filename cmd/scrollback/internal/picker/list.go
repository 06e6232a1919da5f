package picker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
	"scrollback/internal/textutil"
)

// An entry is a row: a session or a subagent.
type entry struct {
	session *archive.Session
	agent   *archive.File

	time                time.Time
	title, place, state string
	names               string // what typing matches first, in lower case
}

// A list is entries, and those of them that answer to what was typed: by name, and then by text.
type list struct {
	entries []*entry
	parent  *entry // of a list of subagents
	query   string

	shown          []*entry
	matches        map[*entry]*match
	cursor, scroll int
	search         *textSearch // while one runs
	trouble        string
}

func (m *model) listSessions() *list {
	l := &list{}
	for _, s := range m.Archive.Sessions() {
		if s.Listed() {
			e := &entry{session: s, time: s.Ended, title: term.Line(wording.Title(s)), place: term.Line(cmp.Or(m.Tilde(s.Project), s.Folder)), state: m.State(s)}
			e.names = strings.ToLower(strings.Join([]string{e.title, e.place, s.Branch, e.state}, "\n"))
			l.entries = append(l.entries, e)
		}
	}
	l.shown = slices.Clone(l.entries)
	return l
}

func (l *list) selected() *entry {
	if l.cursor < len(l.shown) {
		return l.shown[l.cursor]
	}
	return nil
}

func (l *list) move(by int) { l.cursor = max(0, min(l.cursor+by, len(l.shown)-1)) }

func (m *model) setQuery(query string) tea.Cmd {
	const longest = 200
	if query, _ = textutil.Clip(query, longest); query == m.top().query {
		return nil
	}
	m.top().query = query
	return m.refilter()
}

// refilter shows the entries whose names hold every word at once, and starts a search for the phrase.
func (m *model) refilter() tea.Cmd {
	l := m.top()
	l.stop()
	var filter archive.Filter
	if m.onlyHere && l.parent == nil {
		filter.Projects = m.Here
	}
	words := strings.Fields(strings.ToLower(l.query))
	l.shown, l.matches, l.cursor, l.scroll, l.trouble = nil, map[*entry]*match{}, 0, 0, ""
	for _, e := range l.entries {
		if filter.Match(e.session) && !slices.ContainsFunc(words, e.lacks) {
			l.shown = append(l.shown, e)
		}
	}
	if len(words) == 0 {
		return nil
	}
	return l.startSearch(m.Archive, filter)
}

func (e *entry) lacks(word string) bool {
	const shortestID = 4 // shorter words, such as "add", start some id by chance
	return !strings.Contains(e.names, word) && (len(word) < shortestID || e.agent != nil || !strings.HasPrefix(e.session.ID, word))
}

// An agentsMsg brings a session's subagents.
type agentsMsg struct {
	list    *list
	digests []digestMsg
}

func (m *model) loadAgents(parent *entry) tea.Cmd {
	if parent == nil || m.agents != nil || len(parent.session.Agents) == 0 {
		return nil
	}
	l := &list{parent: parent}
	if m.sessions.matches[parent] != nil {
		l.query = m.sessions.query // to tell which of them has the text
	}
	m.agents = l
	return func() tea.Msg {
		msg := agentsMsg{list: l}
		var agents []*conversation.Conversation
		if c, err := m.reader.Open(parent.session, nil); err == nil {
			agents, _ = c.Agents() // neither fails without a version to look for
		}
		for _, agent := range agents {
			f := agent.File
			e := &entry{session: parent.session, agent: f}
			d, err := agent.Digest()
			_, e.time = f.Best().Span()
			e.title, e.place = wording.Opening(cmp.Or(d.Description, d.Task, "(no prompt)"), 200), term.Line(cmp.Or(d.Type, "agent-"+f.Agent))
			e.names, e.state = strings.ToLower(e.title+"\n"+e.place), wording.Size(f.Best().Size)
			msg.digests = append(msg.digests, newDigestMsg(e, d, err))
		}
		return msg
	}
}

func (m *model) showAgents(msg agentsMsg) tea.Cmd {
	if m.agents != msg.list {
		return nil
	}
	for _, digest := range msg.digests {
		m.agents.entries, m.digests[digest.entry] = append(m.agents.entries, digest.entry), digest
	}
	return m.refilter()
}

// newDigestMsg keeps only what a screen can hold.
func newDigestMsg(e *entry, d conversation.Digest, err error) digestMsg {
	const screenful = 2000
	msg := digestMsg{e, cmp.Or(d.LastPrompt.Text, d.Task, "(no prompt)"), narrate.Conclusion(&d)}
	if err != nil {
		msg.answer = fmt.Sprintf("(%v)", err)
	}
	msg.prompt, msg.answer = wording.Opening(msg.prompt, screenful), wording.Opening(msg.answer, screenful)
	return msg
}
