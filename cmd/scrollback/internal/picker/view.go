package picker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

const prompt = "search: "

// wideScreen is the width from which rows give more detail.
const wideScreen = 100

// View implements tea.Model.
func (m *model) View() tea.View {
	view := tea.View{AltScreen: true}
	if m.width == 0 {
		return view
	}
	var rows []string
	if m.page != nil {
		rows = m.pageRows()
	} else {
		query := fit(m.top().query, m.width/2-len(prompt), term.CutStart)
		top := m.spread(m.Paint(term.Dim, prompt)+query, m.Paint(term.Dim, m.status()))
		rows = slices.Concat([]string{top}, m.listRows(), m.previewRows(), []string{m.keys()})
		view.Cursor = tea.NewCursor(m.measure.StringWidth(prompt+query), 0)
	}
	for i, row := range rows {
		rows[i] = cut(row, m.width)
	}
	view.SetContent(strings.Join(rows, "\n"))
	return view
}

// fit shortens text until it fits whether the terminal measures whole emoji
// and syllables, or their parts. ansi.TruncateWc sometimes does only the first.
func fit(text string, width int, shorten func(string, int) string) string {
	for target := max(1, width); ; target-- {
		if cut := shorten(text, target); target == 1 || ansi.StringWidthWc(cut) <= width {
			return cut
		}
	}
}

func cut(text string, width int) string { return fit(text, width, term.Cut) }

// pad cuts text, or adds spaces, to make it width columns wide.
func (m *model) pad(text string, width int) string {
	text = cut(text, width)
	return text + strings.Repeat(" ", max(0, width-m.measure.StringWidth(text)))
}

// spread returns a row with left at its start and right at its end.
func (m *model) spread(left, right string) string {
	return m.pad(left, max(m.width/2, m.width-m.measure.StringWidth(right)-1)) + " " + right
}

func (m *model) previewHeight() int { return min(12, max(0, m.height-4)*2/5) }

func (m *model) listHeight() int { return max(1, m.height-2-m.previewHeight()) }

// status says how many entries are shown, and whether a search is running.
func (m *model) status() string {
	l := m.top()
	status := wording.Count(len(l.shown), "session")
	switch {
	case l.parent != nil:
		status = wording.Count(len(l.shown), "subagent") + " of " + term.Line(l.parent.session.ShortID)
	case m.onlyHere:
		status += " in " + term.CutStart(term.Line(m.Tilde(m.Here[0])), 24)
	}
	if len(l.folded) > 0 {
		status += fmt.Sprintf(", %d empty hidden", len(l.folded))
	}
	if l.busy() || l.parent != nil && l.entries == nil {
		return "searching… " + status
	} else if l.trouble != "" {
		return term.Line(l.trouble) + "; " + status
	}
	return status
}

// keys returns the bottom row of a list, which names the keys.
func (m *model) keys() string {
	scope := "here"
	if m.onlyHere {
		scope = "all"
	}
	if m.agents != nil {
		return m.legend("enter", "read", "^U", "clear the search", "esc", "back to the sessions")
	}
	return m.legend("enter", "resume", "^G", "handoff", "^O", "read", "tab", "subagents", "^T", scope, "^E", "empty", "esc", "quit")
}

func (m *model) legend(keysAndActions ...string) string {
	var parts []string
	for pair := range slices.Chunk(keysAndActions, 2) {
		parts = append(parts, m.Paint(term.Bold, pair[0])+" "+m.Paint(term.Dim, pair[1]))
	}
	return strings.Join(parts, "  ")
}

func (m *model) listRows() []string {
	l := m.top()
	rows := make([]string, m.listHeight())
	l.scroll = max(0, min(l.scroll, l.cursor), l.cursor-len(rows)+1)
	for i := range min(len(rows), len(l.shown)-l.scroll) {
		rows[i] = m.entryRow(l.shown[l.scroll+i], l.scroll+i == l.cursor)
	}
	if len(l.shown) == 0 && !l.busy() && len(l.entries) > 0 {
		rows[0] = m.Paint(term.Dim, "  nothing matches")
	}
	return rows
}

