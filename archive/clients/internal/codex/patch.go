package codex

import (
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/patch"
	"scrollback/archive/transcript"
)

// namesPatchTool reports whether text holds a name under which the client applies a patch.
func namesPatchTool(text string) bool {
	return strings.Contains(text, "apply_patch") || strings.Contains(text, "applypatch") ||
		strings.Contains(text, "apply-patch")
}

// addShellPatches reads the patches in a shell command that runs in dir. The client also takes
// "cd DIR && apply_patch", which moves that directory.
func addShellPatches(call *transcript.Call, command, dir string) {
	before, body, _ := strings.Cut(command, patch.Start)
	if !namesPatchTool(before) && !namesPatchTool(command[max(0, strings.LastIndex(command, "End Patch")):]) {
		return // only the patch speaks of the tool
	}
	if target, found := strings.CutPrefix(strings.TrimSpace(before), "cd "); found {
		target, _, _ = strings.Cut(decode.FirstLine(target), "&&")
		target, _, _ = strings.Cut(target, ";")
		dir = patch.Within(dir, strings.Trim(target, ` "'`))
	}
	if strings.HasPrefix(body, `\n`) { // it is in a quoted string, or given to printf
		command = transcript.Unescape(command)
	}
	patch.AddAll(call, command, dir)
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
			patch.AddChange(call, transcript.Written, edit)
		case "delete":
			patch.AddChange(call, transcript.Deleted, edit)
		default:
			patch.AddChange(call, transcript.Edited, edit)
			if target := str(change, "move_path"); target != "" {
				edit.Path = target
				patch.AddMove(call, edit)
			}
		}
	})
	r.ID = id
	result := &transcript.Result{CallID: id}
	r.Events = append(r.Events,
		transcript.Event{Kind: transcript.ToolInput, Call: call},
		transcript.Event{Kind: transcript.ToolOutput, Text: str(event, "stdout"), Result: result})
}
