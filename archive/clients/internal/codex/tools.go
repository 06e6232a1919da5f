package codex

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/patch"
	"scrollback/archive/transcript"
)

// subjectFields are the inputs that can stand for a call that runs no command, best first.
var subjectFields = []string{"path", "file_path", "pattern", "dir_path", "url", "query", "message"}

// toolInput reads an item that calls a tool.
func toolInput(item *fastjson.Value) transcript.Event {
	call := &transcript.Call{
		ID:   transcript.FirstString(item, "call_id", "id"),
		Tool: cmp.Or(str(item, "name"), strings.TrimSuffix(str(item, "type"), "_call")),
	}
	// The input is free text, JSON in a string, or an object.
	text := transcript.FirstString(item, "input", "arguments", "revised_prompt")
	input := cmp.Or(item.Get("action"), item.Get("arguments"))
	if parsed, err := transcript.ParseJSON(item.GetStringBytes("arguments")); err == nil {
		input = parsed
	}
	if input != nil && input.Type() != fastjson.TypeString {
		text, call.Inputs = decode.Inputs(input)
	}
	command := cmp.Or(transcript.FirstString(input, "cmd", "command"), shellCommand(input.GetArray("command")))
	call.Subject = cmp.Or(command, transcript.FirstString(input, subjectFields...))
	switch {
	case namesPatchTool(call.Tool):
		patch.AddAll(call, text, "")
	case namesPatchTool(command):
		addShellPatches(call, command, transcript.FirstString(input, "workdir", "working_directory"))
	case call.Tool == "request_user_input":
		call.Subject = str(input, "questions", "0", "question")
		call.Questions = map[string]string{}
		for _, question := range input.GetArray("questions") {
			call.Questions[str(question, "id")] = str(question, "question")
		}
	case call.Tool == "update_plan":
		call.AllTasks = true
		for _, step := range input.GetArray("plan") {
			call.Tasks = append(call.Tasks, transcript.Task{Text: str(step, "step"), Status: str(step, "status")})
		}
	default:
		if file := transcript.FirstString(input, "path", "file_path"); file != "" {
			call.Touches = []transcript.Touch{{Action: transcript.Read, Path: file}}
		}
	}
	return transcript.Event{Kind: transcript.ToolInput, Text: text, Call: call}
}

// shellCommand joins a command's words, or returns the script that it hands to a shell.
func shellCommand(argv []*fastjson.Value) string {
	if len(argv) == 3 && (str(argv[1]) == "-lc" || str(argv[1]) == "-c") {
		return str(argv[2])
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = str(word)
	}
	return strings.Join(words, " ")
}

// addToolOutput adds the result in an item, and then any answers of the person's that it carries.
// Some tools, and all in older releases, wrap the text in JSON.
func addToolOutput(item *fastjson.Value, r *transcript.Record) {
	output := item.Get("output")
	text := cmp.Or(transcript.ContentText(output), str(output, "content"))
	result := &transcript.Result{CallID: str(item, "call_id")}
	result.Failed = reportsFailure(text) || output.Exists("success") && !output.GetBool("success")
	var answers []transcript.Event
	if wrapped := parseObject(text); wrapped != nil {
		result.Agent = str(wrapped, "agent_id")
		answers = answersIn(wrapped)
		switch {
		case len(answers) > 0:
			text = ""
		case wrapped.Exists("metadata", "exit_code"):
			text = str(wrapped, "output")
			result.Failed = wrapped.GetInt("metadata", "exit_code") != 0
		case strings.Contains(text, `\`):
			text = transcript.Unescape(text)
		}
	}
	result.Refused = result.Failed && reportsRefusal(text)
	pictures := images(output.GetArray()...)
	r.Events = append(r.Events, transcript.Event{Kind: transcript.ToolOutput, Text: text, Images: pictures, Result: result})
	r.Events = append(r.Events, answers...)
}

// parseObject returns text parsed, if it is a JSON object, or else nil.
func parseObject(text string) *fastjson.Value {
	if !strings.HasPrefix(text, `{"`) {
		return nil
	}
	object, err := transcript.ParseJSON([]byte(text))
	if err != nil {
		return nil
	}
	return object
}

// answersIn returns the person's answers, if output is that of request_user_input.
func answersIn(output *fastjson.Value) []transcript.Event {
	var answers []transcript.Event
	output.GetObject("answers").Visit(func(key []byte, answer *fastjson.Value) {
		var lines []string
		for _, choice := range answer.GetArray("answers") {
			lines = append(lines, strings.TrimPrefix(str(choice), "user_note: "))
		}
		if words := strings.TrimSpace(strings.Join(lines, "\n")); words != "" {
			answers = append(answers, decode.Answer(string(key), words))
		}
	})
	return answers
}

// failurePrefixes start the output of a call that failed without an exit code.
var failurePrefixes = []string{
	"apply_patch verification failed", "patch rejected", "patch detected without", "unsupported call",
	"unsupported custom tool call", "Script failed", "aborted", "exec command rejected", "rejected by ",
	"exec_command failed", "write_stdin failed", "execution error", "failed to parse function arguments",
	"failed in sandbox", "approval policy is ", "automatic approval review denied", "This action was rejected",
}

// reportsRefusal reports whether the output of a failed call says that it was not allowed to run.
func reportsRefusal(text string) bool {
	first := decode.FirstLine(text)
	return strings.HasPrefix(first, "aborted by user") || decode.HasAnyPrefix(first, failurePrefixes...) &&
		(strings.Contains(first, "rejected") || strings.Contains(first, "review denied"))
}

// reportsFailure reports whether a tool's output says that the call failed. No field does, so it
// reads the lines that the client puts before the output.
func reportsFailure(text string) bool {
	if header, _, ok := strings.Cut(text, "\nOutput:"); ok {
		for line := range strings.SplitSeq(header, "\n") {
			for _, label := range []string{"Exit code: ", "Process exited with code "} {
				if code, ok := strings.CutPrefix(line, label); ok {
					return code != "0"
				}
			}
		}
	}
	return decode.HasAnyPrefix(text, failurePrefixes...) || isAbortedCommand(text)
}

// isAbortedCommand reports whether text is the output of a command that the person stopped.
func isAbortedCommand(text string) bool {
	return strings.HasPrefix(text, "Wall time: ") && strings.HasSuffix(text, " seconds\naborted by user")
}
