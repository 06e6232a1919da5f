package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/wording"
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

// Label is what a folded step is called: its tool, or its kind.
func (s *Step) Label() string {
	switch {
	case s.Call != nil:
		return s.Call.Tool
	case s.Kind == transcript.Other:
		return "note"
	}
	return string(s.Kind)
}

// Gist is the text whose first words stand for a folded step. A path in project is made relative.
func (s *Step) Gist(project string) string {
	switch {
	case s.Call == nil:
		return s.Text
	case s.Call.AllTasks:
		open := slices.DeleteFunc(slices.Clone(s.Call.Tasks), func(t transcript.Task) bool { return !IsOpen(t) })
		return fmt.Sprintf("%s, %d open", wording.Count(len(s.Call.Tasks), "task"), len(open))
	case len(s.Call.Touches) > 0:
		return cmp.Or(Relative(s.Call.Subject, project), s.Text)
	}
	return cmp.Or(s.Call.Subject, s.Text)
}

// IsOpen reports whether a task is still to be done.
func IsOpen(t transcript.Task) bool {
	return t.Status != "completed" && t.Status != "deleted"
}

// Relative shortens a path that lies in dir.
func Relative(path, dir string) string {
	if rest, ok := strings.CutPrefix(path, dir); ok && dir != "" && len(rest) > 1 && (rest[0] == '/' || rest[0] == '\\') {
		return rest[1:]
	}
	return path
}

// Outcome says in a few words how a call ended. It is empty for any other step.
func (s *Step) Outcome() string {
	switch {
	case s.Failed():
		return "failed"
	case s.Call == nil:
		return ""
	case s.Output == nil:
		return "no result"
	case s.Output.Result.Spill != "":
		return "spilled"
	case len(s.Output.Images) > 0:
		return wording.Count(len(s.Output.Images), "image")
	case len(s.Call.Edits) > 0 || s.Output.Text == "":
		return ""
	}
	return wording.Count(strings.Count(strings.TrimRight(s.Output.Text, "\n"), "\n")+1, "line")
}

// Break words the step's Mark.
func (s *Step) Break() string {
	switch {
	case s.Mark == transcript.Compaction:
		return "compacted: from here on the model had only a summary of the above"
	case s.RewoundTo != 0:
		return fmt.Sprintf("rewound: what is above was abandoned from line %d on", s.RewoundTo)
	case s.Part > 0 && s.Line == 1:
		return fmt.Sprintf("rewound: it goes on in part %d, whose lines count from 1", s.Part+1)
	}
	return "rewound: the last turns above were abandoned"
}

// Diff returns an edit as lines that each start with a space, +, - or @.
func Diff(edit transcript.Edit) string {
	if edit.Diff != "" {
		return edit.Diff
	}
	whole := func(text string) string {
		if text != "" && !strings.HasSuffix(text, "\n") {
			return text + "\n"
		}
		return text
	}
	before, after := whole(edit.Old), whole(edit.New)
	// An edit is an excerpt already, so all of it is context, and its line numbers mean nothing.
	unified, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), strings.Count(before, "\n")+1)
	if parts := strings.SplitN(unified, "\n", 4); err == nil && len(parts) == 4 {
		return parts[3]
	}
	return ""
}

// Speaker heads a prompt or reply.
func (s *Step) Speaker() string {
	if s.Aside {
		return "subagent's " + string(s.Kind)
	}
	return string(s.Kind)
}

// Describe stands for an image where it cannot be shown.
func Describe(image transcript.Image) string {
	return "[" + wording.Opening(cmp.Or(image.MediaType, "image"), 40) + ", " + wording.Size(int64(len(image.Base64))*3/4) + "]"
}
