package plain

import (
	"cmp"
	"slices"
	"strings"

	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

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
		p.heading(name, d.Answer.Event, d.Answer.Place)
		p.event(d.Answer.Event)
	} else {
		p.line("(no answer)")
	}
	if d.LastCall != nil {
		p.line("")
		p.heading("it ends in a call to "+d.LastCall.Call.Tool, d.LastCall.Event, d.LastCall.Place)
		p.event(d.LastCall.Event)
	}
	if d.Stop != nil {
		p.line("")
		p.heading("it ends in an "+string(d.Stop.Subkind), d.Stop.Event, d.Stop.Place)
		p.event(d.Stop.Event)
	}
	return p.err
}

// Agent writes three lines on a subagent: what it is, its task and the start of its answer.
func (p *Printer) Agent(agent *conversation.Conversation) error {
	d, err := agent.Digest()
	if err != nil {
		return err
	}
	details := []string{d.Type, wording.Size(agent.Size()), d.Description}
	details = slices.DeleteFunc(details, func(detail string) bool { return detail == "" })
	row := p.paint(term.Yellow, term.Line(agent.Handle())) + "  " + term.Line(strings.Join(details, "  "))
	p.line(term.Cut(row, max(p.width(), len(agent.Handle())+2))) // the id is never cut
	p.line(p.paint(term.Dim, "  task    ") + wording.Opening(cmp.Or(d.Task, "(no prompt)"), p.width()-10))
	p.line(p.paint(term.Dim, "  answer  ") + wording.Opening(narrate.Conclusion(&d), p.width()-10))
	return p.err
}
