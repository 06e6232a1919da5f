package claude

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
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
	case "Task", "Agent":
		call.AgentTask = str(input, "prompt")
	case "ExitPlanMode", "exit_plan_mode":
		call.Plan = str(input, "plan")
	case "AskUserQuestion":
		call.Subject = str(input, "questions", "0", "question")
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
	text, inputs := decode.Inputs(input)
	call.Inputs = inputs
	return transcript.Event{Kind: transcript.ToolInput, Text: text, Call: call}
}

// edit reads one replacement in file.
func edit(file string, v *fastjson.Value) transcript.Edit {
	return transcript.Edit{Path: file, Old: str(v, "old_string"), New: str(v, "new_string")}
}

// addToolOutput adds the result in a content block of record v, and then any words of the person's
// that it carries. The text comes from the block, which is what the person and the model saw. The
// details that the client stores beside it repeat that text, and add whole files.
func addToolOutput(v *fastjson.Value, r *transcript.Record, block *fastjson.Value) {
	details := v.Get("toolUseResult")
	text := resultText(block.Get("content"))
	result := &transcript.Result{
		CallID:    str(block, "tool_use_id"),
		Failed:    block.GetBool("is_error"),
		Agent:     str(details, "agentId"),
		Spill:     spillName(text, details),
		TaskID:    str(details, "task", "id"),
		Overwrote: overwritten(details),
		Plan:      approvedPlan(text),
	}
	var said []transcript.Event
	if result.Failed && isRefusal(v, text) {
		result.Refused = true
		notice, words := cutRefusal(v, text)
		text = notice
		if words != "" {
			said = append(said, decode.Prompt(transcript.Refusal, words))
		}
	} else if answers := answersIn(text, details); len(answers) > 0 {
		said = answers
		text, _, _ = strings.Cut(text, ": ")
	}
	pictures := images(block.GetArray("content")...)
	r.Events = append(r.Events, transcript.Event{Kind: transcript.ToolOutput, Text: text, Images: pictures, Result: result})
	r.Events = append(r.Events, said...)
}

// resultText returns the text of a result. That of a search for tools is only a list of their names.
func resultText(content *fastjson.Value) string {
	if text := transcript.ContentText(content); text != "" {
		return text
	}
	var names []string
	for _, part := range content.GetArray() {
		if name := str(part, "tool_name"); name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, "\n")
}

// spillName returns the base name of the side file that holds all of a result, or "".
func spillName(text string, details *fastjson.Value) string {
	path := str(details, "persistedOutputPath")
	if path == "" && strings.HasPrefix(text, "<persisted-output>") {
		path = decode.Between(text, "saved to: ", "\n")
	}
	return decode.BaseName(path)
}

// approvedPlan returns the plan that a result quotes as approved, or "".
func approvedPlan(text string) string {
	if !strings.HasPrefix(text, "User has approved your plan") {
		return ""
	}
	_, section, _ := strings.Cut(text, "\n## Approved Plan")
	_, plan, _ := strings.Cut(section, "\n")
	return plan
}

// overwritten returns what a Write replaced, or nil. Of a large file the client keeps only a diff.
func overwritten(details *fastjson.Value) *transcript.Edit {
	if string(details.GetStringBytes("type")) != "update" {
		return nil
	}
	if old := str(details, "originalFile"); old != "" {
		return &transcript.Edit{Old: old}
	}
	var diff strings.Builder
	for _, hunk := range details.GetArray("structuredPatch") {
		fmt.Fprintf(&diff, "@@ -%d,%d +%d,%d @@\n%s\n", hunk.GetInt("oldStart"), hunk.GetInt("oldLines"),
			hunk.GetInt("newStart"), hunk.GetInt("newLines"), transcript.Strings(hunk.Get("lines")))
	}
	if diff.Len() == 0 {
		return nil
	}
	return &transcript.Edit{Diff: diff.String()}
}
