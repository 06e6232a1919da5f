package plain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// ErrNoLines means that a span lies past the end, or holds only blank and damaged lines.
var ErrNoLines = errors.New("no record starts on those lines")

// records passes on those in span, and says which part they are of if there are several.
func (p *Printer) records(c *conversation.Conversation, span conversation.Span, write func(*conversation.Record)) error {
	part := -1
	err := c.Records(span, func(r *conversation.Record) error {
		if p.At = r.Place; r.Part != part && len(c.Parts) > 1 {
			p.line(p.paint(term.Magenta, fmt.Sprintf("══ part %d of %d", r.Part+1, len(c.Parts))))
		}
		part = r.Part
		write(r)
		return p.err
	})
	if err == nil && part < 0 && span != (conversation.Span{}) {
		return ErrNoLines
	}
	return err
}

// Lines writes all the text of the records in span. With Full, that includes spilled results.
func (p *Printer) Lines(c *conversation.Conversation, span conversation.Span) error {
	return p.records(c, span, func(r *conversation.Record) {
		if len(r.Events) == 0 {
			kind, words := Summary(r, p.width())
			p.line(p.paint(term.Dim, fmt.Sprintf("── %s  line %d  %s", kind, r.Line, words)))
		}
		for _, e := range r.Events {
			if c.IsText() {
				p.text("", term.Plain, e.Text)
				continue
			}
			name := string(e.Kind)
			if e.Call != nil {
				name += " " + e.Call.Tool
			}
			p.heading(name, e.Kind, r.Place)
			if p.Full && e.Result != nil {
				p.err = cmp.Or(c.WholeOutput(&conversation.Step{Output: &e}, func(text string) { p.text("", term.Plain, text) }), p.err)
				e.Text = ""
			}
			p.event(e)
		}
	})
}

// Outline writes a row for each record in span.
func (p *Printer) Outline(c *conversation.Conversation, span conversation.Span) error {
	return p.records(c, span, func(r *conversation.Record) {
		const columnsBeforeWords = 29
		kind, words := Summary(r, max(20, p.width()-columnsBeforeWords))
		kindStyle, wordStyle := term.Dim, term.Dim
		switch kind {
		case transcript.Prompt:
			kindStyle, wordStyle = term.Green, term.Plain
		case transcript.Reply:
			kindStyle, wordStyle = term.Blue, term.Plain
		case transcript.ToolInput:
			kindStyle, wordStyle = term.Cyan, term.Plain
		}
		p.line(fmt.Sprintf("%6d %s %7s  %s", r.Line, p.paint(kindStyle, fmt.Sprintf("%-12s", kind)), wording.Size(int64(r.Size)), p.paint(wordStyle, words)))
	})
}

// Summary returns the kind and the first words of the event that says most of a record.
func Summary(r *conversation.Record, width int) (transcript.Kind, string) {
	if len(r.Events) == 0 {
		what := cmp.Or(r.Type, "unknown")
		if r.Repeats {
			what += ", repeated"
		}
		return transcript.Other, wording.Opening("("+what+")", width)
	}
	order := []transcript.Kind{transcript.Prompt, transcript.Reply, transcript.ToolInput, transcript.ToolOutput, transcript.Thinking, transcript.Other}
	e := slices.MinFunc(r.Events, func(a, b transcript.Event) int {
		return cmp.Or(slices.Index(order, a.Kind)-slices.Index(order, b.Kind), min(1, len(b.Text))-min(1, len(a.Text)))
	})
	words := wording.Opening(e.Text, width)
	switch {
	case e.Mark == transcript.Compaction:
		words = "(compacted) " + words
	case e.Mark == transcript.Rewind || r.RewoundTo != 0:
		words = "(rewound) " + words
	case e.Call != nil:
		words = e.Call.Tool + " " + cmp.Or(wording.Opening(e.Call.Subject, width), words)
	case len(e.Images) > 0:
		words = "(image) " + words
	}
	return e.Kind, wording.Opening(words, width)
}

// Final writes the task and the last answer.
func (p *Printer) Final(c *conversation.Conversation) error {
	d, err := c.Digest()
	if err != nil {
		return err
	}
	p.line(p.paint(term.Bold+";"+term.Green, "── task"))
	p.text("", term.Plain, cmp.Or(d.Task, "(no prompt)"))
	p.line("")
	if d.Answer.Line != 0 {
		name := "answer"
		if !d.Finished() {
			name = "last reply, not a final answer"
		}
		p.heading(name, transcript.Reply, d.Answer.Place)
		p.event(d.Answer.Event)
	} else {
		p.line("(no answer)")
	}
	if d.LastCall != nil {
		p.line("")
		p.heading("it ends in a call to "+d.LastCall.Call.Tool, transcript.ToolInput, d.LastCall.Place)
		p.event(d.LastCall.Event)
	}
	return p.err
}

// Agent writes three lines on a subagent: what it is, its task and the start of its answer.
func (p *Printer) Agent(agent *conversation.Conversation) error {
	d, err := agent.Digest()
	if err != nil {
		return err
	}
	details := slices.DeleteFunc([]string{d.Type, wording.Size(agent.Size()), d.Description}, func(detail string) bool { return detail == "" })
	p.line(term.Cut(p.paint(term.Yellow, term.Line(agent.Handle()))+"  "+term.Line(strings.Join(details, "  ")), max(p.width(), len(agent.Handle())+2)))
	p.line(p.paint(term.Dim, "  task    ") + wording.Opening(cmp.Or(d.Task, "(no prompt)"), p.width()-10))
	p.line(p.paint(term.Dim, "  answer  ") + wording.Opening(narrate.Conclusion(&d), p.width()-10))
	return p.err
}
