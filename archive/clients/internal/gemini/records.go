package gemini

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	switch {
	case at.Role.IsTranscript() && at.Whole:
		return readDocument(block, yield)
	case at.Role.IsTranscript():
		return readLines(block, yield)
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
	r.Session, r.Title = gjson.Get(text, "sessionId").Str, gjson.Get(text, "summary").Str
	r.Add(transcript.Other, r.Title)
	if !yield(&r) || !messages.IsArray() {
		return damage
	}
	line, counted := 1, 0
	messages.ForEach(func(_, message gjson.Result) bool {
		v, err := transcript.ParseJSON([]byte(message.Raw))
		if err != nil || !message.IsObject() {
			return true
		}
		line, counted = line+strings.Count(text[counted:message.Index], "\n"), message.Index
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
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Mark: transcript.Rewind})
		case v.Exists("$patch"): // shortens or respells what messages hold
			r.Type = "patch"
			for _, update := range v.GetArray("$patch", "updates") {
				r.MovedTo = cmp.Or(contextDir(str(update, "content", "0", "text")), r.MovedTo)
			}
		case v.Exists("$set"):
			r.Type, restated = "set", decodeHeader(v.Get("$set"), r)
		case v.Exists("sessionId"):
			r.Type, restated = "header", decodeHeader(v, r)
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
			*r = transcript.Record{Line: r.Line, Raw: message.MarshalTo(nil), Events: r.Events[:0]}
			decodeMessage(message, r)
			if !yield(r) {
				return false
			}
		}
		return true
	})
}

// decodeHeader returns the messages in header that may be new.
func decodeHeader(header *fastjson.Value, r *transcript.Record) []*fastjson.Value {
	r.Session, r.Title = str(header, "sessionId"), str(header, "summary")
	r.Add(transcript.Other, r.Title)
	messages := header.GetArray("messages")
	// What follows a compaction's summary is earlier messages under new ids.
	if at := slices.IndexFunc(messages, isSummary); at >= 0 {
		return messages[:at+1]
	}
	return messages
}

func isSummary(message *fastjson.Value) bool {
	text := strings.TrimSpace(transcript.ContentText(message.Get("content")))
	return str(message, "type") == "user" && (strings.HasPrefix(text, "<state_snapshot>") || strings.HasPrefix(text, "<scratchpad>"))
}

func decodeMessage(v *fastjson.Value, r *transcript.Record) {
	r.Type, r.ID, r.Time = str(v, "type"), str(v, "id"), transcript.Time(v, "timestamp")
	content := v.Get("content")
	switch {
	case isSummary(v):
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Text: transcript.ContentText(content), Mark: transcript.Compaction})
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
		r.Add(transcript.Other, transcript.ContentText(content))
	}
}

const sessionContext = "<session_context>"

// contextDir returns the project that text names, if it is the context with
// which the client begins a history. That is renewed at each resume, which
// works only from the project that the session is filed under.
func contextDir(text string) string {
	if strings.HasPrefix(text, sessionContext) {
		if match := projectDir().FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return ""
}

var projectDir = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:Workspace Directories:\*\*\s+- |currently working in the directory: )([^\r\n]+)`)
})

// addUserContent tells what a person typed from what the client wrote in their
// name. Typed is given where the client expanded it, as for @file or a custom
// command. A part that answers a tool call repeats that call's result.
func addUserContent(content *fastjson.Value, typed string, r *transcript.Record) {
	addPrompt := func(text string) {
		if text != "" {
			first, _, _ := strings.Cut(text, " ")
			isCommand := strings.HasPrefix(first, "/") && strings.Count(first, "/") == 1
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: text, Command: isCommand})
		}
	}
	addPrompt(typed)
	parts := content.GetArray()
	if parts == nil {
		parts = []*fastjson.Value{content}
	}
	expanded := typed != ""
	for _, part := range parts {
		text := str(part) + str(part, "text")
		switch {
		case part.Exists("inlineData"):
			if found := images(part); found != nil {
				r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Images: found})
			}
		case strings.HasPrefix(text, sessionContext):
			r.Dir = contextDir(text)
			r.MovedTo = r.Dir
		case text == "\n--- Content from referenced files ---":
			expanded = true
		case text == typed || text == "\n--- End of content ---":
		case expanded || strings.HasPrefix(text, "<hook_context>") || strings.HasPrefix(text, "System: "):
			r.Add(transcript.Other, text)
		default:
			addPrompt(text)
		}
	}
}

func images(parts ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, part := range parts {
		if mediaType := str(part, "inlineData", "mimeType"); strings.HasPrefix(mediaType, "image/") {
			found = append(found, transcript.Image{MediaType: mediaType, Base64: str(part, "inlineData", "data")})
		}
	}
	return found
}
