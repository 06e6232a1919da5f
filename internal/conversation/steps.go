package conversation

import (
	"errors"

	"scrollback/archive/transcript"
)

// A Step is one thing that happened: an event, or a tool call with its result.
type Step struct {
	Place
	transcript.Event
	// Output is a call's result, if that came soon after it. In a step of kind
	// ToolOutput, which came late or without a call, it is the event itself.
	// Its Result is never nil.
	Output     *transcript.Event
	OutputLine int
	// RewoundTo is the line to which a Rewind went back, or 0 if that is not known.
	RewoundTo int
}

// Failed reports whether the step is a call that is known to have failed.
func (s *Step) Failed() bool { return s.Output != nil && s.Output.Result.Failed }

// IsOpen reports whether a task is still to be done.
func IsOpen(t transcript.Task) bool {
	return t.Status != "completed" && t.Status != "deleted"
}

// Steps yields the conversation in order, with repeats and titles left out and
// rewinds marked, until yield fails.
func (c *Conversation) Steps(yield func(*Step) error) error { return c.steps(0, yield) }

// steps is Steps, but leaves out the blocks that end within the first skip bytes.
func (c *Conversation) steps(skip int64, yield func(*Step) error) error {
	pending := pendingSteps{yield: yield}
	part := -1
	err := c.records(Span{}, skip, func(r *Record) error {
		// A client goes on in another file only after a rewind.
		startsPart := part >= 0 && r.Part != part
		part = r.Part
		if r.RewoundTo != 0 || startsPart {
			mark := transcript.Event{Kind: transcript.Other, Mark: transcript.Rewind}
			pending.add(&Step{Place: r.Place, Event: mark, RewoundTo: r.RewoundTo})
		}
		for _, e := range r.Events {
			if !r.Caption || e.Kind != transcript.Other {
				pending.add(&Step{Place: r.Place, Event: e})
			}
		}
		pending.bytes += r.Size
		return pending.releaseComplete()
	})
	if failed := pending.releaseAll(); failed != nil && !errors.Is(failed, errEnough) {
		return failed
	}
	return err
}
