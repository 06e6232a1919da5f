package export

import (
	"slices"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// isMessage reports whether a step is shown whole, under a heading, rather than folded.
func isMessage(step *conversation.Step) bool {
	return step.Kind == transcript.Prompt || step.Kind == transcript.Reply
}

// isBlank reports whether a message has nothing to show. Models often write a line break between two tool calls.
func isBlank(step *conversation.Step) bool {
	return strings.TrimSpace(step.Text) == "" && len(step.Images) == 0
}

// isProse reports whether a model wrote a folded step's text, which is then Markdown.
func isProse(step *conversation.Step) bool {
	return step.Kind == transcript.Thinking || step.Subkind == transcript.Summary || step.Mark == transcript.Compaction
}

// gistOf returns the words that stand for a folded step, in at most width columns.
// For thinking and plans that is the first line, which is often a heading.
func gistOf(c *conversation.Conversation, step *conversation.Step, width int) string {
	gist := narrate.Gist(step, c.Session.Project)
	if step.Kind == transcript.Thinking || step.Call != nil && step.Call.Plan != "" {
		gist, _, _ = strings.Cut(strings.TrimSpace(gist), "\n")
		return proseOpening(gist, width)
	}
	return wording.Opening(gist, width)
}

// otherInputs returns the arguments of a call that are not already shown as its diffs, plan or tasks.
func otherInputs(call *transcript.Call) []transcript.Input {
	if call.AllTasks {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(call.Inputs), func(input transcript.Input) bool {
		inEdit := func(e transcript.Edit) bool {
			isPatch := e.Diff != "" && strings.Contains(input.Value, e.Path) && strings.Contains(input.Value, "\n")
			return input.Value == e.Path || input.Value == e.Old || input.Value == e.New || isPatch
		}
		return input.Value == "" || input.Value == call.Plan || slices.ContainsFunc(call.Edits, inEdit)
	})
}

// showsOnlyText reports whether a call has nothing better to show than the text of its arguments.
func showsOnlyText(call *transcript.Call) bool {
	return len(call.Inputs) == 0 && len(call.Edits) == 0 && call.Plan == "" && !call.AllTasks
}

// isLong reports whether an argument needs a block of its own, rather than a place beside its name.
func isLong(value string) bool { return len(value) > 100 || strings.Contains(value, "\n") }

// taskMark returns the sign for the status of a task.
func taskMark(task transcript.Task) string {
	switch task.Status {
	case "completed":
		return "[x]"
	case "in_progress":
		return "[>]"
	case "deleted":
		return "[-]"
	}
	return "[ ]"
}
