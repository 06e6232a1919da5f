package gemini

import (
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/evidence"
)

// FactsOfRecord implements evidence.Witness. All that the client records of a file is in its calls.
func (Client) FactsOfRecord(*transcript.Record) []evidence.Fact { return nil }

// FactsOfCall implements evidence.Witness.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, r *transcript.Record) []evidence.Fact {
	message, err := transcript.ParseJSON(r.Raw)
	if err != nil || output.Result.Failed {
		return nil
	}
	for _, v := range message.GetArray("toolCalls") {
		if str(v, "id") != call.ID || str(v, "status") != "success" {
			continue
		}
		switch ended := transcript.Time(v, "timestamp"); call.Tool {
		case "read_file":
			return readFacts(v, ended)
		case "write_file":
			return writeFacts(v.Get("resultDisplay"), call.Subject, ended)
		case "replace":
			return editFacts(v.Get("resultDisplay"), ended)
		}
	}
	return nil
}

// readFacts returns the text of a file that a call read whole. The client shows the person a remark
// on any read that is not simply that.
func readFacts(call *fastjson.Value, ended time.Time) []evidence.Fact {
	const addedContext = "\n\n--- Newly Discovered Project Context ---\n"
	for _, name := range []string{"offset", "limit", "start_line", "end_line"} {
		if call.Exists("args", name) {
			return nil
		}
	}
	output := call.Get("result", "0", "functionResponse", "response", "output")
	text := str(output)
	isNotice := decode.HasAnyPrefix(strings.TrimSpace(text),
		"IMPORTANT: The file content has been truncated", "[File content truncated", "Output too large.",
		"<tool_output_masked>", "<untrusted_context>")
	if output == nil || len(call.GetArray("result")) != 1 || str(call, "resultDisplay") != "" || isNotice ||
		strings.Count(text, addedContext) > 1 {
		return nil
	}
	text, _, _ = strings.Cut(text, addedContext)
	fact := evidence.Fact{Kind: evidence.Read, Time: ended, Text: text, Lost: evidence.LineEnds | evidence.Encoding}
	return []evidence.Fact{evidence.Decoded(fact, evidence.Glimpsed)}
}

// writeFacts returns what a write replaced, and what it wrote. The call's own arguments are no proof
// of that, since the client may correct them.
func writeFacts(display *fastjson.Value, file string, ended time.Time) []evidence.Fact {
	if !display.Exists("newContent") {
		return nil
	}
	var facts []evidence.Fact
	original := str(display, "originalContent")
	if original != "" {
		facts = append(facts, evidence.Decoded(evidence.Fact{Kind: evidence.Original, Text: original}, evidence.Glimpsed))
	}
	written := evidence.Fact{Kind: evidence.Written, Time: ended, Text: str(display, "newContent")}
	// Recent releases write CRLF in place of a file that had any, and in a new file on Windows.
	if strings.Contains(original, "\r\n") || original == "" && anypath.IsWindows(str(display, "filePath")+file) {
		written.Lost = evidence.LineEnds
	}
	return append(facts, written)
}

// editFacts returns the text before and after a replacement, which the client records with LF line ends.
func editFacts(display *fastjson.Value, ended time.Time) []evidence.Fact {
	if !display.Exists("newContent") {
		return nil
	}
	edited := evidence.Fact{Kind: evidence.Edited, Time: ended, Text: str(display, "newContent"), Lost: evidence.LineEnds}
	original := evidence.Fact{Kind: evidence.Original, Text: str(display, "originalContent"), Lost: evidence.LineEnds}
	if original.Text == "" {
		return []evidence.Fact{edited}
	}
	edited.KeepsForm = true
	return []evidence.Fact{evidence.Decoded(original, evidence.Glimpsed), edited}
}
