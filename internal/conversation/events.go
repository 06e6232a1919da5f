package conversation

import (
	"strings"

	"scrollback/archive/transcript"
)

// isProse reports whether e is a prompt in words, rather than a command or a picture alone.
func isProse(e transcript.Event) bool {
	return e.Kind == transcript.Prompt && !e.Command && e.Text != ""
}

// isByModel reports whether e is part of the model's side of a turn.
func isByModel(e transcript.Event) bool {
	return e.Kind != transcript.Prompt && e.Kind != transcript.Other
}

// isModelSpeaking reports whether e is the model's own: a reply, thinking or a call.
func isModelSpeaking(e transcript.Event) bool { return isByModel(e) && e.Kind != transcript.ToolOutput }

// typedText joins what the person typed or pasted in one record, but for their words in a dialog.
func typedText(events []transcript.Event) string {
	var texts []string
	for _, e := range events {
		if e.Kind == transcript.Prompt && e.Text != "" && !isInDialog(e) {
			texts = append(texts, e.Text)
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

// isInDialog reports whether a prompt was given to a tool call, rather than at the prompt line.
func isInDialog(e transcript.Event) bool {
	return e.Subkind == transcript.Answer || e.Subkind == transcript.Refusal
}
