package conversation

import (
	"cmp"
	"fmt"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/internal/textutil"
)

// A Digest is how a conversation began and ended.
type Digest struct {
	Type        string // of a subagent, if the client recorded it
	Description string // the few words with which a subagent was started, if any
	Task        string // the first prompt
	LastPrompt  Step   // without its images
	Answer      Step   // the last replies that nothing came between, joined; zero if there was none
	// LastCall is the last tool call, if no reply followed it, without its result's text.
	// Some subagents hand in their findings so.
	LastCall *Step
}

// Finished reports whether the model had the last word.
func (d *Digest) Finished() bool {
	return d.Answer.Line != 0 && d.LastCall == nil && !d.Answer.Before(d.LastPrompt.Place)
}

// Before reports whether p comes earlier in the conversation than q.
func (p Place) Before(q Place) bool { return p.Part < q.Part || p.Part == q.Part && p.Line < q.Line }

// longestText is the most characters that a digest keeps of one message, since
// it holds several while the next line, which may be as long, is parsed.
const longestText = 1_000_000

func bounded(text string, line int) string {
	if start, cut := textutil.Clip(text, longestText); cut {
		return fmt.Sprintf("%s\n[cut here: line %d has the rest]", start, line)
	}
	return text
}

// firstTail is how much of a transcript's end is read at first, in the hope that the last turn is in it.
const firstTail = 4 << 20

// Digest reads only the start and the end of a long transcript.
func (c *Conversation) Digest() (Digest, error) {
	var d Digest
	defer func(was bool) { c.WithoutOutput = was }(c.WithoutOutput)
	c.WithoutOutput = true
	if err := c.readStart(&d); err != nil {
		return d, err
	}
	for tail := int64(firstTail); ; tail *= 8 {
		err := c.readEnd(&d, c.Size()-tail)
		if err != nil || tail >= c.Size() || d.Answer.Line != 0 && (d.LastPrompt.Line != 0 || tail > firstTail) {
			return d, err
		}
	}
}

// Start returns the part of the Digest that says how the conversation began.
func (c *Conversation) Start() (Digest, error) {
	var d Digest
	err := c.readStart(&d)
	return d, err
}

func (c *Conversation) readStart(d *Digest) error {
	var fallback string // a command, or a task that came as a message from another agent
	err := c.Records(Span{}, func(r *Record) error {
		d.Type = cmp.Or(d.Type, c.Text(r.agentType))
		for _, e := range r.Events {
			switch {
			case r.Aside || e.Text == "":
			case e.Kind == transcript.Prompt && !e.Command:
				d.Task = bounded(e.Text, r.Line)
				return errEnough
			case e.Kind == transcript.Prompt:
				fallback = cmp.Or(fallback, bounded(e.Text, r.Line))
			case c.IsAgent() && e.Kind == transcript.Other && r.message:
				fallback = bounded(e.Text, r.Line)
			case c.IsAgent() && r.message && fallback != "":
				return errEnough
			}
		}
		return nil
	})
	if d.Task = cmp.Or(d.Task, fallback); err != nil || !c.IsAgent() {
		return err
	}
	return c.describeAgent(d)
}

func (c *Conversation) readEnd(d *Digest, skip int64) error {
	const mostJoined = 64
	var replies []string
	joining := false
	err := c.steps(skip, func(step *Step) error {
		step.Text = bounded(step.Text, step.Line)
		switch {
		case step.Aside:
		case step.Kind == transcript.Reply && strings.TrimSpace(step.Text) != "":
			if !joining || len(replies) == mostJoined {
				d.Answer, replies = *step, nil
			}
			replies, joining, d.LastCall = append(replies, step.Text), true, nil
		case step.Call != nil:
			d.LastCall, joining = step, false
		case step.Kind == transcript.Prompt && !step.Command && step.Text != "":
			d.LastPrompt, d.LastCall, joining = *step, nil, false
			d.LastPrompt.Images = nil
		case step.Kind != transcript.Thinking:
			joining = false
		}
		return nil
	})
	d.Answer.Text = strings.Join(replies, "\n\n")
	return err
}
