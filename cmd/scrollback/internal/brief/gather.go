package brief

import (
	"cmp"
	"fmt"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// These bound the memory of a list of long texts: past maxListBytes it keeps only the first
// textStart characters of each.
const (
	maxListBytes = 16 << 20
	textStart    = 500
)

// facts is what a brief could say if it had the room.
type facts struct {
	limit int // the brief's length, beyond which no text is worth keeping

	prompts     prompts
	changes     changes
	tasks       tasks
	conclusions section
	exchange    section
	calls       int
}

// gather reads a conversation and its subagents for a brief of at most limit characters.
func gather(c *conversation.Conversation, limit int) (*facts, error) {
	f := &facts{
		limit:       limit,
		prompts:     prompts{limit: limit, section: section{heading: "What the user typed", noun: "prompt", share: 4}},
		changes:     changes{project: c.Text(c.Session.Project), byPath: map[string]change{}},
		conclusions: section{heading: "What subagents concluded", noun: "subagent conclusion", share: 3},
		exchange:    section{heading: "The last exchange", noun: "closing message", share: 4},
	}
	agents, err := c.Agents()
	if err != nil {
		return nil, err
	}
	for _, agent := range agents {
		if err := f.addAgent(agent, min(limit, max(textStart, maxListBytes/len(agents)))); err != nil {
			return nil, err
		}
	}
	var end conversation.Ending
	err = c.Steps(func(step *conversation.Step) error {
		f.addStep(step)
		end.Add(step)
		return nil
	})
	var d conversation.Digest
	end.Fill(&d)
	f.addExchange(&d)
	return f, err
}

// sections returns the sections in the order in which they are written.
func (f *facts) sections() []*section {
	return []*section{
		&f.prompts.section, f.changes.section(f.limit), f.tasks.section(f.limit), &f.conclusions, &f.exchange,
	}
}

// neverTold names what a brief leaves out however much room it has.
func (f *facts) neverTold() []string {
	return []string{"other replies", "thinking", wording.Count(f.calls, "tool call")}
}

// addStep takes one step of the conversation itself.
func (f *facts) addStep(step *conversation.Step) {
	f.addCall(step)
	switch {
	case step.Aside || step.Failed():
	case step.Call != nil:
		f.tasks.add(step)
	case step.Kind == transcript.Prompt:
		f.prompts.add(step)
	case step.Mark == transcript.Rewind:
		f.prompts.rewind(step)
	}
}

// addCall counts a step if it is a call, and notes the files that it changed.
func (f *facts) addCall(step *conversation.Step) {
	if step.Call == nil {
		return
	}
	f.calls++
	if !step.Failed() {
		f.changes.add(step, f.calls)
	}
}

// addAgent takes a subagent's calls, and up to keep characters of its conclusion.
func (f *facts) addAgent(agent *conversation.Conversation, keep int) error {
	d, err := agent.Start()
	if err != nil {
		return err
	}
	callsBefore := f.calls
	var end conversation.Ending
	err = agent.Steps(func(step *conversation.Step) error {
		f.addCall(step)
		end.Add(step)
		return nil
	})
	if err != nil {
		return err
	}
	end.Fill(&d)
	if f.calls == callsBefore && d.Description == "" && !strings.Contains(d.Task, " ") && len(d.Task) < 10 {
		f.conclusions.dropped++ // the client started it only to warm a cache
		return nil
	}
	lead := fmt.Sprintf("- %s (%s): ", agent.Handle(), wording.Opening(cmp.Or(d.Description, d.Task, "no prompt"), 60))
	f.conclusions.add(lead, narrate.Conclusion(&d), keep)
	return nil
}

// addExchange takes the last prompt, the last answer, and the call that followed them, if any.
func (f *facts) addExchange(d *conversation.Digest) {
	if d.LastPrompt.Line != 0 {
		f.exchange.add("- User: ", d.LastPrompt.Text, f.limit)
	}
	if d.Answer.Line != 0 {
		lead := "- Assistant: "
		if d.Answer.Before(d.LastPrompt.Place) {
			lead = "- Assistant, before that prompt, which got no reply: "
		}
		f.exchange.add(lead, d.Answer.Text, f.limit)
	}
	if call := d.LastCall; call != nil {
		tool := wording.Opening(call.Call.Tool, 40)
		lead := fmt.Sprintf("- It stopped after calling %s (%s): ", tool, cmp.Or(narrate.Outcome(call), "done"))
		f.exchange.add(lead, narrate.Gist(call, ""), f.limit)
	}
}
