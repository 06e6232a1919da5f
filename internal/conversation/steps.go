package conversation

import (
	"errors"
	"path"
	"strings"

	"scrollback/archive"
	"scrollback/archive/transcript"
)

// A Step is one thing that happened: an event, or a tool call with its result.
type Step struct {
	Place
	transcript.Event
	// Output is a call's result, if that came soon before or after it. In a step of kind
	// ToolOutput, which came late or without a call, it is the event itself.
	// Its Result is never nil.
	Output     *transcript.Event
	OutputLine int
	// RewoundTo is the line to which a Rewind went back, or 0 if that is not known.
	RewoundTo int
	// Replay is what a step with the mark Replay comes at the end of.
	Replay Replay

	size     int      // of the records that were read while it was the newest pending step
	moreText []string // further parts of a prompt, which are joined to Text when it is yielded
}

// Failed reports whether the step is a call that is known to have failed.
func (s *Step) Failed() bool { return s.Output != nil && s.Output.Result.Failed }

// IsOpen reports whether a task is still to be done.
func IsOpen(t transcript.Task) bool {
	return t.Status != "completed" && t.Status != "deleted"
}

// Steps yields the conversation in order, until yield fails. It leaves out repeats, titles and what
// belongs to a subagent or parent, and marks rewinds.
func (c *Conversation) Steps(yield func(*Step) error) error { return c.steps(0, yield) }

// steps is Steps, but leaves out the blocks that end within the first skip bytes.
func (c *Conversation) steps(skip int64, yield func(*Step) error) error {
	pending := pendingSteps{yield: yield}
	part := -1
	// Records that are Aside stay only if nothing else would show them.
	withoutAsides := c.Session != nil && c.Session.InlineAgents > 0
	err := c.records(Span{}, skip, func(r *Record) error {
		withoutAsides = withoutAsides || r.Aside && r.chore != ""
		// A client goes on in another file only after a rewind.
		if part >= 0 && r.Part != part {
			pending.add(markStep(r.Place, transcript.Rewind))
		}
		part = r.Part
		if r.rewoundAt != 0 {
			pending.addRewind(r)
		}
		toldElsewhere := r.Aside && withoutAsides || r.Inherited && c.Replay().Archived
		if !toldElsewhere {
			pending.addRecord(r)
		}
		if r.Inherited && r.Line == c.Replay().LastLine {
			mark := markStep(r.Place, transcript.Replay)
			mark.Replay = c.Replay()
			pending.add(mark)
		}
		return pending.releaseComplete()
	})
	if failed := pending.releaseAll(); failed != nil && !errors.Is(failed, errEnough) {
		return failed
	}
	return err
}

func markStep(at Place, mark transcript.Mark) *Step {
	return &Step{Place: at, Event: transcript.Event{Kind: transcript.Other, Mark: mark}}
}

// PlanOf returns the plan that a step puts to the person, as Markdown, or "". If they approved it,
// it is in the form that they approved.
func (c *Conversation) PlanOf(step *Step) string {
	switch {
	case step.Subkind == transcript.Proposal:
		return step.Text
	case step.Call == nil:
		return ""
	case step.Call.Plan != "" || step.Output == nil || step.Output.Result.PlanFile == "":
		return step.Call.Plan
	}
	file := c.findFile(func(f *archive.File) bool {
		return f.Role == transcript.Note && path.Base(f.Key) == step.Output.Result.PlanFile
	})
	if file == nil {
		return ""
	}
	var plan strings.Builder
	_ = file.Records(Span{}, func(r *Record) error { // without the file, the call still names it
		for _, e := range r.Events {
			plan.WriteString(e.Text)
		}
		return nil
	})
	return plan.String()
}
