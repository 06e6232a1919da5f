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

// Label returns the name of a folded step: its tool, or its kind.
func Label(step *conversation.Step) string {
	switch {
	case step.Call != nil:
		return step.Call.Tool
	case step.Kind == transcript.Other:
		return "note"
	}
	return string(step.Kind)
}

// Gist returns the text whose first words stand for a folded step. A path in project is made relative.
func Gist(step *conversation.Step, project string) string {
	call := step.Call
	switch {
	case call == nil:
		return step.Text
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
	case step.Failed():
		return "failed"
	case step.Call == nil:
		return ""
	case step.Output == nil:
		return "no result"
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
	// An edit is an excerpt already, so all of it is context, and its line numbers mean nothing.
	context := strings.Count(before, "\n") + 1
	unified, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), context)
	const headerLines = 3 // the two file names, and the line numbers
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