func (m *model) entryRow(e *entry, selected bool) string {
	const clientWidth, agentsWidth = 6, 3
	pointer, titleStyle := "  ", term.Plain
	if selected {
		pointer, titleStyle = m.Paint(term.Bold, "> "), term.Bold+";7"
	}
	placeWidth := min(32, m.width/5)
	dateWidth := len("2006-01-02")
	if m.width >= wideScreen {
		dateWidth = len("2006-01-02 15:04")
	}
	var agents, client string
	stateStyle := term.Red
	if e.agent != nil {
		stateStyle = term.Dim
	} else if n := e.session.AgentCount(); n > 0 {
		agents = fmt.Sprint("+", n)
	}
	// A narrow screen has no room for a column that says the same in every row.
	if e.agent == nil && (m.manyClients || m.width >= wideScreen) {
		client = m.pad(e.session.Client, clientWidth) + " "
	}
	// Terminals disagree on the width of some emoji, so the title comes last, where nothing depends on it.
	columns := pointer + strings.Join([]string{
		m.Paint(term.Dim, fmt.Sprintf("%-*.*s", dateWidth, dateWidth, when.Minute(e.time))),
		m.Paint(term.Dim, client) + m.Paint(term.Blue, m.pad(fit(e.place, placeWidth, term.CutStart), placeWidth)),
		m.Paint(stateStyle, m.pad(e.state, m.stateWidth)), m.Paint(term.Dim, fmt.Sprintf("%*s ", agentsWidth, agents)),
	}, " ")
	return columns + m.Paint(titleStyle, cut(e.title, m.width-m.measure.StringWidth(columns)))
}

// previewRows describes the selected entry, and shows its match or else its last exchange.
func (m *model) previewRows() []string {
	rows := make([]string, m.previewHeight())
	e := m.top().selected()
	if e == nil || len(rows) == 0 {
		return rows
	}
	s := e.session
	facts := []string{s.ShortID, when.Minute(e.time), s.Client, s.Branch, wording.Size(s.Bytes), m.Tilde(s.Project)}
	if e.agent != nil {
		facts = []string{conversation.Handle(s, e.agent), when.Minute(e.time)}
	}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	heading := cut("── "+term.Line(strings.Join(facts, "  ")), m.width-1) + " "
	rows[0] = m.Paint(term.Dim, heading+strings.Repeat("─", max(0, m.width-m.measure.StringWidth(heading))))
	if found := m.top().matches[e]; found != nil {
		copy(rows[1:], m.matchRows(found, len(rows)-1))
	} else if d, loaded := m.digests[e]; loaded && m.top().hits[e] == nil {
		asked := m.labelled(term.Green, "prompt", d.prompt, max(1, (len(rows)-1)/3))
		copy(rows[1:], append(asked, m.labelled(term.Blue, "reply", d.answer, len(rows)-1-len(asked))...))
	}
	return rows
}

// labelled wraps text into at most some rows, with a label in the margin of the first.
func (m *model) labelled(style term.Style, label, text string, most int) []string {
	const margin = 8
	rows := strings.Split(m.measure.Wrap(text, max(1, m.width-margin), ""), "\n")
	most = max(1, most)
	if len(rows) > most {
		rows = append(rows[:most-1], cut(rows[most-1]+" "+rows[most], m.width-margin))
	}
	for i, row := range rows {
		rows[i] = m.Paint(style, fmt.Sprintf("%-*s", margin, label)) + row
		label = ""
	}
	return rows
}

// matchRows says where a match is, and shows it in its context.
func (m *model) matchRows(found *match, room int) []string {
	id := found.entry.session.ShortID
	if found.file != nil {
		id = conversation.Handle(found.entry.session, found.file)
	}
	where := fmt.Sprintf("%s, line %d of %s", found.kind, found.line, id)
	if found.older {
		where += ", in an older version"
	}
	line := m.measure.Wrap(found.painted, m.width, "")
	before := found.before[max(0, len(found.before)-room/4):]
	heading := m.Paint(term.Yellow, term.Line(where))
	return slices.Concat([]string{heading}, before, strings.Split(line, "\n"), found.after)
}

// pageRows returns the screen of the pager.
func (m *model) pageRows() []string {
	p := m.page
	rows := make([]string, m.pageHeight())
	for i := range min(len(rows), len(p.rows)-(p.top-p.first)) {
		rows[i] = p.rows[p.top-p.first+i].text
	}
	fold, position := "unfold", "reading…"
	if p.full {
		fold = "fold"
	}
	if p.loading == nil {
		position = "end"
		if below := p.top - p.first + len(rows); below < len(p.rows) || p.more {
			position = fmt.Sprint("line ", cmp.Or(p.rows[p.top-p.first].place.Line, 1))
		}
	}
	keys := m.legend("space", "more", "f", fold, "enter", "resume", "esc", "back")
	return append(rows, m.spread(keys, m.Paint(term.Dim, position)))
}
