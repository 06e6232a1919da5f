package picker

import (
	"cmp"
	"context"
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
	"scrollback/internal/rank"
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
	names string // its project, branch and the like, in lower case
}

// A list is the sessions, or the subagents of one. It shows the entries that match
// what was typed: those that it names, those that are ranked, and those that have it in any other text.
type list struct {
	entries []*entry
	parent  *entry // of a list of subagents
	query   string

	shown          []*entry
	folded         map[*entry]bool // the empty sessions that match too
	matches        map[*entry]*match
	cursor, scroll int
	trouble        string // why the last search was not complete

	ranking *rank.Ranking
	hits    map[*entry]*rank.Hit

	request     int                // counts the queries, so that a late ranking for an earlier one is dropped
	stopRanking context.CancelFunc // set while the entries are being ranked
	search      *textSearch        // set while all text is being searched
}

// busy reports whether more entries may yet be found.
func (l *list) busy() bool { return l.stopRanking != nil || l.search != nil }

// stop cancels the ranking or the search that is running, if any.
func (l *list) stop() {
	l.request++
	if l.stopRanking != nil {
		l.stopRanking()
		l.stopRanking = nil
	}
	if l.search != nil {
		l.search.cancel()
		l.search = nil
	}
}

func (l *list) entriesByTarget() map[archive.Target]*entry {
	byTarget := make(map[archive.Target]*entry, len(l.entries))
	for _, e := range l.entries {
		byTarget[archive.Target{Session: e.session, Agent: e.agent}] = e
	}
	return byTarget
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
		e.names = strings.ToLower(strings.Join([]string{e.place, s.Branch, e.state, s.Client}, "\n"))
		l.entries = append(l.entries, e)
		m.stateWidth = max(m.stateWidth, len(e.state))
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

// refilter shows all entries if nothing is typed, and otherwise starts to rank them.
func (m *model) refilter() tea.Cmd {
	l := m.top()
	l.stop()
	var filter archive.Filter
	if m.onlyHere && l.parent == nil {
		filter.Projects = m.Here
	}
	if strings.TrimSpace(l.query) != "" {
		return m.startRanking(l, filter)
	}
	m.arrange(l, filter, nil)
	return nil
}

// arrange starts a list afresh. First come the entries that the query names, as by
// their project, then the other ranked ones, and then any whose titles have the query inside words.
func (m *model) arrange(l *list, filter archive.Filter, ranked []*entry) {
	l.folded = map[*entry]bool{}
	l.matches = map[*entry]*match{}
	l.ranking, l.hits = nil, nil
	l.cursor, l.scroll = 0, 0
	l.trouble = ""

	words := strings.Fields(strings.ToLower(l.query))
	var named, others []*entry
	placed := map[*entry]bool{}
	for i, e := range slices.Concat(ranked, l.entries) {
		isRanked := i < len(ranked)
		if placed[e] || !filter.Match(e.session) {
			continue
		}
		placed[e] = true
		hasAll := !slices.ContainsFunc(words, e.lacks)
		switch {
		case !isRanked && !hasAll:
		case !isRanked && e.session.Empty && !m.showEmpty:
			l.folded[e] = true
		case hasAll && slices.ContainsFunc(words, e.isNamedBy):
			named = append(named, e)
		default:
			others = append(others, e)
		}
	}
	l.shown = slices.Concat(named, others)
}

// isNamedBy reports whether word is in the entry's names, or is the start of its session's id.
func (e *entry) isNamedBy(word string) bool {
	const shortestID = 4 // shorter words, such as "add", start some id by chance
	startsID := len(word) >= shortestID && e.agent == nil && strings.HasPrefix(e.session.ID, word)
	return startsID || strings.Contains(e.names, word)
}

// lacks reports whether word neither names the entry nor is in its title.
func (e *entry) lacks(word string) bool {
	return !e.isNamedBy(word) && !strings.Contains(strings.ToLower(e.title), word)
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
	if m.sessions.matches[parent] != nil || m.sessions.hits[parent] != nil {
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
			e.names = strings.ToLower(e.place)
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
