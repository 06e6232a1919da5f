package codex

import (
	"path"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
)

const (
	patchStart = "*** Begin Patch"
	patchEnd   = "\n*** End Patch"
)

// namesPatchTool reports whether text holds a name under which the client applies a patch.
func namesPatchTool(text string) bool {
	return strings.Contains(text, "apply_patch") || strings.Contains(text, "applypatch") ||
		strings.Contains(text, "apply-patch")
}

// addShellPatches reads the patches in a shell command that runs in dir. The client also takes
// "cd DIR && apply_patch", which moves that directory.
func addShellPatches(call *transcript.Call, command, dir string) {
	before, patch, _ := strings.Cut(command, patchStart)
	if !namesPatchTool(before) && !namesPatchTool(command[max(0, strings.LastIndex(command, "End Patch")):]) {
		return // only the patch speaks of the tool
	}
	if target, found := strings.CutPrefix(strings.TrimSpace(before), "cd "); found {
		target, _, _ = strings.Cut(decode.FirstLine(target), "&&")
		target, _, _ = strings.Cut(target, ";")
		dir = within(dir, strings.Trim(target, ` "'`))
	}
	if strings.HasPrefix(patch, `\n`) { // it is in a quoted string, or given to printf
		command = transcript.Unescape(command)
	}
	addPatches(call, command, dir)
}

// within returns file, taken to be in dir if it is relative and there is a dir.
func within(dir, file string) string {
	if dir == "" || anypath.IsAbs(file) {
		return file
	}
	return path.Join(dir, file)
}

// addPatches reads every patch in text. A relative path starts at dir, if given.
func addPatches(call *transcript.Call, text, dir string) {
	for {
		_, rest, found := strings.Cut(text, patchStart)
		if !found {
			return
		}
		patch, after, _ := strings.Cut(rest, patchEnd)
		addPatch(call, strings.ReplaceAll(strings.TrimSuffix(patch, "\r"), "\r\n", "\n"), dir)
		text = after
	}
}

// addPatch reads the client's patch format, in which a "*** Verb File: path" line is followed by
// that file's hunks.
func addPatch(call *transcript.Call, patch, dir string) {
	for section := range strings.SplitSeq(patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		verb, file, _ := strings.Cut(strings.TrimSpace(header), ": ")
		file = within(dir, file)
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
			if target := str(change, "move_path"); target != "" {
				edit.Path = target
				addMove(call, edit)
			}
		}
	})
	r.ID = id
	result := &transcript.Result{CallID: id}
	r.Events = append(r.Events,
		transcript.Event{Kind: transcript.ToolInput, Call: call},
		transcript.Event{Kind: transcript.ToolOutput, Text: str(event, "stdout"), Result: result})
}

// addChange notes that call changes one file. The first file becomes its subject.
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
		call.Touches[last].Action = transcript.Deleted
		call.Edits = call.Edits[:len(call.Edits)-1]
		addChange(call, transcript.Written, edit)
	}
}
