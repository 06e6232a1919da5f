package brief

import (
	"cmp"
	"fmt"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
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
	c     *conversation.Conversation
	limit int // the brief's length, beyond which no text is worth keeping

	prompts     prompts
	plans       latest
	summaries   latest
	changes     changes
	tasks       tasks
	conclusions section
	exchange    section

	proposal *conversation.Step // the last plan that a reply put to the person
	// unrecorded says that the transcript shows no summary of the last compaction.
	unrecorded   bool
	calls, notes int
}

// newFacts gives each section its share. What the person decided has the largest, so that no number
// of subagents or changed files can crowd it out.
func newFacts(c *conversation.Conversation, limit int) *facts {
	f := &facts{c: c, limit: limit}
	f.prompts.limit = limit
	f.prompts.section = section{heading: "What the user typed", noun: "prompt", share: 8, keepsEnds: true}
	f.plans.section = section{heading: "The approved plan", noun: "approved plan", share: 6}
	f.summaries.section = section{
		heading: "The summary at the last compaction", noun: "compaction summary", share: 6, keepsEnds: true,
	}
	f.changes = changes{project: c.Text(c.Session.Project), byPath: map[string]change{}}
	f.conclusions = section{heading: "What subagents concluded", noun: "subagent conclusion", share: 2}
	f.exchange = section{heading: "The last exchange", noun: "closing message", share: 6}
	return f
}

// gather reads a conversation and its subagents for a brief of at most limit characters.
func gather(c *conversation.Conversation, limit int) (*facts, error) {
	f := newFacts(c, limit)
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
	f.prompts.finish()
	f.plans.finish()
	f.summaries.finish()
	var d conversation.Digest
	end.Fill(&d)
	f.addExchange(&d)
	return f, err
}

// sections returns the sections in the order in which they are written.
func (f *facts) sections() []*section {
	return []*section{
		&f.prompts.section, &f.plans.section, &f.summaries.section,
		f.changes.section(f.limit), f.tasks.section(f.limit), &f.conclusions, &f.exchange,
	}
}

// neverTold names what the brief leaves out however much room it has.
func (f *facts) neverTold() []string {
	names := []string{"other replies", "thinking", wording.Count(f.calls, "tool call")}
	add := func(count int, noun string) {
		if count > 0 {
			names = append(names, wording.Count(count, noun))
		}
	}
	add(f.notes, "client note")
	add(f.prompts.commands, "bare command")
	add(f.prompts.images, "image")
	add(f.plans.superseded(), "superseded plan")
	add(f.summaries.superseded(), "superseded summary")
	add(f.tasks.closed(), "closed task")
	if !f.c.IsAgent() {
		add(len(f.c.Session.Chores), "housekeeping subagent")
	}
	if f.unrecorded {
		names = append(names, "the last compaction's summary (the client did not record it, or hides it)")
	}
	if copied := f.c.Replay(); copied.Archived {
		names = append(names, "the history that it took over from "+term.Line(copied.Parent))
	}
	return names
}

// addStep takes one step of the conversation itself.
func (f *facts) addStep(step *conversation.Step) {
	f.addCall(step)
	if step.Aside {
		return
	}
	switch step.Kind {
	case transcript.Prompt:
		f.prompts.add(step)
		if step.Subkind == transcript.Approval && f.proposal != nil {
			f.addPlan(f.proposal)
			f.proposal = nil
		}
	case transcript.Other:
		f.addNote(step)
	case transcript.ToolOutput:
	default:
		f.prompts.modelSpoke()
	}
	if step.Subkind == transcript.Proposal {
		f.proposal = step
	}
	if step.Call != nil && !step.Failed() {
		f.tasks.add(step)
		if step.Output != nil { // a plan that is still waiting has not been approved
			f.addPlan(step)
		}
	}
}

// addPlan takes the plan that a step put to the person, if any, as approved.
func (f *facts) addPlan(step *conversation.Step) {
	if plan := f.c.PlanOf(step); plan != "" {
		f.plans.add(plan, step.Place, f.limit)
	}
}

// addNote takes a step that the client wrote.
func (f *facts) addNote(step *conversation.Step) {
	switch {
	case step.Mark == transcript.Rewind:
		f.prompts.rewind(step)
		f.plans.rewind(step)
		f.summaries.rewind(step)
	case step.Subkind == transcript.Summary && step.Text != "":
		f.summaries.add(step.Text, step.Place, f.limit)
		f.unrecorded = false
	case step.Mark == transcript.Compaction:
		f.unrecorded = true
	case step.Mark == 0:
		f.notes++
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
	var end conversation.Ending
	err = agent.Steps(func(step *conversation.Step) error {
		if !step.Inherited {
			f.addCall(step)
		}
		end.Add(step)
		return nil
	})
	if err != nil {
		return err
	}
	end.Fill(&d)
	lead := fmt.Sprintf("- %s (%s): ", agent.Handle(), wording.Opening(cmp.Or(d.Description, d.Task, "no prompt"), 60))
	f.conclusions.add(lead, narrate.Conclusion(&d), keep)
	return nil
}

// addExchange takes the last prompt, the last answer, and any call or error that followed them.
func (f *facts) addExchange(d *conversation.Digest) {
	if last := d.LastPrompt; last.Line != 0 {
		text := last.Text
		// It is the newest under "What the user typed", so only one plain line is worth saying again.
		if last.Subkind != "" || strings.Contains(strings.TrimSpace(text), "\n") {
			text = fmt.Sprintf("(the prompt of line %d, above)", last.Line)
		}
		f.exchange.add("- User: ", text, f.limit)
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
	if d.Stop != nil {
		f.exchange.add("- It ended in an "+string(d.Stop.Subkind)+": ", d.Stop.Text, f.limit)
	}
}
