package codex

import (
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/patch"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
)

// The client reads files with shell commands, whose output may be cut or mixed with the shell's own.
// So only its patches show what a file held. It never checks that a file is as it last saw it.

// FactsOfRecord implements evidence.Witness with the client's account of a patch that it has applied.
func (Client) FactsOfRecord(r *transcript.Record) []evidence.Fact {
	if r.Type != "event_msg" || !transcript.MayHold(r.Raw, []byte("changes")) {
		return nil
	}
	v, err := transcript.ParseJSON(r.Raw)
	if err != nil {
		return nil
	}
	event := v.Get("payload")
	call := str(event, "call_id")
	if str(event, "type") == "item_completed" {
		event = event.Get("item")
		call = str(event, "id")
	}
	if str(event, "status") != "completed" && !event.GetBool("success") {
		return nil
	}
	var facts []evidence.Fact
	event.GetObject("changes").Visit(func(file []byte, change *fastjson.Value) {
		facts = append(facts, changeFacts(string(file), change)...)
	})
	for i := range facts {
		facts[i].Call = call
	}
	return facts
}

// changeFacts returns what one file's part of an applied patch shows.
func changeFacts(file string, change *fastjson.Value) []evidence.Fact {
	text := str(change, "content")
	deleted := evidence.Fact{Kind: evidence.Deleted, Path: file}
	switch kind := str(change, "type"); {
	case kind == "add" && change.Exists("content"):
		return []evidence.Fact{{Kind: evidence.Written, Path: file, Text: text}}
	case kind == "delete" && text != "":
		original := evidence.Fact{Kind: evidence.Original, Path: file, Text: text}
		return []evidence.Fact{evidence.Decoded(original, evidence.Glimpsed), deleted}
	case kind == "delete":
		return []evidence.Fact{deleted}
	case str(change, "move_path") != "":
		return []evidence.Fact{deleted, {Kind: evidence.Changed, Path: str(change, "move_path")}}
	}
	diff := str(change, "unified_diff")
	apply := func(before string) (string, bool) { return evidence.ApplyUnifiedDiff(before, diff) }
	return []evidence.Fact{{Kind: evidence.Replayed, Path: file, Apply: apply}}
}

// FactsOfCall implements evidence.Witness for the releases that keep only the text of a patch.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, _ *transcript.Record) []evidence.Fact {
	if output.Result.Failed || !strings.Contains(output.Text, "Success. Updated the following files") {
		return nil
	}
	// A shell may have expanded the patch on its way, and the rest of its command may have changed the files again.
	if !namesPatchTool(call.Tool) && !isOnlyPatch(call) {
		return nil
	}
	return patch.Facts(call)
}

// isOnlyPatch reports whether a shell command is one that the client takes for a patch, and runs no shell for.
func isOnlyPatch(call *transcript.Call) bool {
	for _, input := range call.Inputs {
		if input.Name == "command.1" && namesPatchTool(input.Value) {
			return true
		}
		opening, body, found := strings.Cut(input.Value, "\n"+patch.Start)
		_, closing, _ := strings.Cut(body, patch.End)
		if found && strings.HasPrefix(opening, "apply_patch <<") && len(strings.Fields(closing)) == 1 {
			return !strings.Contains(opening, "\n")
		}
	}
	return false
}
