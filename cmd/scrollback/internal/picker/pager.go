package picker

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/plain"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/conversation"
)

// halfWindow is how many rows a pager holds on each side of where it was opened.
const halfWindow = 10_000

// A pager shows what `show` prints. It holds a window of the rows, and reads again on leaving that.
type pager struct {
	entry *entry
	full  bool // tool calls and thinking are unfolded
	window
	top     int                // the first row on the screen, counted from the start of the conversation
	loading context.CancelFunc // set while rows are being read
	request int                // counts the reads, so that a late answer to an earlier one is dropped
}

// A row is one line of the screen, and where in the conversation it comes from.
type row struct {
	text  string
	place conversation.Place
}

// A window is a run of rows.
type window struct {
	rows  []row
	first int  // the number of rows[0]
	more  bool // there are rows after the last
}

// An anchor picks the row to put at the top: the first for which it is true, or else the last.
type anchor func(number int, r row) bool

func atRow(n int) anchor { return func(number int, _ row) bool { return number >= n } }

func atPlace(wanted conversation.Place) anchor {
	return func(_ int, r row) bool { return !r.place.Before(wanted) }
}

// topPlace returns the anchor that keeps the same text at the top when the rows are laid out again.
func (p *pager) topPlace() anchor {
	if len(p.rows) == 0 {
		return atRow(0)
	}
	return atPlace(p.rows[p.top-p.first].place)
}

// openPage opens an entry in the pager, at the match if there is one in a transcript.
func (m *model) openPage(e *entry) tea.Cmd {
	if e == nil {
		return nil
	}
	if load := m.loadExcerpt(e, true); load != nil {
		return load
	}
	m.page = &pager{entry: e}
	found := m.top().matches[e]
	if found == nil || found.file == nil || found.older || !found.file.Role.IsTranscript() {
		return m.loadPage(atRow(0))
	}
	if !slices.Contains(e.session.Parts, found.file) {
		m.page.entry = &entry{session: e.session, agent: found.file, title: e.title}
	}
	m.page.full = found.kind != transcript.Prompt && found.kind != transcript.Reply
	wanted := conversation.Place{Part: max(0, slices.Index(e.session.Parts, found.file)), Line: found.line}
	if !m.page.full {
		return m.loadPage(atPlace(wanted))
	}
	// A tool's output can be many screens long. Wrapping may divide a phrase, but seldom a word.
	word, _, _ := strings.Cut(found.text, " ")
	return m.loadPage(func(_ int, r row) bool {
		return wanted.Before(r.place) || !r.place.Before(wanted) && strings.Contains(r.text, word)
	})
}

// A windowMsg brings the rows that loadPage read.
type windowMsg struct {
	page    *pager
	request int
	window
	top int
}

// loadPage returns the command that reads the rows around an anchor. It cancels any earlier read.
func (m *model) loadPage(at anchor) tea.Cmd {
	p := m.page
	p.stop()
	ctx, cancel := context.WithCancel(context.Background())
	p.loading = cancel
	p.request++
	printer := &plain.Printer{Paint: m.Paint, Columns: m.width, Full: p.full}
	w := &windowWriter{ctx: ctx, printer: printer, width: max(1, m.width), measure: m.measure, anchor: at, top: -1}
	printer.To = w
	msg := windowMsg{page: p, request: p.request}
	return func() tea.Msg {
		c, err := m.reader.Open(p.entry.session, p.entry.agent)
		if err == nil {
			err = printer.Conversation(c)
		}
		if err != nil && !w.more {
			w.rows = append(w.rows, row{term.Line(err.Error()), printer.At})
		}
		msg.window = w.window
		msg.top = w.top
		if w.top < 0 { // the anchor was never met, so the end is shown
			msg.top = math.MaxInt
		}
		return msg
	}
}

func (p *pager) stop() {
	if p.loading != nil {
		p.loading()
		p.loading = nil
	}
}

func (m *model) showWindow(msg windowMsg) {
	if p := m.page; p == msg.page && p.request == msg.request {
		p.stop()
		p.window = msg.window
		p.top = max(p.first, min(msg.top, p.first+len(p.rows)-m.pageHeight()))
	}
}

func (m *model) pageHeight() int { return max(1, m.height-1) }

// pageKey handles a key in the pager.
func (m *model) pageKey(key string) tea.Cmd {
	p := m.page
	height := m.pageHeight()
	top := p.top
	switch key {
	case "q", "esc", "left", "ctrl+o":
		p.stop()
		m.page = nil
		return nil
	case "f":
		p.full = !p.full
		return m.loadPage(p.topPlace())
	case "enter", "ctrl+g":
		return m.choose(p.entry, key == "ctrl+g")
	case "up", "k", "ctrl+p":
		top--
	case "down", "j", "ctrl+n":
		top++
	case "pgup", "b":
		top -= height
	case "pgdown", "space":
		top += height
	case "home", "g":
		top = 0
	case "end", "G":
		top = math.MaxInt - height
	}
	top = max(0, top)
	if p.loading != nil {
		return nil
	}
	if top < p.first || p.more && top+height > p.first+len(p.rows) {
		return m.loadPage(atRow(top))
	}
	p.top = max(p.first, min(top, p.first+len(p.rows)-height))
	return nil
}

// A windowWriter wraps a Printer's lines, and keeps the rows around an anchor.
type windowWriter struct {
	ctx     context.Context
	printer *plain.Printer
	width   int
	measure ansi.Method
	anchor  anchor
	window
	top int // -1 until the anchor is met
}

var errWindowFull = errors.New("the window is full")

func (w *windowWriter) Write(line []byte) (int, error) {
	text := strings.ReplaceAll(strings.TrimSuffix(string(line), "\n"), "\t", "    ")
	for text := range strings.SplitSeq(w.measure.Wrap(text, w.width, ""), "\n") {
		number := w.first + len(w.rows)
		if w.top < 0 && w.anchor(number, row{text, w.printer.At}) {
			w.top = number
		}
		w.more = w.top >= 0 && number > w.top+halfWindow
		if w.more {
			return 0, errWindowFull
		}
		if w.top < 0 && len(w.rows) == 2*halfWindow {
			w.rows = slices.Delete(w.rows, 0, halfWindow)
			w.first += halfWindow
		}
		w.rows = append(w.rows, row{text, w.printer.At})
	}
	return len(line), w.ctx.Err()
}
