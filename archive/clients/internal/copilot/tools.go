package copilot

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/patch"
	"scrollback/archive/clients/internal/toolcall"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
)

// addToolCall adds the call that a record starts. The model's message lists it too, which is left out.
func addToolCall(data *fastjson.Value, r *transcript.Record) {
	args := data.Get("arguments")
	call := toolcall.Add(r, str(data, "toolCallId"), str(data, "toolName"), args)
	action := call.Tool
	if action == "str_replace_editor" { // earlier releases had one tool for all three
		action = str(args, "command")
	}
	file := str(args, "path")
	switch action {
	case "view":
		toolcall.Touches(call, transcript.Read, file)
	case "create":
		toolcall.Touches(call, transcript.Written, file, transcript.Edit{New: str(args, "file_text")})
	case "edit", "str_replace":
		toolcall.Touches(call, transcript.Edited, file, transcript.Edit{Old: str(args, "old_str"), New: str(args, "new_str")})
	case "apply_patch":
		patch.AddAll(call, transcript.Strings(args), "")
	case "task":
		call.AgentType = str(args, "agent_type")
		call.AgentTask = str(args, "prompt")
	}
}

// addToolOutput adds a call's result. The client counts a command as a success whatever its exit code.
func addToolOutput(data *fastjson.Value, r *transcript.Record) {
	code := str(data, "error", "code")
	result := transcript.Result{
		CallID:  str(data, "toolCallId"),
		Failed:  !data.GetBool("success") || data.GetInt("shellExecution", "exitCode") != 0,
		Refused: code == "denied" || code == "rejected",
	}
	toolcall.AddResult(r, result, cmp.Or(str(data, "result", "content"), str(data, "error", "message")))
}

// FactsOfRecord implements evidence.Witness. All that the client records of a file is in its calls.
func (Client) FactsOfRecord(*transcript.Record) []evidence.Fact { return nil }

// FactsOfCall implements evidence.Witness. What a read gives is no proof, since the client numbers or cuts it unmarked.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, _ *transcript.Record) []evidence.Fact {
	switch {
	case output.Result.Failed:
		return nil
	case call.Tool == "apply_patch":
		return patch.Facts(call)
	case len(call.Edits) != 1:
		return nil
	}
	edit := call.Edits[0]
	if _, given := decode.Input(call, "file_text"); given {
		return []evidence.Fact{{Kind: evidence.Written, Text: edit.New}}
	}
	apply := func(before string) (string, bool) {
		if strings.Contains(before+edit.New, "\r") {
			return "", false // the client adapts an edit to the file's line ends
		}
		return evidence.Replace(before, edit.Old, edit.New, false)
	}
	return []evidence.Fact{{Kind: evidence.Replayed, Apply: apply}}
}
