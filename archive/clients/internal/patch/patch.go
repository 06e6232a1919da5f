// Package patch reads the format of the tool apply_patch, which several clients give to OpenAI's models.
package patch

import (
	"path"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/evidence"
)

// Start and End enclose a patch.
const (
	Start = "*** Begin Patch"
	End   = "\n*** End Patch"
)

// Within returns file, taken to be in dir if it is relative and there is a dir.
func Within(dir, file string) string {
	if dir == "" || anypath.IsAbs(file) {
		return file
	}
	return path.Join(dir, file)
}

// AddAll reads every patch in text. A relative path starts at dir, if given.
func AddAll(call *transcript.Call, text, dir string) {
	for {
		_, rest, found := strings.Cut(text, Start)
		if !found {
			return
		}
		patch, after, _ := strings.Cut(rest, End)
		addPatch(call, strings.ReplaceAll(strings.TrimSuffix(patch, "\r"), "\r\n", "\n"), dir)
		text = after
	}
}

// addPatch reads one patch, in which a "*** Verb File: path" line is followed by
// that file's hunks.
func addPatch(call *transcript.Call, patch, dir string) {
	for section := range strings.SplitSeq(patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		verb, file, _ := strings.Cut(strings.TrimSpace(header), ": ")
		file = Within(dir, file)
		switch verb {
		case "Add File":
			content := strings.ReplaceAll(strings.TrimPrefix(body, "+"), "\n+", "\n") + "\n"
			AddChange(call, transcript.Written, transcript.Edit{Path: file, New: content})
		case "Update File":
			AddChange(call, transcript.Edited, transcript.Edit{Path: file, Diff: body})
		case "Delete File":
			AddChange(call, transcript.Deleted, transcript.Edit{Path: file})
		case "Move to":
			AddMove(call, transcript.Edit{Path: file, Diff: body})
		}
	}
}

// AddChange notes that call changes one file. The first file becomes its subject.
func AddChange(call *transcript.Call, action transcript.Action, edit transcript.Edit) {
	if len(call.Touches) == 0 {
		call.Subject = edit.Path
	}
	call.Touches = append(call.Touches, transcript.Touch{Action: action, Path: edit.Path})
	if action != transcript.Deleted {
		call.Edits = append(call.Edits, edit)
	}
}

// AddMove turns the update just added into a deletion, and a write at the new path.
func AddMove(call *transcript.Call, edit transcript.Edit) {
	if last := len(call.Touches) - 1; last >= 0 && call.Touches[last].Action == transcript.Edited {
		call.Touches[last].Action = transcript.Deleted
		call.Edits = call.Edits[:len(call.Edits)-1]
		AddChange(call, transcript.Written, edit)
	}
}

// applyHunks returns text with the hunks of one file's part of a patch applied. They name no line
// numbers, and the client is lenient in placing them. So this reports false unless each fits
// exactly, and in only one place.
func applyHunks(text, hunks string) (string, bool) {
	if strings.Contains(text, "\r") || !strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\n\n") {
		return "", false // releases differ in what they make of such line ends
	}
	rest := "\n" + text // each line follows a line end, so that a match starts where a line does
	var out strings.Builder
	for hunk := range strings.SplitSeq("\n"+hunks, "\n@@") {
		_, body, _ := strings.Cut(hunk, "\n")
		if body == "" {
			continue
		}
		before, after := evidence.SidesOfHunk(body)
		old := "\n" + strings.Join(before, "")
		at := strings.Index(rest, old)
		if len(before) == 0 || at < 0 || at != strings.LastIndex(rest, old) {
			return "", false
		}
		out.WriteString(rest[1 : at+1])
		out.WriteString(strings.Join(after, ""))
		rest = rest[at+len(old)-1:]
	}
	out.WriteString(rest[1:])
	return out.String(), true
}

// Facts returns what a patch that has been applied shows of the files that it changed.
func Facts(call *transcript.Call) []evidence.Fact {
	var facts []evidence.Fact
	for _, edit := range call.Edits {
		fact := evidence.Fact{Kind: evidence.Changed, Path: edit.Path}
		switch action := actionOn(call, edit.Path); {
		case action == transcript.Edited:
			fact.Kind = evidence.Replayed
			fact.Apply = func(before string) (string, bool) { return applyHunks(before, edit.Diff) }
		// A move has a diff, and a file of no lines reads like a file of one empty line.
		case action == transcript.Written && edit.Diff == "" && len(edit.New) > 1:
			fact.Kind = evidence.Written
			fact.Text = edit.New
		}
		facts = append(facts, fact)
	}
	return facts
}

// actionOn returns what a call does to a file, or "" if it does more than one thing to it.
func actionOn(call *transcript.Call, file string) transcript.Action {
	var action transcript.Action
	for _, touch := range call.Touches {
		if touch.Path != file {
			continue
		}
		if action != "" {
			return ""
		}
		action = touch.Action
	}
	return action
}
