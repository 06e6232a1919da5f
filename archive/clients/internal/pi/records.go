package pi

import (
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// str returns the string at a path of keys.
var str = transcript.String

// Read implements clients.Client.
func (Client) Read(_ transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	return transcript.ReadJSONLines(block, decodeRecord, yield)
}

// decodeRecord reads a line of a transcript. All but the header form a tree.
func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	r.Type = str(v, "type")
	r.Time = transcript.Time(v, "timestamp")
	if r.Type == "session" {
		r.Session = str(v, "id")
		r.Dir = str(v, "cwd")
		parent, _ := Client{}.Locate(decode.BaseName(str(v, "parentSession")))
		r.ForkedFrom = parent.Session
		return r.Session != ""
	}
	r.ID = str(v, "id")
	r.Parent = str(v, "parentId")
	switch r.Type {
	case "message":
		decodeMessage(v.Get("message"), r)
	case "session_info":
		r.Name = str(v, "name")
		r.Add(transcript.Other, r.Name)
	case "compaction":
		r.Events = append(r.Events, decode.Compaction(str(v, "summary")))
	case "branch_summary":
		r.Add(transcript.Other, str(v, "summary"))
	case "label":
		r.Add(transcript.Other, str(v, "label"))
	case "custom_message":
		addCustomMessage(v, r)
	}
	return r.ID != "" && !r.Time.IsZero()
}

func decodeMessage(message *fastjson.Value, r *transcript.Record) {
	content := message.Get("content")
	switch str(message, "role") {
	case "system":
		r.Boilerplate = "pi" // the record does not name the release
		return
	case "user":
		addPrompt(content, r)
	case "assistant":
		addReply(message, r)
	case "toolResult":
		addToolOutput(message, r)
	case "bashExecution": // the person ran it, with !
		r.Events = append(r.Events, decode.Command("!"+str(message, "command")))
		r.Add(transcript.ToolOutput, str(message, "output"))
	default:
		addCustomMessage(message, r)
		return
	}
	r.Message = true
}

// addPrompt adds what the person typed. The client puts the text of a skill that they named before it.
func addPrompt(content *fastjson.Value, r *transcript.Record) {
	text := transcript.ContentText(content)
	if _, length := decode.LeadingElement(text, []string{"skill"}); length > 0 {
		r.Events = append(r.Events, decode.Command("/skill:"+decode.Between(text, `name="`, `"`)))
		text = strings.TrimSpace(text[length:])
	}
	if pictures := images(content); text != "" || len(pictures) > 0 {
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: text, Images: pictures})
	}
}

func addReply(message *fastjson.Value, r *transcript.Record) {
	for _, block := range message.GetArray("content") {
		switch str(block, "type") {
		case "text":
			r.Add(transcript.Reply, str(block, "text"))
		case "thinking":
			r.Add(transcript.Thinking, str(block, "thinking"))
		case "toolCall":
			addToolCall(block, r)
		}
	}
	switch str(message, "stopReason") {
	case "error":
		r.Events = append(r.Events, decode.Note(transcript.APIError, str(message, "errorMessage")))
	case "aborted":
		r.Events = append(r.Events, decode.Note(transcript.Interruption, str(message, "errorMessage")))
	}
}

// addCustomMessage adds what an extension told the model, if the person saw it too.
func addCustomMessage(v *fastjson.Value, r *transcript.Record) {
	if v.GetBool("display") {
		r.Add(transcript.Other, transcript.ContentText(v.Get("content")))
	}
}

// images returns the pictures in a message's content.
func images(content *fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, block := range content.GetArray() {
		if str(block, "type") == "image" {
			found = append(found, transcript.Image{MediaType: str(block, "mimeType"), Base64: str(block, "data")})
		}
	}
	return found
}
