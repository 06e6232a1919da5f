package codex

import (
	"cmp"
	"path"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
)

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
	call.Subject = cmp.Or(command, transcript.FirstString(input, "path", "file_path", "pattern", "dir_path", "url", "query", "message"))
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

func toolOutput(item *fastjson.Value) transcript.Event {
	output := item.Get("output")
	text := cmp.Or(transcript.ContentText(output), str(output, "content"))
	result := &transcript.Result{CallID: str(item, "call_id"), Failed: reportsFailure(text)}
	if strings.HasPrefix(text, `{"`) {
		if wrapped, err := transcript.ParseJSON([]byte(text)); err == nil {
			result.Agent = str(wrapped, "agent_id")
			if wrapped.Exists("metadata", "exit_code") {
				text, result.Failed = str(wrapped, "output"), wrapped.GetInt("metadata", "exit_code") != 0
			} else if strings.Contains(text, `\`) {
				text = transcript.Unescape(text)
			}
		}
	}
	return transcript.Event{Kind: transcript.ToolOutput, Text: text, Images: images(output.GetArray()...), Result: result}
}

// reportsFailure reads the lines that the client puts before a tool's output.
// No field says whether a call failed.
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
	for _, prefix := range []string{"apply_patch verification failed", "patch rejected", "unsupported call", "Script failed", "aborted"} {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// addPatch reads the client's patch format, in which a "*** Verb File: path"
// line is followed by that file's hunks. A relative path starts at dir, if given.
func addPatch(call *transcript.Call, text, dir string) {
	_, patch, _ := strings.Cut(text, "*** Begin Patch")
	patch, _, _ = strings.Cut(patch, "\n*** End Patch")
	for section := range strings.SplitSeq(patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		verb, file, _ := strings.Cut(strings.TrimSpace(header), ": ")
		if dir != "" && !anypath.IsAbs(file) {
			file = path.Join(dir, file)
		}
		switch verb {
		case "Add File":
			content := strings.ReplaceAll(strings.TrimPrefix(body, "+"), "\n+", "\n") + "\n"
			addChange(call, transcript.Written, transcript.Edit{Path: file, New: content})
		case "Update File":
			addChange(call, transcript.Edited, transcript.Edit{Path: file, Diff: body})
		case "Delete File":
			addChange(call, transcript.Deleted, transcript.Edit{Path: file})
		case "Move to":
			addMove(call, transcript.Edit{Path: file, Diff: body})
		}
	}
}

// addScriptedPatch reads the changes of a patch that a script applied. Unlike
// other patches it has no item of its own, and its text is part of the script.
func addScriptedPatch(id string, event *fastjson.Value, r *transcript.Record) {
	applied := str(event, "status") == "completed" || event.GetBool("success")
	if !strings.HasPrefix(id, "exec-") || !applied || !event.Exists("changes") {
		return
	}
	call := &transcript.Call{ID: id, Tool: "apply_patch"}
	event.GetObject("changes").Visit(func(file []byte, change *fastjson.Value) {
		edit := transcript.Edit{Path: string(file), Diff: str(change, "unified_diff")}
		switch str(change, "type") {
		case "add":
			edit.New = str(change, "content")
			addChange(call, transcript.Written, edit)
		case "delete":
			addChange(call, transcript.Deleted, edit)
		default:
			addChange(call, transcript.Edited, edit)
			if edit.Path = str(change, "move_path"); edit.Path != "" {
				addMove(call, edit)
			}
		}
	})
	r.ID = id
	r.Events = append(r.Events,
		transcript.Event{Kind: transcript.ToolInput, Call: call},
		transcript.Event{Kind: transcript.ToolOutput, Text: str(event, "stdout"), Result: &transcript.Result{CallID: id}})
}

func addChange(call *transcript.Call, action transcript.Action, edit transcript.Edit) {
	if len(call.Touches) == 0 {
		call.Subject = edit.Path
	}
	call.Touches = append(call.Touches, transcript.Touch{Action: action, Path: edit.Path})
	if action != transcript.Deleted {
		call.Edits = append(call.Edits, edit)
	}
}

// addMove turns the update just added into a deletion, and a write at the new path.
func addMove(call *transcript.Call, edit transcript.Edit) {
	if last := len(call.Touches) - 1; last >= 0 && call.Touches[last].Action == transcript.Edited {
		call.Touches[last].Action, call.Edits = transcript.Deleted, call.Edits[:len(call.Edits)-1]
		addChange(call, transcript.Written, edit)
	}
}
