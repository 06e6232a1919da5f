// Package plain lays a conversation out as text, for a terminal, a pipe or a model.
package plain

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// A Printer writes the views of a conversation, in whole lines that are free of control characters.
// Its methods stop at the first write that fails.
type Printer struct {
	To      io.Writer
	Paint   func(term.Style, string) string // nil for no colour
	Columns int                             // the width to which one-line rows are cut; 0 for a default
	Full    bool                            // unfold tool calls, thinking and notes

	// At is the place of what is being written.
	At conversation.Place

	err    error
	folded bool // the last thing written was a folded row
}

func (p *Printer) width() int { return cmp.Or(p.Columns, 120) }

func (p *Printer) paint(style term.Style, text string) string {
	if p.Paint == nil {
		return text
	}
	return p.Paint(style, text)
}

// line writes text, which must be safe already, and a line feed.
func (p *Printer) line(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.To, text+"\n")
	}
}

// text writes each line of a transcript's text, made safe, after indent.
func (p *Printer) text(indent string, style term.Style, text string) {
	for line := range strings.Lines(text) {
		if p.err != nil {
			return
		}
		p.line(indent + p.paint(style, strings.TrimSuffix(term.Safe(line), "\n")))
	}
}

// Conversation writes the header and every step.
func (p *Printer) Conversation(c *conversation.Conversation) error {
	if c.IsText() {
		return p.Lines(c, conversation.Span{})
	}
	header, err := narrate.Introduce(c)
	if err != nil {
		return err
	}
	p.header(header)
	err = c.Steps(func(step *conversation.Step) error {
		p.At = step.Place
		return cmp.Or(p.step(c, step), p.err)
	})
	return cmp.Or(err, p.err)
}

// header writes the title, and the facts in two columns.
func (p *Printer) header(header narrate.Header) {
	p.line(p.paint(term.Bold, term.Line(header.Title)))
	width := 0
	for _, fact := range header.Facts {
		width = max(width, len(fact.Name))
	}
	for _, fact := range header.Facts {
		row := p.paint(term.Dim, fmt.Sprintf("%-*s  ", width, fact.Name)) + term.Line(fact.Value)
		if fact.Link != nil {
			row = term.Cut(row, p.width())
		}
		p.line(row)
	}
}

// step writes a prompt or reply whole, and anything else as one row unless Full is set.
func (p *Printer) step(c *conversation.Conversation, step *conversation.Step) error {
	switch {
	case step.Mark != 0:
		p.line("")
		p.line(p.paint(term.Magenta, fmt.Sprintf("══ line %d, %s", step.Line, term.Line(narrate.Break(step)))))
		p.folded = false
		if p.Full {
			p.text("", term.Dim, step.Text)
		}
	case step.Kind == transcript.Prompt || step.Kind == transcript.Reply:
		p.line("")
		p.heading(narrate.Speaker(step), step.Event, step.Place)
		p.event(step.Event)
		p.folded = false
	default:
		if !p.folded || p.Full {
			p.line("")
		}
		p.row(c, step)
		p.folded = true
		if p.Full {
			return p.unfold(c, step)
		}
	}
	return nil
}

// heading writes the rule above an event, with its name, line and time.
func (p *Printer) heading(name string, e transcript.Event, at conversation.Place) {
	style := term.Blue
	details := fmt.Sprintf("  line %d", at.Line)
	if e.Kind == transcript.Prompt {
		style = term.Green
	}
	if !at.Time.IsZero() {
		details += "  " + when.Minute(at.Time)
	}
	if occasion := narrate.Occasion(e); occasion != "" {
		details += "  " + occasion
	}
	p.line(p.paint(term.Bold+";"+style, "── "+term.Line(name)) + p.paint(term.Dim, details))
}

// event writes all the text of an event, and a line for each of its images.
func (p *Printer) event(e transcript.Event) {
	p.text("", term.Plain, strings.Trim(e.Text, "\n"))
	p.images("", e.Images)
}

