package opencode

import (
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/patch"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
	"scrollback/internal/rows"
)

// FactsOfRecord implements evidence.Witness. All that the client records of a file is in its calls.
func (Client) FactsOfRecord(*transcript.Record) []evidence.Fact { return nil }

// FactsOfCall implements evidence.Witness.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, r *transcript.Record) []evidence.Fact {
	line, err := transcript.ParseJSON(r.Raw)
	if err != nil || output.Result.Failed {
		return nil
	}
	state := rows.Value(line, "data").Get("state")
	switch call.Tool {
	case "read":
		return readFacts(output.Text)
	case "write":
		return writeFacts(state)
	case "edit":
		return editFacts(state)
	case "apply_patch":
		return patch.Facts(call)
	}
	return nil
}

// readFacts returns the text of a file that a call read whole. The client numbers the lines, and
// does not show how they end, nor whether the last one does. It is taken to, as in most files.
func readFacts(output string) []evidence.Fact {
	_, content, _ := strings.Cut(output, "</type>\n<content>")
	content, total, found := strings.Cut(strings.TrimPrefix(content, "\n"), "\n\n(End of file - total ")
	if !found || strings.Contains(content, "... (line truncated to ") {
		return nil
	}
	var text strings.Builder
	count := 0
	for numbered := range strings.SplitSeq(content, "\n") {
		count++
		line, inOrder := strings.CutPrefix(numbered, strconv.Itoa(count)+": ")
		if !inOrder {
			return nil
		}
		text.WriteString(line + "\n")
	}
	if !strings.HasPrefix(total, strconv.Itoa(count)+" lines)") {
		return nil
	}
	fact := evidence.Fact{Kind: evidence.Read, Text: text.String(), Lost: evidence.LineEnds | evidence.Encoding}
	return []evidence.Fact{evidence.Decoded(fact, evidence.Glimpsed)}
}

// writeFacts returns what a call wrote. The client keeps the byte order mark of a file that it replaces.
func writeFacts(state *fastjson.Value) []evidence.Fact {
	if !state.Exists("input", "content") {
		return nil
	}
	fact := evidence.Fact{Kind: evidence.Written, Text: str(state, "input", "content")}
	if state.GetBool("metadata", "exists") {
		fact.Lost = evidence.Encoding
	}
	return []evidence.Fact{fact}
}

// editFacts returns the file before and after an edit, which older releases record. For the others it replays
// the edit, but only where the old text occurs exactly, since the client also accepts text that is merely similar.
func editFacts(state *fastjson.Value) []evidence.Fact {
	if recorded := state.Get("metadata", "filediff"); recorded.Exists("after") {
		before := evidence.Fact{Kind: evidence.Original, Text: str(recorded, "before"), Lost: evidence.Encoding}
		after := evidence.Fact{Kind: evidence.Edited, Text: str(recorded, "after"), Lost: evidence.Encoding}
		if before.Text == "" {
			return []evidence.Fact{after}
		}
		after.KeepsForm = true
		return []evidence.Fact{evidence.Decoded(before, evidence.Glimpsed), evidence.Decoded(after, evidence.Changed)}
	}
	old, replacement := str(state, "input", "oldString"), str(state, "input", "newString")
	if old == "" && state.Exists("input", "newString") { // it creates the file
		return []evidence.Fact{{Kind: evidence.Written, Text: replacement}}
	}
	all := state.GetBool("input", "replaceAll")
	apply := func(before string) (string, bool) {
		return evidence.Replace(evidence.Plain(before), evidence.Plain(old), evidence.Plain(replacement), all)
	}
	return []evidence.Fact{{Kind: evidence.Replayed, Apply: apply, Lost: evidence.LineEnds | evidence.Encoding, KeepsForm: true}}
}
