// Package picker is the full-screen list of sessions. All reading of the
// archive happens off the loop that handles keys.
package picker

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/conversation"
	"scrollback/internal/rank"
)

// Options is what the picker needs from the command line.
type Options struct {
	Archive *archive.Archive
	Ranker  *rank.Ranker
	Query   string   // to start with
	Here    []string // the current directory, and then its other names
	// State returns a word or two on a session that needs care, or "".
	State func(*archive.Session) string
	// Tilde returns a recorded path as it is shown.
	Tilde func(path string) string
	Paint func(term.Style, string) string
}

// A Choice is what a person has picked.
type Choice struct {
	Session *archive.Session // nil if nothing
	Handoff bool             // it is to go on in another client, rather than be resumed
}

// Run shows the picker until a person leaves it.
func Run(options Options) (Choice, error) {
	m := newModel(options)
	_, err := tea.NewProgram(m).Run()
	m.sessions.stop()
	m.top().stop()
	return m.chosen, err
}

type model struct {
	Options
	reader        conversation.Reader
	width, height int
	measure       ansi.Method // how this terminal measures the width of text

	sessions    *list
	agents      *list  // of one session, while they are open
	page        *pager // while something is being read
	manyClients bool   // the sessions are not all from one
	stateWidth  int    // of the column that has the sessions' states
	onlyHere    bool
	showEmpty   bool // sessions in which nobody worked are listed too

	digests  map[*entry]digestMsg
	reading  bool              // a preview is being read
	heldKeys []tea.KeyPressMsg // see mustHold
	chosen   Choice
}

func newModel(options Options) *model {
	m := &model{
		Options:    options,
		reader:     conversation.Reader{Archive: options.Archive},
		digests:    map[*entry]digestMsg{},
		measure:    ansi.WcWidth,
		stateWidth: len("history"),
	}
	m.sessions = m.listSessions()
	m.refilter() // with no query, it starts no search
	return m
}

// top returns the list that is on the screen.
func (m *model) top() *list {
	if m.agents != nil {
		return m.agents
	}
	return m.sessions
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd { return m.setQuery(term.Line(m.Query)) }

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		if m.page != nil {
			cmd = m.loadPage(m.page.topPlace())
		}
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset() {
			m.measure = ansi.GraphemeWidth
		}
	case tea.KeyPressMsg:
		cmd = m.key(msg)
	case tea.PasteMsg:
		if m.page == nil {
			cmd = m.setQuery(m.top().query + strings.TrimSpace(term.Line(msg.Content)))
		}
	case rankedMsg:
		cmd = m.showRanked(msg)
	case excerptMsg:
		cmd = m.showExcerpt(msg)
	case hitsMsg:
		cmd = msg.search.deliver(msg)
	case agentsMsg:
		cmd = m.showAgents(msg)
	case digestMsg:
		m.digests[msg.entry] = msg
		m.reading = false
	case windowMsg:
		m.showWindow(msg)
	}
	return m, tea.Batch(cmd, m.loadPreview())
}

// key handles a key, or holds it back.
func (m *model) key(key tea.KeyPressMsg) tea.Cmd {
	switch {
	case key.String() == "ctrl+c":
		return tea.Quit
	case m.chosen.Session != nil:
		return nil
	case m.page != nil:
		return m.pageKey(key.String())
	case m.mustHold(key):
		m.heldKeys = append(m.heldKeys, key)
		return nil
	}
	return m.listKey(key)
}

// listKey handles a key in a list.
func (m *model) listKey(key tea.KeyPressMsg) tea.Cmd {
	l := m.top()
	selected := l.selected()
	switch key.String() {
	case "up", "ctrl+p":
		l.move(-1)
	case "down", "ctrl+n":
		l.move(1)
	case "pgup":
		l.move(-m.listHeight())
	case "pgdown":
		l.move(m.listHeight())
	case "home":
		l.move(-len(l.shown))
	case "end":
		l.move(len(l.shown))
	case "backspace", "ctrl+h":
		runes := []rune(l.query)
		return m.setQuery(string(runes[:max(0, len(runes)-1)]))
	case "ctrl+w", "alt+backspace":
		inWord := func(r rune) bool { return !unicode.IsSpace(r) }
		return m.setQuery(strings.TrimRightFunc(strings.TrimSpace(l.query), inWord))
	case "ctrl+u":
		return m.setQuery("")
	case "ctrl+t":
		if m.agents == nil {
			m.onlyHere = !m.onlyHere
			return m.refilter()
		}
	case "ctrl+e":
		if m.agents == nil {
			m.showEmpty = !m.showEmpty
			return m.refilter()
		}
	case "tab", "right":
		return m.loadAgents(selected)
	case "left", "shift+tab":
		m.closeAgents()
	case "ctrl+o":
		return m.openPage(selected)
	case "enter", "ctrl+j": // the second is an Enter typed before the picker was up
		if m.agents != nil {
			return m.openPage(selected)
		}
		return m.choose(selected, false)
	case "ctrl+g":
		return m.choose(selected, true)
	case "esc":
		switch {
		case m.agents != nil:
			m.closeAgents()
		case l.query != "":
			return m.setQuery("")
		default:
			return tea.Quit
		}
	default:
		return m.setQuery(l.query + term.Line(key.Text))
	}
	return nil
}

// choose leaves the picker with the session of an entry, unless that is nil.
func (m *model) choose(e *entry, handoff bool) tea.Cmd {
	if e == nil {
		return nil
	}
	m.chosen = Choice{Session: e.session, Handoff: handoff}
	return tea.Quit
}

func (m *model) closeAgents() {
	if m.agents != nil {
		m.agents.stop()
		m.agents = nil
	}
}

// A digestMsg brings what a preview says when there is no match to show.
type digestMsg struct {
	entry          *entry
	prompt, answer string
}

// loadPreview returns the command that reads the selected entry's preview. Only
// one runs at a time, so that holding an arrow key piles up no work.
func (m *model) loadPreview() tea.Cmd {
	e := m.top().selected()
	if e == nil || m.reading {
		return nil
	}
	if load := m.loadExcerpt(e, false); load != nil {
		m.reading = true
		return load
	}
	if _, loaded := m.digests[e]; loaded || m.top().matches[e] != nil {
		return nil
	}
	m.reading = true
	return func() tea.Msg {
		c, err := m.reader.Open(e.session, nil) // subagents come with their digests
		if err != nil {
			return newDigestMsg(e, conversation.Digest{}, err)
		}
		d, err := c.Digest()
		return newDigestMsg(e, d, err)
	}
}
