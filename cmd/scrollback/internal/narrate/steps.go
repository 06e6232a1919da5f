package narrate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/anypath"
	"scrollback/internal/conversation"
)

// Speaker returns the heading of a prompt or reply.
func Speaker(step *conversation.Step) string {
	if step.Aside {
		return "subagent's " + string(step.Kind)
	}
	return string(step.Kind)
}

// Occasion says how a prompt came about, if it was not simply typed and sent.
func Occasion(e transcript.Event) string {
	switch {
	case e.Subkind == transcript.Queued:
		return "queued during a turn"
	case e.Subkind == transcript.Refusal:
		return "refusing a tool call"
	case e.Subkind == transcript.Answer && e.Question != "":
		return "answering: " + wording.Opening(e.Question, 300)
	case e.Subkind == transcript.Answer:
		return "answering a question"
	}
	return ""
}

// Label returns the name of a folded step: its tool, or its kind.
func Label(step *conversation.Step) string {
	switch {
	case step.Call != nil:
		return step.Call.Tool
	case step.Subkind == transcript.APIError:
		return "error"
	case step.Kind == transcript.Other:
		return "note"
	}
	return string(step.Kind)
}

// Gist returns the text whose first words stand for a folded step. A path in project is made relative.
func Gist(step *conversation.Step, project string) string {
	call := step.Call
	switch {
	case call == nil && step.Text == "" && len(step.Images) > 0:
		return Image(step.Images[0])
	case call == nil:
		return step.Text
	case call.Plan != "":
		return call.Plan
	case call.AllTasks:
		open := 0
		for _, task := range call.Tasks {
			if conversation.IsOpen(task) {
				open++
			}
		}
		return fmt.Sprintf("%s, %d open", wording.Count(len(call.Tasks), "task"), open)
	case len(call.Touches) > 0:
		return cmp.Or(anypath.Relative(call.Subject, project), step.Text)
	}
	return cmp.Or(call.Subject, step.Text)
}

// Outcome says in a few words how a call ended. It is empty for any other step.
func Outcome(step *conversation.Step) string {
	switch {
	case step.Failed() && step.Output.Result.Refused:
		return "refused"
	case step.Failed():
		return "failed"
	case step.Call == nil:
		return ""
	case step.Output == nil:
		return "no result"
	case step.Call.Plan != "" || step.Output.Result.PlanFile != "":
		return "approved"
	case step.Output.Result.Spill != "":
		return "spilled"
	case len(step.Output.Images) > 0:
		return wording.Count(len(step.Output.Images), "image")
	case len(step.Call.Edits) > 0 || step.Output.Text == "":
		return ""
	}
	lines := strings.Count(strings.TrimRight(step.Output.Text, "\n"), "\n") + 1
	return wording.Count(lines, "line")
}

// Break says what happened at a step that has a Mark.
func Break(step *conversation.Step) string {
	switch {
	case step.Mark == transcript.Compaction:
		return "compacted: from here on the model had only a summary of the above"
	case step.Mark == transcript.Replay && step.Replay.Archived:
		return "forked: up to here it repeats the history of " + step.Replay.Parent + ", which is left out"
	case step.Mark == transcript.Replay:
		return "forked: what is above is the history of " + step.Replay.Parent + ", which is not archived"
	case step.RewoundTo != 0:
		return fmt.Sprintf("rewound: what is above was abandoned from line %d on", step.RewoundTo)
	case step.Part > 0 && step.Line == 1:
		return fmt.Sprintf("rewound: it goes on in part %d, whose lines count from 1", step.Part+1)
	}
	return "rewound: the last turns above were abandoned"
}

// Image returns the words that stand for an image where it cannot be shown.
func Image(image transcript.Image) string {
	mediaType := wording.Opening(cmp.Or(image.MediaType, "image"), 40)
	decodedSize := int64(len(image.Base64)) * 3 / 4
	return "[" + mediaType + ", " + wording.Size(decodedSize) + "]"
}

// Diff returns an edit as lines that each start with a space, +, - or @.
func Diff(edit transcript.Edit) string {
	if edit.Diff != "" {
		return edit.Diff
	}
	before := withFinalNewline(edit.Old)
	after := withFinalNewline(edit.New)
	// An excerpt is all context, and its line numbers mean nothing.
	context := strings.Count(before, "\n") + 1
	headerLines := 3 // the two file names, and the line numbers
	if edit.Whole {
		context = udiff.DefaultContextLines
		headerLines = 2
	}
	unified, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), context)
	parts := strings.SplitN(unified, "\n", headerLines+1)
	if err != nil || len(parts) <= headerLines {
		return ""
	}
	return parts[headerLines]
}

func withFinalNewline(text string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		return text + "\n"
	}
	return text
}
