package conversation

import (
	"cmp"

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

// How much may wait behind a call that has no result yet.
const (
	mostWaitingSteps = 256
	mostWaitingBytes = 16 << 20
)

// Steps yields the conversation in order, with repeats and titles left out and
// rewinds marked, until yield fails.
func (c *Conversation) Steps(yield func(*Step) error) error { return c.steps(0, yield) }

func (c *Conversation) steps(skip int64, yield func(*Step) error) error {
	var waiting []*Step
	var failed error
	bytes, part := 0, -1
	release := func(all bool) error {
		for failed == nil && len(waiting) > 0 {
			if next := waiting[0]; next.Call != nil && next.Output == nil && !all && len(waiting) <= mostWaitingSteps && bytes <= mostWaitingBytes {
				return nil
			}
			failed, waiting[0], waiting = yield(waiting[0]), nil, waiting[1:]
		}
		bytes = 0
		return failed
	}
	err := c.records(Span{}, skip, func(r *Record) error {
		// A client goes on in another file only after a rewind.
		if r.RewoundTo != 0 || part >= 0 && r.Part != part {
			waiting = append(waiting, &Step{Place: r.Place, Event: transcript.Event{Kind: transcript.Other, Mark: transcript.Rewind}, RewoundTo: r.RewoundTo})
		}
		part, bytes = r.Part, bytes+r.Size
		for _, e := range r.Events {
			if !r.Caption || e.Kind != transcript.Other {
				waiting = join(waiting, &Step{Place: r.Place, Event: e})
			}
		}
		return release(false)
	})
	if release(true) != nil && failed != errEnough { //nolint:errorlint // it is never wrapped
		return failed
	}
	return err
}

// join adds a step to those waiting, or to the one that it completes.
func join(waiting []*Step, step *Step) []*Step {
	switch last := len(waiting) - 1; {
	case step.Kind == transcript.ToolOutput:
		step.Output, step.Result = &step.Event, cmp.Or(step.Result, &transcript.Result{})
		for _, call := range waiting {
			if call.Call != nil && call.Output == nil && call.Call.ID == step.Result.CallID {
				call.Output, call.OutputLine = step.Output, step.Line
				return waiting
			}
		}
	case step.Kind == transcript.Prompt && last >= 0:
		// A picture belongs with the words that came with it.
		if before := waiting[last]; before.Kind == step.Kind && before.Place == step.Place && (step.Text == "" || before.Text == "") {
			before.Text, before.Images = before.Text+step.Text, append(before.Images, step.Images...)
			return waiting
		}
	}
	return append(waiting, step)
}

// Failed reports whether the step is a call that is known to have failed.
func (s *Step) Failed() bool { return s.Output != nil && s.Output.Result.Failed }

// IsOpen reports whether a task is still to be done.
func IsOpen(t transcript.Task) bool {
	return t.Status != "completed" && t.Status != "deleted"
}
