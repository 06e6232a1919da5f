package claude

import (
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// decodeQueueOperation reads a change to the queue in which prompts wait for a turn to end.
// The client's own notices wait there too, and are left out: each gets a record when it is sent.
func decodeQueueOperation(v *fastjson.Value, r *transcript.Record) {
	switch str(v, "operation") {
	case "enqueue":
		if prompt := queuedPrompt(v); prompt != "" {
			event := decode.Typed(prompt)
			event.Subkind = transcript.Queued
			r.Events = append(r.Events, event)
		}
	case "dequeue":
		r.Queue.Action = transcript.Dequeued
	case "remove":
		r.Queue.Action = transcript.Absorbed
	case "popAll", "popOne":
		r.Queue = transcript.QueueChange{Action: transcript.Withdrawn, Text: queuedPrompt(v)}
		if r.Queue.Text == "" && v.Exists("content") {
			r.Queue = transcript.QueueChange{} // it held none of the person's words
		}
	}
}

// queuedPrompt returns the person's words in a queue operation.
func queuedPrompt(v *fastjson.Value) string {
	var message transcript.Record
	addUserContent(v, &message, v.Get("content"))
	var words []string
	for _, e := range message.Events {
		if e.Kind == transcript.Prompt && e.Text != "" {
			words = append(words, e.Text)
		}
	}
	return strings.Join(words, "\n")
}
