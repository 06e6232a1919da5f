package gemini

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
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
	case "ask_user":
		call.Subject = str(args, "questions", "0", "question")
	case "write_todos":
		call.AllTasks = true
		for _, todo := range args.GetArray("todos") {
			task := transcript.Task{Text: str(todo, "description"), Status: decode.TaskStatus(str(todo, "status"))}
			call.Tasks = append(call.Tasks, task)
		}
	}
	if file != "" {
		call.Touches = []transcript.Touch{{Action: action, Path: file}}
	}
	text, inputs := decode.Inputs(args)
	call.Inputs = inputs
	r.Events = append(r.Events, transcript.Event{Kind: transcript.ToolInput, Text: text, Call: call})
	if v.Exists("result") || failed(v, "") {
		addToolOutput(v, r)
	}
}

// addToolOutput adds a call's result, and then any words of the person's that it carries. The text
// is what the model was sent: the display beside it repeats that, or is a terminal's cells.
func addToolOutput(call *fastjson.Value, r *transcript.Record) {
	const feedback = "Plan rejected. User feedback: "
	text := responseText(call)
	result := &transcript.Result{CallID: str(call, "id"), Agent: str(call, "agentId")}
	result.Refused = isRefusal(call, text)
	result.Failed = result.Refused || failed(call, text)
	if first := decode.FirstLine(text); strings.HasPrefix(first, "Output too large.") && strings.HasSuffix(first, ".txt") {
		result.Spill = decode.BaseName(first)
	}
	var said []transcript.Event
	switch str(call, "name") {
	case "write_file":
		if old := str(call, "resultDisplay", "originalContent"); old != "" {
			result.Overwrote = &transcript.Edit{Old: old}
		}
	case "ask_user":
		said = answersIn(text, call.Get("args"))
		if len(said) > 0 {
			text = ""
		}
	case "exit_plan_mode":
		result.PlanFile = decode.BaseName(decode.Between(text, "The approved implementation plan is stored at: ", "\n"))
		if strings.HasPrefix(text, feedback) {
			words := decode.Between(text, feedback, "\n\nThe plan is stored at: ")
			said = append(said, decode.Prompt(transcript.Refusal, words))
			text = "Plan rejected."
		}
	}
	pictures := images(call.GetArray("result")...)
	r.Events = append(r.Events, transcript.Event{Kind: transcript.ToolOutput, Text: text, Images: pictures, Result: result})
	r.Events = append(r.Events, said...)
}

// isRefusal reports whether the person or a policy did not let a call with this output run.
func isRefusal(call *fastjson.Value, output string) bool {
	switch str(call, "status") {
	case "cancelled":
		return true
	case "error":
		return strings.Contains(decode.FirstLine(output), "denied by policy")
	}
	return str(call, "name") == "exit_plan_mode" && decode.HasAnyPrefix(output, "Plan rejected", "User cancelled")
}

// answersIn returns the person's answers in the output of ask_user, which gives them by the index of
// their question in args.
func answersIn(output string, args *fastjson.Value) []transcript.Event {
	parsed, err := transcript.ParseJSON([]byte(output))
	if err != nil {
		return nil
	}
	var answers []transcript.Event
	parsed.GetObject("answers").Visit(func(index []byte, answer *fastjson.Value) {
		if words := str(answer); words != "" {
			answers = append(answers, decode.Answer(str(args, "questions", string(index), "question"), words))
		}
	})
	return answers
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
