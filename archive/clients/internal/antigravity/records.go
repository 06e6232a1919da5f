package antigravity

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/toolcall"
	"scrollback/archive/transcript"
)

// str returns the string at a path of keys.
var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	if at.Role == transcript.Note {
		transcript.ReadText(block, transcript.Other, yield)
		return 0
	}
	return transcript.ReadJSONLines(block, decodeStep, yield)
}

// decodeStep reads a line of a transcript. Steps are numbered, and are not always written in order.
func decodeStep(v *fastjson.Value, r *transcript.Record) bool {
	step := v.GetInt("step_index")
	r.Type = str(v, "type")
	r.Time = transcript.Time(v, "created_at")
	r.ID = stepID(step) + " " + str(v, "created_at") // a number is used again after a rewind
	r.CommonID = true
	content := str(v, "content")
	switch {
	case r.Type == "USER_INPUT":
		r.Message = true
		if text := between(content, "USER_REQUEST"); text != "" {
			r.Events = append(r.Events, decode.Typed(text))
		}
	case r.Type == "PLANNER_RESPONSE":
		r.Message = true
		r.Add(transcript.Thinking, strings.TrimSpace(str(v, "thinking")))
		r.Add(transcript.Reply, content)
		for i, call := range v.GetArray("tool_calls") {
			addToolCall(call, stepID(step+1+i), r) // calls have no ids, but their results are the next steps
		}
	case r.Type == "CHECKPOINT": // it repeats the prompts, under a title
		r.Title = strings.TrimLeft(decode.Between(content, "# USER Objective:\n", "\n"), "# ")
		r.Add(transcript.Other, r.Title)
	case r.Type == "ERROR_MESSAGE":
		r.Events = append(r.Events, decode.Note(transcript.APIError, cmp.Or(content, str(v, "error"))))
	case r.Type == "SYSTEM_MESSAGE":
		_, message, _ := strings.Cut(content, "\n") // the first line tells the model what follows
		r.Add(transcript.Other, between(message, "SYSTEM_MESSAGE"))
	case str(v, "source") == "MODEL": // a result, which is named after its tool
		r.Message = true
		failed := str(v, "status") == "ERROR" || r.Type == "RUN_COMMAND" && strings.Contains(content, "\tThe command failed")
		toolcall.AddResult(r, transcript.Result{CallID: stepID(step), Failed: failed}, withoutTimes(content))
	}
	return v.Exists("step_index") && r.Type != ""
}

func stepID(step int) string { return "step-" + strconv.Itoa(step) }

// between returns the text inside an element, or all the text if it has no such element.
func between(text, tag string) string {
	if !strings.Contains(text, "<"+tag+">") {
		return strings.TrimSpace(text)
	}
	return decode.Between(text, "<"+tag+">", "</"+tag+">")
}

// withoutTimes returns a result without the lines that open it, which say when it ran.
func withoutTimes(result string) string {
	for decode.HasAnyPrefix(result, "Created At: ", "Completed At: ") {
		_, result, _ = strings.Cut(result, "\n")
	}
	return strings.TrimSpace(result)
}

func addToolCall(v *fastjson.Value, id string, r *transcript.Record) {
	args := v.Get("args")
	decodeArguments(args)
	call := toolcall.Add(r, id, str(v, "name"), args)
	call.Subject = transcript.FirstString(args, "CommandLine", "Query", "query", "Url", "DirectoryPath", "toolSummary")
	file := transcript.FirstString(args, "TargetFile", "AbsolutePath")
	replacement := func(v *fastjson.Value) transcript.Edit {
		return transcript.Edit{Old: str(v, "TargetContent"), New: str(v, "ReplacementContent")}
	}
	switch call.Tool {
	case "view_file":
		toolcall.Touches(call, transcript.Read, file)
	case "write_to_file":
		toolcall.Touches(call, transcript.Written, file, transcript.Edit{New: str(args, "CodeContent")})
	case "replace_file_content":
		toolcall.Touches(call, transcript.Edited, file, replacement(args))
	case "multi_replace_file_content":
		var edits []transcript.Edit
		for _, chunk := range args.GetArray("ReplacementChunks") {
			edits = append(edits, replacement(chunk))
		}
		toolcall.Touches(call, transcript.Edited, file, edits...)
	}
}

// decodeArguments replaces each argument with its value. The client writes each as JSON, inside a string.
// One that it has cut short is no longer valid, and stays as it is.
func decodeArguments(args *fastjson.Value) {
	args.GetObject().Visit(func(_ []byte, argument *fastjson.Value) {
		encoded := argument.GetStringBytes()
		if bytes.IndexAny(encoded, `"[{`) != 0 { // a number or the like reads as it is
			return
		}
		if decoded, err := transcript.ParseJSON(encoded); err == nil {
			*argument = *decoded
		}
	})
}
