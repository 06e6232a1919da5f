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

	time  time.Time
	title string
	place string // a project, or the type of a subagent
	state string // a word such as "gone", or the size of a subagent
	names string // what typing matches first, in lower case
}

// A list is the sessions, or the subagents of one. It shows the entries that
// match what was typed: first those whose names do, and then those whose text does.
type list struct {
	entries []*entry
	parent  *entry // of a list of subagents
	query   string

	shown          []*entry
	folded         map[*entry]bool // the empty sessions that match too
	matches        map[*entry]*match
	cursor, scroll int
	search         *textSearch // while one runs
	trouble        string      // why the last search was not complete
}

func (m *model) listSessions() *list {
	l := &list{}
	for _, s := range m.Archive.Sessions() {
		if !s.Listed() {
			continue
		}
		e := &entry{
			session: s, time: s.Ended, state: m.State(s),
			title: term.Line(wording.Title(s)),
			place: term.Line(cmp.Or(m.Tilde(s.Project), s.Folder)),
		}
		e.names = strings.ToLower(strings.Join([]string{e.title, e.place, s.Branch, e.state, s.Client}, "\n"))
		l.entries = append(l.entries, e)
		m.manyClients = m.manyClients || s.Client != l.entries[0].session.Client
	}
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
	query, _ = textutil.Clip(query, longest)
	if query == m.top().query {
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
	l.shown = nil
	l.folded = map[*entry]bool{}
	l.matches = map[*entry]*match{}
	l.cursor, l.scroll = 0, 0
	l.trouble = ""
	for _, e := range l.entries {
		switch {
		case !filter.Match(e.session) || slices.ContainsFunc(words, e.lacks):
		case e.session.Empty && !m.showEmpty:
			l.folded[e] = true
		default:
			l.shown = append(l.shown, e)
		}
	}
	if len(words) == 0 {
		return nil
	}
	return l.startSearch(m.Archive, filter)
}

// lacks reports whether word is neither in the entry's names nor the start of its session's id.
func (e *entry) lacks(word string) bool {
	const shortestID = 4 // shorter words, such as "add", start some id by chance
	startsID := len(word) >= shortestID && e.agent == nil && strings.HasPrefix(e.session.ID, word)
	return !startsID && !strings.Contains(e.names, word)
}

// An agentsMsg brings a session's subagents.
type agentsMsg struct {
	list    *list
	digests []digestMsg
}

// loadAgents opens the list of a session's subagents, and returns the command that reads them.
func (m *model) loadAgents(parent *entry) tea.Cmd {
	if parent == nil || m.agents != nil || parent.session.AgentCount() == 0 {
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
			e.title = wording.Opening(cmp.Or(d.Description, d.Task, "(no prompt)"), 200)
			e.place = term.Line(cmp.Or(d.Type, "agent-"+f.Agent))
			e.names = strings.ToLower(e.title + "\n" + e.place)
			e.state = wording.Size(f.Best().Size)
			msg.digests = append(msg.digests, newDigestMsg(e, d, err))
		}
		return msg
	}
}

// showAgents fills in the list of subagents, unless that was closed meanwhile.
func (m *model) showAgents(msg agentsMsg) tea.Cmd {
	if m.agents != msg.list {
		return nil
	}
	for _, digest := range msg.digests {
		m.agents.entries = append(m.agents.entries, digest.entry)
		m.digests[digest.entry] = digest
	}
	return m.refilter()
}

// newDigestMsg returns an entry's last prompt and answer, cut to what a screen can hold.
func newDigestMsg(e *entry, d conversation.Digest, err error) digestMsg {
	const screenful = 2000
	msg := digestMsg{e, cmp.Or(d.LastPrompt.Text, d.Task, "(no prompt)"), narrate.Conclusion(&d)}
	if err != nil {
		msg.answer = fmt.Sprintf("(%v)", err)
	}
	msg.prompt = wording.Opening(msg.prompt, screenful)
	msg.answer = wording.Opening(msg.answer, screenful)
	return msg
}
