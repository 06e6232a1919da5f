// Package toolcall builds the events for a tool call and its result, for the clients whose tools are much alike.
package toolcall

import (
	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// subjectFields are the usual names of the inputs that can stand for a call, best first.
var subjectFields = []string{"command", "pattern", "query", "url", "path", "description", "question", "prompt", "name"}

// Add adds a call to r, and returns it for the client to say what it does.
func Add(r *transcript.Record, id, tool string, arguments *fastjson.Value) *transcript.Call {
	text, inputs := decode.Inputs(arguments)
	call := &transcript.Call{ID: id, Tool: tool, Inputs: inputs, Subject: transcript.FirstString(arguments, subjectFields...)}
	r.Events = append(r.Events, transcript.Event{Kind: transcript.ToolInput, Text: text, Call: call})
	return call
}

// AddResult adds a call's output to r.
func AddResult(r *transcript.Record, result transcript.Result, text string, images ...transcript.Image) {
	r.Events = append(r.Events, transcript.Event{Kind: transcript.ToolOutput, Text: text, Result: &result, Images: images})
}

// Touches notes that call does something to one file, which becomes its subject. The edits need no Path.
func Touches(call *transcript.Call, action transcript.Action, file string, edits ...transcript.Edit) {
	if file == "" {
		return
	}
	call.Subject = file
	call.Touches = []transcript.Touch{{Action: action, Path: file}}
	for _, edit := range edits {
		edit.Path = file
		call.Edits = append(call.Edits, edit)
	}
}

// SetTasks notes that call replaces the to-do list with todos, each of which has a content and a status.
func SetTasks(call *transcript.Call, todos []*fastjson.Value) {
	call.AllTasks = true
	for _, todo := range todos {
		status := decode.TaskStatus(transcript.String(todo, "status"))
		call.Tasks = append(call.Tasks, transcript.Task{Text: transcript.String(todo, "content"), Status: status})
	}
}