func (p *Printer) images(indent string, images []transcript.Image) {
	for _, image := range images {
		p.line(indent + p.paint(term.Dim, narrate.Image(image)))
	}
}

// row writes a step as one line: its number, label, first words and outcome.
func (p *Printer) row(c *conversation.Conversation, step *conversation.Step) {
	label := wording.Opening(narrate.Label(step), 40)
	labelStyle, gistStyle := term.Cyan, term.Plain
	if step.Call == nil {
		labelStyle, gistStyle = term.Dim, term.Dim
	}
	outcome, outcomeStyle := outcomeOf(c, step)
	if outcome != "" {
		outcome = "  (" + outcome + ")"
	}
	number := fmt.Sprintf("%6d  ", step.Line)
	var gist string
	if step.Call != nil || !p.Full {
		room := max(16, p.width()-term.Width(number+label+outcome)-2)
		gist = "  " + shortGist(step, c.Session.Project, room)
	}
	p.line(p.paint(term.Dim, number) + p.paint(labelStyle, label) +
		p.paint(gistStyle, gist) + p.paint(outcomeStyle, outcome))
}

// shortGist returns a step's gist in at most width columns. A path loses its
// start, since its end names the file. Other text loses its end.
func shortGist(step *conversation.Step, project string, width int) string {
	gist := narrate.Gist(step, project)
	call := step.Call
	if call != nil && len(call.Touches) == 1 && call.Touches[0].Path == call.Subject {
		return term.CutStart(term.Line(gist), width)
	}
	return wording.Opening(gist, width)
}

// outcomeOf returns the end of a step's row: the subagent that it started, or how it ended.
func outcomeOf(c *conversation.Conversation, step *conversation.Step) (string, term.Style) {
	if step.Failed() {
		return narrate.Outcome(step), term.Red
	}
	if agent := c.AgentOf(step); agent != nil {
		return term.Line(agent.Handle()), term.Yellow
	}
	return narrate.Outcome(step), term.Dim
}

// unfold writes what a step's row leaves out: its input or text, and its whole output.
func (p *Printer) unfold(c *conversation.Conversation, step *conversation.Step) error {
	const indent = "        "
	switch {
	case step.Call != nil && len(step.Call.Edits) > 0:
		for _, edit := range step.Call.Edits {
			p.line(indent + p.paint(term.Bold, term.Line(edit.Path)))
			for line := range strings.Lines(narrate.Diff(edit)) {
				p.text(indent, diffStyle(line), line)
			}
		}
	case step.Call != nil && step.Call.Plan != "":
		p.text(indent, term.Plain, step.Call.Plan)
	case step.Call != nil && len(step.Call.Inputs) > 0:
		p.inputs(indent, step.Call.Inputs)
	case step.Call != nil:
		p.text(indent, term.Plain, step.Text)
	case step.Output == nil:
		p.text(indent, term.Dim, step.Text)
		p.images(indent, step.Images)
	}
	p.At.Line = cmp.Or(step.OutputLine, step.Line)
	gutter := "      " + p.paint(term.Dim, "│ ")
	err := c.WholeOutput(step, func(text string) { p.text(gutter, term.Plain, text) })
	if step.Output != nil {
		p.images(gutter, step.Output.Images)
	}
	return err
}

// inputs writes a call's arguments by name. A value of several lines goes below its name.
func (p *Printer) inputs(indent string, inputs []transcript.Input) {
	for _, input := range inputs {
		name := indent + p.paint(term.Dim, term.Line(input.Name)+":")
		if input.Value != "" && !strings.Contains(input.Value, "\n") {
			p.text(name+" ", term.Plain, input.Value)
		} else {
			p.line(name)
			p.text(indent+"  ", term.Plain, input.Value)
		}
	}
}

// diffStyle returns the colour for a line of a diff.
func diffStyle(line string) term.Style {
	switch line[0] {
	case '+':
		return term.Green
	case '-':
		return term.Red
	}
	return term.Plain
}
