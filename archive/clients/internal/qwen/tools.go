package qwen

import (
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/toolcall"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/evidence"
)

func addToolCall(v *fastjson.Value, r *transcript.Record) {
	args := v.Get("args")
	call := toolcall.Add(r, str(v, "id"), str(v, "name"), args)
	file := transcript.FirstString(args, "file_path", "absolute_path")
	switch call.Tool {
	case "read_file":
		toolcall.Touches(call, transcript.Read, file)
	case "write_file":
		toolcall.Touches(call, transcript.Written, file, transcript.Edit{New: str(args, "content")})
	case "edit", "replace":
		edit := transcript.Edit{Old: str(args, "old_string"), New: str(args, "new_string")}
		toolcall.Touches(call, transcript.Edited, file, edit)
	case "agent", "task":
		call.AgentType = str(args, "subagent_type")
	case "todo_write":
		toolcall.SetTasks(call, args.GetArray("todos"))
	case "exit_plan_mode":
		call.Plan = str(args, "plan")
	}
}

// addToolOutput adds what the model was told of a call. Outcome is the client's own account of it.
func addToolOutput(response, outcome *fastjson.Value, r *transcript.Record) {
	text := transcript.Strings(response.Get("response"))
	display := outcome.Get("resultDisplay")
	result := transcript.Result{CallID: str(response, "id"), Refused: str(outcome, "status") == "cancelled"}
	// The client counts a shell command as a success whatever its exit code.
	exitedBadly := str(response, "name") == "run_shell_command" && strings.Contains(text, "\nExit Code: ") &&
		!strings.Contains(text, "\nExit Code: 0")
	result.Failed = result.Refused || exitedBadly || str(outcome, "status") == "error" || response.Exists("response", "error")
	if agentType := str(display, "subagentName"); agentType != "" {
		result.Agent = agentType + "-" + result.CallID
	}
	if old, whole := recorded(display, "originalContent"); whole && old != "" && str(response, "name") == "write_file" {
		result.Overwrote = &transcript.Edit{Old: old}
	}
	toolcall.AddResult(r, result, text)
}

// recorded returns a file's text from the display of a change, and whether all of it is there.
func recorded(display *fastjson.Value, field string) (text string, whole bool) {
	return str(display, field), display.GetStringBytes(field) != nil && !display.GetBool(field+"Truncated")
}

// FactsOfRecord implements evidence.Witness. All that the client records of a file is in its calls.
func (Client) FactsOfRecord(*transcript.Record) []evidence.Fact { return nil }

// FactsOfCall implements evidence.Witness. The client records a changed file's text before and after, unless that is
// long or the change is a subagent's. It keeps the line ends and the encoding that the file had, and records neither.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, r *transcript.Record) []evidence.Fact {
	const form = evidence.LineEnds | evidence.Encoding
	record, err := transcript.ParseJSON(r.Raw)
	if err != nil || output.Result.Failed || len(call.Edits) != 1 {
		return nil
	}
	display := record.Get("toolCallResult", "resultDisplay")
	var facts []evidence.Fact
	if text, whole := recorded(display, "originalContent"); whole && text != "" {
		original := evidence.Fact{Kind: evidence.Original, Text: text, Lost: form}
		facts = append(facts, evidence.Decoded(original, evidence.Glimpsed))
	}
	after := evidence.Fact{Kind: evidence.Edited, Lost: form, KeepsForm: true}
	if call.Tool == "write_file" {
		after = evidence.Fact{Kind: evidence.Written, Lost: form}
	}
	if decode.HasAnyPrefix(output.Text, "Successfully created", "Created new file") && !anypath.IsWindows(call.Subject) {
		after.Lost = 0
		after.KeepsForm = false
	}
	text, whole := recorded(display, "newContent")
	switch edit := call.Edits[0]; {
	case whole:
		after.Text = text
	case strings.Contains(output.Text, "User modified"):
		after = evidence.Fact{Kind: evidence.Changed}
	case after.Kind == evidence.Written:
		after.Text = edit.New
	default:
		all, _ := decode.Input(call, "replace_all")
		after.Kind = evidence.Replayed
		after.Apply = func(before string) (string, bool) {
			if edit.New == "" {
				return "", false // the client may take a line end along with what it deletes
			}
			return evidence.Replace(evidence.Plain(before), edit.Old, edit.New, all == "true")
		}
	}
	return append(facts, after)
}
