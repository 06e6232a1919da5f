package plain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// ErrNoLines means that a span lies past the end, or holds only blank and damaged lines.
var ErrNoLines = errors.New("no record starts on those lines")

// records calls write for each record in span. If there are several parts, it heads each.
func (p *Printer) records(
	c *conversation.Conversation, span conversation.Span, write func(*conversation.Record),
) error {
	part := -1
	err := c.Records(span, func(r *conversation.Record) error {
		p.At = r.Place
		if r.Part != part && len(c.Parts) > 1 {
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
			p.heading(name, e, r.Place)
			if p.Full && e.Result != nil {
				err := c.WholeOutput(&conversation.Step{Output: &e}, func(text string) { p.text("", term.Plain, text) })
				p.err = cmp.Or(err, p.err)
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
		kindColumn := p.paint(kindStyle, fmt.Sprintf("%-12s", kind))
		p.line(fmt.Sprintf("%6d %s %7s  %s", r.Line, kindColumn, wording.Size(int64(r.Size)), p.paint(wordStyle, words)))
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
	e := slices.MinFunc(r.Events, compareImportance)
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

// kindsByImportance starts with the kind of event that says most of a record.
var kindsByImportance = []transcript.Kind{
	transcript.Prompt, transcript.Reply, transcript.ToolInput,
	transcript.ToolOutput, transcript.Thinking, transcript.Other,
}

// compareImportance orders events by their kind, and then puts those with text first.
func compareImportance(a, b transcript.Event) int {
	byKind := cmp.Compare(slices.Index(kindsByImportance, a.Kind), slices.Index(kindsByImportance, b.Kind))
	byHavingText := cmp.Compare(min(1, len(b.Text)), min(1, len(a.Text)))
	return cmp.Or(byKind, byHavingText)
}
