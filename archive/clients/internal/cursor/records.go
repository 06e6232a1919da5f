package cursor

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/patch"
	"scrollback/archive/clients/internal/toolcall"
	"scrollback/archive/transcript"
)

// str returns the string at a path of keys.
var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	switch at.Role {
	case transcript.Main, transcript.Subagent:
		return transcript.ReadJSONLines(block, decodeRecord, yield)
	case transcript.Note:
		transcript.ReadText(block, transcript.Other, yield)
	case transcript.Label:
		label, _ := transcript.ParseJSON(block) // one that is empty or damaged says nothing
		about := transcript.About{Title: str(label, "title"), Dir: str(label, "cwd")}
		yield(&transcript.Record{Line: 1, Raw: block, Type: "label", About: about})
	}
	return 0
}

// decodeRecord reads a line of a transcript. It has no id, and most have no time.
func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	r.Type = str(v, "role")
	content := v.Get("message", "content")
	if content == nil || r.Type != "user" && r.Type != "assistant" {
		r.Type = cmp.Or(r.Type, str(v, "type"))
		return false
	}
	r.Message = true
	r.ID = fmt.Sprintf("%08x", crc32.ChecksumIEEE(r.Raw))
	r.MadeUpID = true
	r.CommonID = true
	addText(str(content), r)
	for _, block := range content.GetArray() {
		switch strings.ReplaceAll(str(block, "type"), "-", "_") {
		case "thinking":
			r.Add(transcript.Thinking, str(block, "thinking"))
		case "tool_use", "tool_call":
			addToolCall(block, r)
		case "tool_result":
			text := transcript.ContentText(block.Get("content"))
			if id := str(block, "tool_use_id"); id != "" {
				toolcall.AddResult(r, transcript.Result{CallID: id, Failed: block.GetBool("is_error")}, text)
			} else {
				r.Add(transcript.ToolOutput, text)
			}
		default:
			addText(str(block, "text"), r)
		}
	}
	return true
}

// addText adds a reply, or the person's words among the context that the client sends with them.
func addText(text string, r *transcript.Record) {
	if r.Type == "assistant" {
		// This mark stands for reasoning that the client does not write down.
		r.Add(transcript.Reply, strings.TrimSpace(strings.TrimSuffix(text, "[REDACTED]")))
		return
	}
	context, query, wrapped := strings.Cut(text, "<user_query>")
	if wrapped {
		r.Time = promptTime(decode.Between(context, "<timestamp>", "</timestamp>"))
		text = query
		if end := strings.LastIndex(query, "</user_query>"); end >= 0 {
			text = query[:end]
		}
	}
	if text = strings.TrimSpace(text); text != "" {
		r.Events = append(r.Events, decode.Typed(text))
	}
}

// promptTime reads a time such as "Monday, Mar 2, 2026, 3:04 PM (UTC+5:30)", or returns the zero time.
func promptTime(text string) time.Time {
	clock, zone, _ := strings.Cut(strings.TrimSuffix(text, ")"), " (UTC")
	at, err := time.Parse("Monday, Jan 2, 2006, 3:04 PM", clock)
	if err != nil {
		return time.Time{}
	}
	hours, minutes, _ := strings.Cut(zone, ":")
	offset, err := time.ParseDuration(cmp.Or(hours, "0") + "h" + cmp.Or(minutes, "0") + "m")
	if err != nil {
		return time.Time{}
	}
	return at.Add(-offset)
}

func addToolCall(block *fastjson.Value, r *transcript.Record) {
	input := block.Get("input")
	call := toolcall.Add(r, str(block, "id"), str(block, "name"), input)
	file := transcript.FirstString(input, "path", "file_path", "target_file")
	switch call.Tool {
	case "Read", "ReadFile", "read_file":
		toolcall.Touches(call, transcript.Read, file)
	case "Write":
		content := transcript.FirstString(input, "contents", "content")
		toolcall.Touches(call, transcript.Written, file, transcript.Edit{New: content})
	case "StrReplace", "Edit":
		edit := transcript.Edit{Old: str(input, "old_string"), New: str(input, "new_string")}
		toolcall.Touches(call, transcript.Edited, file, edit)
	case "Delete":
		toolcall.Touches(call, transcript.Deleted, file)
	case "ApplyPatch":
		patch.AddAll(call, transcript.Strings(input), "")
	case "Task", "Agent", "Subagent":
		call.AgentType = str(input, "subagent_type")
	}
}
