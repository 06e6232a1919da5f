package pi

import (
	"strings"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/toolcall"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
)

func addToolCall(block *fastjson.Value, r *transcript.Record) {
	args := block.Get("arguments")
	call := toolcall.Add(r, str(block, "id"), str(block, "name"), args)
	file := strings.TrimPrefix(str(args, "path"), "@") // which the client drops too
	switch call.Tool {
	case "read":
		toolcall.Touches(call, transcript.Read, file)
	case "write":
		toolcall.Touches(call, transcript.Written, file, transcript.Edit{New: str(args, "content")})
	case "edit":
		replacements := args.GetArray("edits")
		if args.Exists("oldText") { // earlier releases make one replacement a call
			replacements = []*fastjson.Value{args}
		}
		var edits []transcript.Edit
		for _, each := range replacements {
			edits = append(edits, transcript.Edit{Old: str(each, "oldText"), New: str(each, "newText")})
		}
		toolcall.Touches(call, transcript.Edited, file, edits...)
	}
}

func addToolOutput(message *fastjson.Value, r *transcript.Record) {
	content := message.Get("content")
	result := transcript.Result{CallID: str(message, "toolCallId"), Failed: message.GetBool("isError")}
	toolcall.AddResult(r, result, transcript.ContentText(content), images(content)...)
}

// FactsOfRecord implements evidence.Witness. All that the client records of a file is in its calls.
func (Client) FactsOfRecord(*transcript.Record) []evidence.Fact { return nil }

// FactsOfCall implements evidence.Witness.
func (Client) FactsOfCall(call *transcript.Call, output *transcript.Event, r *transcript.Record) []evidence.Fact {
	if output.Result.Failed {
		return nil
	}
	details := gjson.GetBytes(r.Raw, "message.details")
	switch call.Tool {
	case "read":
		_, hasOffset := decode.Input(call, "offset")
		_, hasLimit := decode.Input(call, "limit")
		isImage := strings.HasPrefix(output.Text, "Read image file")
		if !hasOffset && !hasLimit && !isImage && !details.Get("truncation").Exists() {
			return []evidence.Fact{evidence.Decoded(evidence.Fact{Kind: evidence.Read, Text: output.Text}, evidence.Glimpsed)}
		}
	case "write":
		if content, given := decode.Input(call, "content"); given {
			return []evidence.Fact{{Kind: evidence.Written, Text: content}}
		}
	case "edit":
		// The client is lenient in matching, so only the patch that it made says what it did.
		if diff := details.Get("patch").Str; diff != "" {
			apply := func(before string) (string, bool) { return evidence.ApplyUnifiedDiff(before, diff) }
			return []evidence.Fact{{Kind: evidence.Replayed, Apply: apply}}
		}
	}
	return nil
}
