package claude

import (
	"encoding/json"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/archive/transcript"
)

const (
	sessionStart = "SessionStart"
	sessionEnd   = "SessionEnd"
	stopFailure  = "StopFailure"

	maxHookInput = 16 << 20
)

// HookEvents implements clients.Hooker. StopFailure fires instead of Stop after
// an API error. Nothing fires for Esc, so the next prompt has to stand in.
func (Client) HookEvents() (required, optional []string) {
	required = []string{sessionStart, "Stop", "SubagentStop", "PreCompact", sessionEnd}
	optional = []string{"UserPromptSubmit", stopFailure}
	return required, optional
}

// ReadHookInput implements clients.Hooker. It reads no further than the first JSON value.
func (Client) ReadHookInput(input io.Reader) (starts, ends bool, transcriptPath string) {
	var payload struct {
		Event      string `json:"hook_event_name"`
		Transcript string `json:"transcript_path"`
	}
	if err := json.NewDecoder(io.LimitReader(input, maxHookInput)).Decode(&payload); err != nil {
		return false, false, ""
	}
	return payload.Event == sessionStart, payload.Event == sessionEnd, payload.Transcript
}

// Notice implements clients.Hooker. The client would send plain text to the model.
func (Client) Notice(text string) string {
	output := struct {
		SystemMessage string `json:"systemMessage"`
	}{text}
	line, _ := json.Marshal(output) // any string encodes
	return string(line) + "\n"
}

// TurnEnds implements clients.Hooker. The client writes each block of a message
// as a record of its own, so a reply ends its turn only if no tool call follows.
func (Client) TurnEnds(records iter.Seq[*transcript.Record]) []time.Time {
	var ends []time.Time
	var reply time.Time // of the last message, if that may have ended its turn
	var complete bool   // that message does not say that it is still being written
	for record := range records {
		if !record.Message || record.Aside {
			continue
		}
		if !reply.IsZero() && hasEvent(record, transcript.Prompt) {
			ends = append(ends, reply)
		}
		reply = time.Time{}
		if !isModelReply(record) {
			continue
		}
		reason := gjson.GetBytes(record.Raw, "message.stop_reason")
		if reason.Str == "" || reason.Str == "end_turn" {
			reply = record.Time
			complete = reason.Raw != "null"
		}
	}
	if !reply.IsZero() && complete {
		ends = append(ends, reply)
	}
	return ends
}

// isModelReply reports whether record is text from the model, with no tool call.
// The client also writes replies of its own, such as for an API error.
func isModelReply(record *transcript.Record) bool {
	return record.Type == "assistant" && hasEvent(record, transcript.Reply) && !hasEvent(record, transcript.ToolInput) &&
		!gjson.GetBytes(record.Raw, "isApiErrorMessage").Bool() &&
		gjson.GetBytes(record.Raw, "message.model").Str != "<synthetic>"
}

func hasEvent(record *transcript.Record, kind transcript.Kind) bool {
	return slices.ContainsFunc(record.Events, func(event transcript.Event) bool { return event.Kind == kind })
}
