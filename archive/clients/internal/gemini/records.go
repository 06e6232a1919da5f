package gemini

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// str returns the string at a path of keys.
var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	switch {
	case at.Role.IsTranscript() && at.Whole:
		return readDocument(block, yield)
	case at.Role.IsTranscript():
		return readLines(block, yield)
	case at.Role == transcript.Prompts:
		return transcript.ReadJSONLines(block, decodeLogEntry, yield)
	case at.Role == transcript.Spill:
		transcript.ReadText(block, transcript.ToolOutput, yield)
	case at.Role == transcript.Note:
		transcript.ReadText(block, transcript.Other, yield)
	case at.Role == transcript.Label:
		yield(&transcript.Record{Line: 1, Raw: block, Type: "label", About: transcript.About{Dir: markedDir(block)}})
	}
	return 0
}

// readDocument reads the older format, one object that lists the messages. It
// yields a header and then each message, as far as a torn document goes.
func readDocument(document []byte, yield func(*transcript.Record) bool) transcript.Damage {
	if len(document) > transcript.MaxLine {
		return transcript.Oversized
	}
	if len(bytes.TrimSpace(document)) == 0 {
		return 0
	}
	var damage transcript.Damage
	if _, err := transcript.ParseJSON(document); err != nil {
		damage = transcript.Torn
	}
	text := string(document)
	messages := gjson.Get(text, "messages")
	r := transcript.Record{Line: 1, Raw: document[:messages.Index], Type: "header"}
	r.Session = gjson.Get(text, "sessionId").Str
	r.Title = gjson.Get(text, "summary").Str
	r.Add(transcript.Other, r.Title)
	if !yield(&r) || !messages.IsArray() {
		return damage
	}
	line := 1
	counted := 0 // the offset up to which lines have been counted
	messages.ForEach(func(_, message gjson.Result) bool {
		v, err := transcript.ParseJSON([]byte(message.Raw))
		if err != nil || !message.IsObject() {
			return true
		}
		line += strings.Count(text[counted:message.Index], "\n")
		counted = message.Index
		r = transcript.Record{Line: line, Raw: document[counted : counted+len(message.Raw)], Events: r.Events[:0]}
		decodeMessage(v, &r)
		return yield(&r)
	})
	return damage
}

// readLines reads the newer format: a header, messages, and changes to both.
// A message is written again, under the same id, each time it gains a tool call
// or a result. A line that restates the history yields each message in it.
func readLines(block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	var restated []*fastjson.Value
	decode := func(v *fastjson.Value, r *transcript.Record) bool {
		restated = nil
		switch {
		case v.Exists("$rewindTo"):
			r.Type = "rewind"
			r.Undo.From = str(v, "$rewindTo")
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Mark: transcript.Rewind})
		case v.Exists("$patch"): // shortens or respells what messages hold
			r.Type = "patch"
			for _, update := range v.GetArray("$patch", "updates") {
				r.MovedTo = cmp.Or(contextDir(str(update, "content", "0", "text")), r.MovedTo)
			}
		case v.Exists("$set"):
			r.Type = "set"
			restated = decodeHeader(v.Get("$set"), r)
		case v.Exists("sessionId"):
			r.Type = "header"
			restated = decodeHeader(v, r)
		default:
			decodeMessage(v, r)
			return r.ID != "" && r.Type != "" && !r.Time.IsZero()
		}
		return true
	}
	return transcript.ReadJSONLines(block, decode, func(r *transcript.Record) bool {
		if !yield(r) {
			return false
		}
		for _, message := range restated {
			*r = transcript.Record{Line: r.Line, Raw: message.MarshalTo(nil), Restated: true, Events: r.Events[:0]}
			decodeMessage(message, r)
			if !yield(r) {
				return false
			}
		}
		return true
	})
}

// decodeHeader reads a header, or a change to it, and returns those of its messages that may be new.
func decodeHeader(header *fastjson.Value, r *transcript.Record) []*fastjson.Value {
	r.Session = str(header, "sessionId")
	r.Title = str(header, "summary")
	r.Add(transcript.Other, r.Title)
	messages := header.GetArray("messages")
	// What follows a compaction's summary is earlier messages under new ids.
	if at := slices.IndexFunc(messages, isSummary); at >= 0 {
		return messages[:at+1]
	}
	return messages
}

// isSummary reports whether a message is the summary that a compaction leaves.
func isSummary(message *fastjson.Value) bool {
	if str(message, "type") != "user" {
		return false
	}
	text := strings.TrimSpace(transcript.ContentText(message.Get("content")))
	return strings.HasPrefix(text, "<state_snapshot>") || strings.HasPrefix(text, "<scratchpad>")
}

// decodeMessage reads one message, with the tool calls that it made.
func decodeMessage(v *fastjson.Value, r *transcript.Record) {
	r.Type = str(v, "type")
	r.ID = str(v, "id")
	r.Time = transcript.Time(v, "timestamp")
	content := v.Get("content")
	switch {
	case isSummary(v):
		r.Events = append(r.Events, decode.Compaction(transcript.ContentText(content)))
	case r.Type == "user":
		r.Message = true
		addUserContent(content, transcript.ContentText(v.Get("displayContent")), r)
		r.CommonID = len(r.Events) == 0 // every session opens with its context, under one id
	case r.Type == "gemini":
		r.Message = true
		for _, thought := range v.GetArray("thoughts") {
			r.Add(transcript.Thinking, strings.TrimSpace(str(thought, "subject")+"\n"+str(thought, "description")))
		}
		r.Add(transcript.Reply, str(content))
		for _, part := range content.GetArray() {
			if !part.GetBool("thought") { // repeats one of the thoughts
				r.Add(transcript.Reply, str(part, "text"))
			}
		}
		for _, call := range v.GetArray("toolCalls") {
			addToolCall(call, r)
		}
	default:
		addNotice(r, transcript.ContentText(content))
	}
}

// addNotice adds a message that the client showed on its own account.
func addNotice(r *transcript.Record, text string) {
	switch {
	case r.Type == "error" && strings.Contains(text, "API Error"):
		r.Events = append(r.Events, decode.Note(transcript.APIError, text))
	case text == "Request cancelled." || text == "User cancelled the request.":
		r.Events = append(r.Events, decode.Note(transcript.Interruption, text))
	default:
		r.Add(transcript.Other, text)
	}
}

// images returns the pictures among content parts.
func images(parts ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, part := range parts {
		if mediaType := str(part, "inlineData", "mimeType"); strings.HasPrefix(mediaType, "image/") {
			found = append(found, transcript.Image{MediaType: mediaType, Base64: str(part, "inlineData", "data")})
		}
	}
	return found
}
