package codex

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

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
		text = transcript.Strings(input)
	}
	command := cmp.Or(transcript.FirstString(input, "cmd", "command"), shellCommand(input.GetArray("command")))
	call.Subject = cmp.Or(command, transcript.FirstString(input, subjectFields...))
	switch {
	case call.Tool == "apply_patch":
		addPatch(call, text, "")
	case strings.Contains(command, "apply_patch"):
		addPatch(call, command, str(input, "workdir"))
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

// toolOutput reads an item that holds a tool's result. Older releases wrap the text in JSON.
func toolOutput(item *fastjson.Value) transcript.Event {
	output := item.Get("output")
	text := cmp.Or(transcript.ContentText(output), str(output, "content"))
	result := &transcript.Result{CallID: str(item, "call_id"), Failed: reportsFailure(text)}
	if strings.HasPrefix(text, `{"`) {
		if wrapped, err := transcript.ParseJSON([]byte(text)); err == nil {
			result.Agent = str(wrapped, "agent_id")
			if wrapped.Exists("metadata", "exit_code") {
				text = str(wrapped, "output")
				result.Failed = wrapped.GetInt("metadata", "exit_code") != 0
			} else if strings.Contains(text, `\`) {
				text = transcript.Unescape(text)
			}
		}
	}
	return transcript.Event{Kind: transcript.ToolOutput, Text: text, Images: images(output.GetArray()...), Result: result}
}

// failurePrefixes start the output of a call that failed without an exit code.
var failurePrefixes = []string{
	"apply_patch verification failed", "patch rejected", "unsupported call", "Script failed", "aborted",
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
	for _, prefix := range failurePrefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
