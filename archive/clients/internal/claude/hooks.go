package claude

import (
	"encoding/json"
	"iter"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/archive/transcript"
	"scrollback/internal/hooks"
)

const stopFailure = "StopFailure"

// Hooks implements hooks.Client. StopFailure fires instead of Stop after an API
// error. Nothing fires for Esc, so the next prompt has to stand in.
func (Client) Hooks(_, configDir string) hooks.Spec {
	return hooks.Spec{
		Path:      filepath.Join(configDir, "settings.json"),
		Events:    []string{hooks.SessionStart, "Stop", "SubagentStop", "PreCompact", hooks.SessionEnd},
		Optional:  []string{"UserPromptSubmit", stopFailure},
		Timeout:   10, // seconds; the default at a session's end is too short for a busy machine
		Obstacles: "if one setting in settings.json is invalid, or if a policy or a flag turns hooks off",
	}
}

// Notice implements hooks.Notifier. The client would send plain text to the model.
func (Client) Notice(text string) string {
	output := struct {
		SystemMessage string `json:"systemMessage"`
	}{text}
	line, _ := json.Marshal(output) // any string encodes
	return string(line) + "\n"
}

// TurnEnds implements hooks.TurnFinder. The client writes each block of a message
// as a record of its own, so a reply ends its turn only if no tool call follows.
func (Client) TurnEnds(records iter.Seq[*transcript.Record]) []time.Time {
	var ends []time.Time
	var reply time.Time // of the last message, if that may have ended its turn
	var complete bool   // that message does not say that it is still being written
	for record := range records {
		if !record.Message || record.Aside {
			continue
		}
		if !reply.IsZero() && hooks.HasEvent(record, transcript.Prompt) {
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
	return record.Type == "assistant" && hooks.IsPlainReply(record) &&
		!gjson.GetBytes(record.Raw, "isApiErrorMessage").Bool() &&
		gjson.GetBytes(record.Raw, "message.model").Str != "<synthetic>"
}
