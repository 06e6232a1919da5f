package goose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/toolcall"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
)

// subjectFields are the arguments that can stand for a call, best first.
var subjectFields = []string{"path", "command", "instructions", "query", "url", "source", "name"}

// ownTool returns a tool's name without the prefix that older releases give the client's own tools.
func ownTool(name string) string { return strings.TrimPrefix(name, "developer__") }

// addCall adds a block of type toolRequest.
func addCall(block *fastjson.Value, r *transcript.Record) {
	arguments := block.Get("toolCall", "value", "arguments")
	call := toolcall.Add(r, str(block, "id"), str(block, "toolCall", "value", "name"), arguments)
	call.Subject = transcript.FirstString(arguments, subjectFields...)
	file := str(arguments, "path")
	tool := ownTool(call.Tool)
	if tool == "text_editor" { // the one tool with which older releases read, write and edit
		tool = str(arguments, "command")
	}
	switch tool {
	case "read", "view":
		toolcall.Touches(call, transcript.Read, file)
	case "write":
		toolcall.Touches(call, transcript.Written, file, transcript.Edit{New: transcript.FirstString(arguments, "content", "file_text")})
	case "edit", "str_replace", "insert":
		toolcall.Touches(call, transcript.Edited, file, transcript.Edit{
			Old:  transcript.FirstString(arguments, "before", "old_str"),
			New:  transcript.FirstString(arguments, "after", "new_str"),
			Diff: str(arguments, "diff"),
		})
	case "delegate":
		call.AgentType = cmp.Or(str(arguments, "source"), "delegate")
	case "todo__todo_write":
		call.AllTasks = true
		call.Tasks = tasksIn(str(arguments, "content"))
	}
}

// tasksIn returns the entries of a Markdown checklist.
func tasksIn(checklist string) []transcript.Task {
	var tasks []transcript.Task
	for line := range strings.Lines(checklist) {
		line = strings.TrimSpace(line)
		if text, found := strings.CutPrefix(line, "- [ ] "); found {
			tasks = append(tasks, transcript.Task{Text: text, Status: "pending"})
		} else if decode.HasAnyPrefix(line, "- [x] ", "- [X] ") {
			tasks = append(tasks, transcript.Task{Text: line[len("- [x] "):], Status: "completed"})
		}
	}
	return tasks
}

// addResult adds a block of type toolResponse. Its text is what the model was sent.
func addResult(block *fastjson.Value, r *transcript.Record) {
	value := block.Get("toolResult", "value")
	content := value.GetArray("content")
	if content == nil {
		content = value.GetArray() // as older releases have it
	}
	var texts []string
	for _, piece := range content {
		audience := piece.GetArray("annotations", "audience")
		forModel := len(audience) == 0 || slices.ContainsFunc(audience, func(v *fastjson.Value) bool { return str(v) == "assistant" })
		if text := cmp.Or(str(piece, "text"), str(piece, "resource", "text")); forModel && text != "" {
			texts = append(texts, text)
		}
	}
	text := cmp.Or(strings.Join(texts, "\n"), transcript.Strings(block.Get("toolResult", "error")))
	result := transcript.Result{CallID: str(block, "id"), Agent: str(value, "_meta", "subagent_session_id")}
	result.Refused = strings.HasPrefix(text, "The user has declined to run this tool")
	result.Failed = result.Refused || value.GetBool("isError") || str(block, "toolResult", "status") == "error"
	toolcall.AddResult(r, result, text, images(content...)...)
}

// FactsOfRecord implements evidence.Witness. All that the client records of a file is in its calls.
func (Client) FactsOfRecord(*transcript.Record) []evidence.Fact { return nil }

// FactsOfCall implements evidence.Witness for the present tools, which write exactly what they are given.
// A call that the client skips, as in chat mode, does not fail, so only its output shows that it ran.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, _ *transcript.Record) []evidence.Fact {
	if output.Result.Failed || len(call.Edits) != 1 {
		return nil
	}
	edit := call.Edits[0]
	switch tool := ownTool(call.Tool); {
	case tool == "write" && decode.HasAnyPrefix(output.Text, "Created ", "Wrote "):
		return []evidence.Fact{{Kind: evidence.Written, Text: edit.New}}
	case tool == "edit" && strings.HasPrefix(output.Text, "Edited "):
		apply := func(before string) (string, bool) { return evidence.Replace(before, edit.Old, edit.New, false) }
		return []evidence.Fact{{Kind: evidence.Replayed, Apply: apply, KeepsForm: true}}
	}
	return nil
}
