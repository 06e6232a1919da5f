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
	// Stop is the API error or interruption that ended the last turn, if one did.
	Stop *Step
}

// Finished reports whether the model had the last word.
func (d *Digest) Finished() bool {
	return d.Answer.Line != 0 && d.LastCall == nil && d.Stop == nil && !d.Answer.Before(d.LastPrompt.Place)
}

// longestText is the most characters that a digest keeps of one message, since
// it holds several while the next line, which may be as long, is parsed.
const longestText = 1_000_000

// bounded cuts the text of a line to longestText, and says so at the cut.
func bounded(text string, line int) string {
	if start, cut := textutil.Clip(text, longestText); cut {
		return fmt.Sprintf("%s\n[cut here: line %d has the rest]", start, line)
	}
	return text
}

// firstTail is how much of a transcript's end is read at first, in the hope that the last turn is in it.
const firstTail = 4 << 20

// Digest returns how the conversation began and ended. Of a long transcript it reads only the start
// and the end.
func (c *Conversation) Digest() (Digest, error) {
	var d Digest
	defer func(was bool) { c.WithoutOutput = was }(c.WithoutOutput)
	c.WithoutOutput = true
	if err := c.readStart(&d); err != nil {
		return d, err
	}
	for tail := int64(firstTail); ; tail *= 8 {
		err := c.readEnd(&d, c.Size()-tail)
		// The last prompt is worth one longer look, and the answer as many as it takes.
		foundEnough := d.Answer.Line != 0 && (d.LastPrompt.Line != 0 || tail > firstTail)
		if err != nil || foundEnough || tail >= c.Size() {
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

// readStart sets the fields of d that say how the conversation began.
func (c *Conversation) readStart(d *Digest) error {
	var fallback string // a command, or a task that came as a message from another agent
	err := c.Records(Span{}, func(r *Record) error {
		d.Type = cmp.Or(d.Type, c.Text(r.agentType))
		if r.Aside || r.Inherited {
			return nil
		}
		for _, e := range r.Events {
			switch {
			case e.Text == "" || isInDialog(e):
			case isProse(e):
				d.Task = bounded(typedText(r.Events), r.Line)
				return errEnough
			case e.Command:
				fallback = bounded(e.Text, r.Line)
			case c.IsAgent() && e.Kind == transcript.Other && r.message:
				fallback = bounded(e.Text, r.Line)
			case isByModel(e) && fallback != "":
				return errEnough
			}
		}
		return nil
	})
	d.Task = cmp.Or(d.Task, fallback)
	if err != nil || !c.IsAgent() {
		return err
	}
	return c.describeAgent(d)
}

// readEnd sets the fields of d that say how the conversation ended, from all but its first skip bytes.
func (c *Conversation) readEnd(d *Digest, skip int64) error {
	var end Ending
	err := c.steps(skip, func(step *Step) error {
		end.Add(step)
		return nil
	})
	end.Fill(d)
	return err
}

// An Ending follows the steps of a conversation, and keeps the last exchange.
type Ending struct {
	prompt   Step
	reply    Step     // the first of replies
	replies  []string // the last replies that nothing came between
	joinable bool     // nothing but thinking has followed them
	call     *Step    // the last call, unless a prompt or reply has followed
	stop     *Step    // the last error or interruption, unless the conversation went on
	command  *Step    // the last command, until the model responds to it or a prompt follows
}

// Add takes the next step.
func (e *Ending) Add(next *Step) {
	const maxJoined = 64
	if next.Aside || next.Inherited {
		return
	}
	step := *next
	step.Text = bounded(step.Text, step.Line)
	step.Images = nil
	if isModelSpeaking(step.Event) {
		e.stop = nil
		if e.command != nil {
			e.prompt = *e.command
			e.command = nil
		}
	}
	switch {
	case step.Kind == transcript.Reply && strings.TrimSpace(step.Text) != "":
		if !e.joinable || len(e.replies) == maxJoined {
			e.reply = step
			e.replies = nil
		}
		e.replies = append(e.replies, step.Text)
		e.joinable = true
		e.call = nil
		return
	case step.Kind == transcript.Thinking:
		return
	case step.Call != nil:
		e.call = new(step)
	case step.Command && step.Subkind != transcript.Queued:
		e.command = new(step)
	case step.Subkind == transcript.APIError || step.Subkind == transcript.Interruption:
		e.stop = new(step)
	case step.Subkind == transcript.Queued || isInDialog(step.Event): // these come in the middle of a turn
		e.prompt = step
	case isProse(step.Event):
		e.prompt = step
		e.call = nil
		e.stop = nil
		e.command = nil
	}
	e.joinable = false
}

// Fill sets the fields of d that say how the steps so far end.
func (e *Ending) Fill(d *Digest) {
	d.LastPrompt = e.prompt
	d.Answer = e.reply
	d.Answer.Text = strings.Join(e.replies, "\n\n")
	d.LastCall = e.call
	d.Stop = e.stop
}
