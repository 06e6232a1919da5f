package opencode

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/patch"
	"scrollback/archive/clients/internal/toolcall"
	"scrollback/archive/transcript"
)

// subjectFields are the inputs that can stand for a call that names no file, best first.
var subjectFields = []string{"command", "pattern", "url", "query", "description", "path", "name", "prompt"}

// addTool adds a part of type tool: the call, and its result if it has one yet.
func addTool(part *fastjson.Value, r *transcript.Record) {
	state := part.Get("state")
	input := state.Get("input")
	file := str(input, "filePath")
	call := toolcall.Add(r, str(part, "callID"), str(part, "tool"), input)
	call.Subject = cmp.Or(file, transcript.FirstString(input, subjectFields...))
	action := transcript.Read
	switch call.Tool {
	case "write":
		action = transcript.Written
		call.Edits = []transcript.Edit{{Path: file, New: str(input, "content")}}
	case "edit":
		action = transcript.Edited
		call.Edits = []transcript.Edit{{Path: file, Old: str(input, "oldString"), New: str(input, "newString")}}
	case "multiedit":
		action = transcript.Edited
		for _, edit := range input.GetArray("edits") {
			call.Edits = append(call.Edits, transcript.Edit{Path: file, Old: str(edit, "oldString"), New: str(edit, "newString")})
		}
	case "apply_patch", "patch":
		patch.AddAll(call, str(input, "patchText"), "")
	case "task":
		call.AgentType = str(input, "subagent_type")
	case "question":
		call.Subject = str(input, "questions", "0", "question")
	case "todowrite":
		toolcall.SetTasks(call, input.GetArray("todos"))
	}
	if file != "" {
		call.Touches = []transcript.Touch{{Action: action, Path: file}}
	}
	if status := str(state, "status"); status == "completed" || status == "error" {
		addResult(call, state, r)
	}
}

// addResult adds a call's result, and then any words of the person's that it carries.
func addResult(call *transcript.Call, state *fastjson.Value, r *transcript.Record) {
	const feedback = " with the following feedback: "
	result := transcript.Result{CallID: call.ID}
	text := str(state, "output")
	var said []transcript.Event
	switch {
	case str(state, "status") == "error":
		text = str(state, "error")
		result.Failed = true
		result.Refused = decode.HasAnyPrefix(strings.TrimPrefix(text, "Error: "),
			"The user rejected permission", "The user has specified a rule", "The user dismissed")
		if refusal, words, found := strings.Cut(text, feedback); found && result.Refused {
			text = refusal
			said = append(said, decode.Prompt(transcript.Refusal, words))
		}
	case call.Tool == "bash":
		result.Failed = state.GetInt("metadata", "exit") != 0
	case call.Tool == "question":
		if said = answersIn(state); len(said) > 0 {
			text = ""
		}
	}
	if call.Tool == "task" {
		result.Agent = str(state, "metadata", "sessionId")
	}
	pictures := images(state.GetArray("attachments")...)
	toolcall.AddResult(r, result, text, pictures...)
	r.Events = append(r.Events, said...)
}

// answersIn returns the person's answers to the tool question, which lists the choices for each question in turn.
func answersIn(state *fastjson.Value) []transcript.Event {
	var answers []transcript.Event
	for i, choices := range state.GetArray("metadata", "answers") {
		if words := transcript.Strings(choices); words != "" {
			answers = append(answers, decode.Answer(str(state, "input", "questions", strconv.Itoa(i), "question"), words))
		}
	}
	return answers
}
