package gemini

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

// subjectFields are the inputs that can stand for a call that names no file, best first.
var subjectFields = []string{"command", "pattern", "dir_path", "path", "query", "prompt", "title", "name"}

// addToolCall adds a call, and its result if it has one yet.
func addToolCall(v *fastjson.Value, r *transcript.Record) {
	args := v.Get("args")
	file := transcript.FirstString(args, "file_path", "absolute_path")
	call := &transcript.Call{ID: str(v, "id"), Tool: str(v, "name"), AgentType: str(args, "agent_name")}
	call.Subject = cmp.Or(file, transcript.FirstString(args, subjectFields...))
	action := transcript.Read
	switch call.Tool {
	case "write_file":
		action = transcript.Written
		call.Edits = []transcript.Edit{{Path: file, New: str(args, "content")}}
	case "replace":
		action = transcript.Edited
		call.Edits = []transcript.Edit{{Path: file, Old: str(args, "old_string"), New: str(args, "new_string")}}
	case "write_todos":
		call.AllTasks = true
		for _, todo := range args.GetArray("todos") {
			task := transcript.Task{Text: str(todo, "description"), Status: taskStatus(str(todo, "status"))}
			call.Tasks = append(call.Tasks, task)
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

// taskStatus translates the client's word for a task's state into that of transcript.Task.
func taskStatus(status string) string {
	switch status {
	case "in_progress", "completed":
		return status
	case "cancelled":
		return "deleted"
	}
	return "pending"
}

// toolOutput reads a call's result. The text is what the model was sent: the display beside it
// repeats that, or is a terminal's cells.
func toolOutput(call *fastjson.Value) transcript.Event {
	text := responseText(call)
	result := &transcript.Result{CallID: str(call, "id"), Failed: failed(call, text), Agent: str(call, "agentId")}
	firstLine, _, _ := strings.Cut(text, "\n")
	if strings.HasPrefix(firstLine, "Output too large.") && strings.HasSuffix(firstLine, ".txt") {
		result.Spill = firstLine[strings.LastIndexAny(firstLine, `/\`)+1:]
	}
	pictures := images(call.GetArray("result")...)
	return transcript.Event{Kind: transcript.ToolOutput, Text: text, Images: pictures, Result: result}
}

// responseText returns what the model was told of a call's outcome.
func responseText(call *fastjson.Value) string {
	id := str(call, "id")
	parts := call.GetArray("result")
	text := transcript.ContentText(call.Get("result"))
	// A result can list the responses to every call of its message.
	for _, part := range parts {
		response := part.Get("functionResponse")
		if response != nil && (len(parts) == 1 || cmp.Or(str(response, "id"), id) == id) {
			text = strings.TrimSuffix(transcript.Strings(response.Get("response"))+"\n"+text, "\n")
			break
		}
	}
	text = strings.Replace(text, "<untrusted_context>\n", "", 1)
	return strings.TrimSuffix(text, "\n</untrusted_context>")
}

// failed reports whether a call with this output failed. The client counts a shell command as a
// success whatever its exit code, so that is read from the output.
func failed(call *fastjson.Value, output string) bool {
	if status := str(call, "status"); status == "error" || status == "cancelled" {
		return true
	}
	return str(call, "name") == "run_shell_command" &&
		strings.Contains(output, "\nExit Code: ") && !strings.Contains(output, "\nExit Code: 0")
}
