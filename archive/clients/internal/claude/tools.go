package claude

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

// subjectFields are the inputs that can stand for a call that names no file, best first.
var subjectFields = []string{"command", "pattern", "path", "url", "query", "subject", "description", "skill"}

// toolInput reads a content block that calls a tool.
func toolInput(block *fastjson.Value) transcript.Event {
	input := block.Get("input")
	call := &transcript.Call{ID: str(block, "id"), Tool: str(block, "name"), AgentType: str(input, "subagent_type")}
	file := transcript.FirstString(input, "file_path", "notebook_path", "filePath", "planFilePath")
	call.Subject = cmp.Or(file, transcript.FirstString(input, subjectFields...))
	action := transcript.Read
	switch call.Tool {
	case "Write":
		action = transcript.Written
		call.Edits = []transcript.Edit{{Path: file, New: str(input, "content")}}
	case "Edit":
		action = transcript.Edited
		call.Edits = []transcript.Edit{edit(file, input)}
	case "MultiEdit":
		action = transcript.Edited
		for _, each := range input.GetArray("edits") {
			call.Edits = append(call.Edits, edit(file, each))
		}
	case "NotebookEdit":
		action = transcript.Edited
		call.Edits = []transcript.Edit{{Path: file, New: str(input, "new_source")}}
	case "TodoWrite":
		call.AllTasks = true
		for _, todo := range input.GetArray("todos") {
			call.Tasks = append(call.Tasks, transcript.Task{Text: str(todo, "content"), Status: str(todo, "status")})
		}
	case "TaskCreate":
		call.Tasks = []transcript.Task{{Text: str(input, "subject"), Status: "pending"}}
	case "TaskUpdate":
		task := transcript.Task{ID: str(input, "taskId"), Text: str(input, "subject"), Status: str(input, "status")}
		call.Tasks = []transcript.Task{task}
	default:
		// Grep, LS and MCP tools name what they look at in "path".
		file = cmp.Or(file, str(input, "path"))
		if name := strings.ToLower(call.Tool); strings.Contains(name, "write_file") {
			action = transcript.Written
		} else if strings.Contains(name, "edit_file") {
			action = transcript.Edited
		}
	}
	if file != "" {
		call.Touches = []transcript.Touch{{Action: action, Path: file}}
	}
	return transcript.Event{Kind: transcript.ToolInput, Text: transcript.Strings(input), Call: call}
}

// edit reads one replacement in file.
func edit(file string, v *fastjson.Value) transcript.Edit {
	return transcript.Edit{Path: file, Old: str(v, "old_string"), New: str(v, "new_string")}
}

// toolOutput reads a content block that holds a tool's result, and the details that the client
// stores beside it. The text comes from the block, which is what the person and the model saw.
func toolOutput(block, details *fastjson.Value) transcript.Event {
	text := transcript.ContentText(block.Get("content"))
	spill := str(details, "persistedOutputPath")
	if spill == "" && strings.HasPrefix(text, "<persisted-output>") {
		_, rest, _ := strings.Cut(text, "saved to: ")
		spill, _, _ = strings.Cut(rest, "\n")
	}
	return transcript.Event{
		Kind:   transcript.ToolOutput,
		Text:   text,
		Images: images(block.GetArray("content")...),
		Result: &transcript.Result{
			CallID: str(block, "tool_use_id"),
			Failed: block.GetBool("is_error"),
			Agent:  str(details, "agentId"),
			Spill:  spill[strings.LastIndexAny(spill, `/\`)+1:],
			TaskID: str(details, "task", "id"),
		},
	}
}
