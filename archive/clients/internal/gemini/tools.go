package gemini

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

// addToolCall adds a call, and its result if it has one yet.
func addToolCall(v *fastjson.Value, r *transcript.Record) {
	args := v.Get("args")
	file := transcript.FirstString(args, "file_path", "absolute_path")
	call := &transcript.Call{ID: str(v, "id"), Tool: str(v, "name"), AgentType: str(args, "agent_name")}
	call.Subject = cmp.Or(file, transcript.FirstString(args, "command", "pattern", "dir_path", "path", "query", "prompt", "title", "name"))
	action := transcript.Read
	switch call.Tool {
	case "write_file":
		action, call.Edits = transcript.Written, []transcript.Edit{{Path: file, New: str(args, "content")}}
	case "replace":
		action, call.Edits = transcript.Edited, []transcript.Edit{{Path: file, Old: str(args, "old_string"), New: str(args, "new_string")}}
	case "write_todos":
		call.AllTasks = true
		for _, todo := range args.GetArray("todos") {
			call.Tasks = append(call.Tasks, transcript.Task{Text: str(todo, "description"), Status: taskStatus(str(todo, "status"))})
		}
	}
	if file != "" {
		call.Touches = []transcript.Touch{{Action: action, Path: file}}
	}
	r.Events = append(r.Events, transcript.Event{Kind: transcript.ToolInput, Text: transcript.Strings(args), Call: call})
	if v.Exists("result") {
		r.Events = append(r.Events, toolOutput(v))
	}
}

func taskStatus(status string) string {
	switch status {
	case "in_progress", "completed":
		return status
	case "cancelled":
		return "deleted"
	}
	return "pending"
}

// toolOutput takes its text from what the model was sent. The display beside
// it repeats that, or is a terminal's cells.
func toolOutput(call *fastjson.Value) transcript.Event {
	id, status := str(call, "id"), str(call, "status")
	parts := call.GetArray("result")
	text := transcript.ContentText(call.Get("result"))
	// A result can list the responses to every call of its message.
	for _, part := range parts {
		if response := part.Get("functionResponse"); response != nil && (len(parts) == 1 || cmp.Or(str(response, "id"), id) == id) {
			text = strings.TrimSuffix(transcript.Strings(response.Get("response"))+"\n"+text, "\n")
			break
		}
	}
	text = strings.TrimSuffix(strings.Replace(text, "<untrusted_context>\n", "", 1), "\n</untrusted_context>")
	// A command that fails is still a call that succeeded.
	exited := str(call, "name") == "run_shell_command" && strings.Contains(text, "\nExit Code: ") && !strings.Contains(text, "\nExit Code: 0")
	result := &transcript.Result{CallID: id, Failed: exited || status == "error" || status == "cancelled", Agent: str(call, "agentId")}
	if notice, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(notice, "Output too large.") && strings.HasSuffix(notice, ".txt") {
		result.Spill = notice[strings.LastIndexAny(notice, `/\`)+1:]
	}
	return transcript.Event{Kind: transcript.ToolOutput, Text: text, Images: images(parts...), Result: result}
}
