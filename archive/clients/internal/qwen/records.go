package qwen

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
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
		label, _ := transcript.ParseJSON(block) // one that is damaged says nothing
		about := transcript.About{AgentType: str(label, "agentType"), Title: str(label, "description")}
		yield(&transcript.Record{Line: 1, Raw: block, Type: "label", About: about})
	}
	return 0
}

// decodeRecord reads a line of a transcript. Its envelope is like Claude Code's, and its message like Gemini CLI's.
func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	r.Type = str(v, "type")
	r.ID = str(v, "uuid")
	r.Parent = str(v, "parentUuid")
	r.Time = transcript.Time(v, "timestamp")
	r.Session = str(v, "sessionId")
	r.Dir = str(v, "cwd")
	r.Branch = str(v, "gitBranch")
	r.ForkedFrom = str(v, "forkedFrom", "sessionId")
	r.Aside = v.GetBool("isSidechain")
	r.AgentType = str(v, "agentName")
	r.Message = r.Type == "user" || r.Type == "assistant" || r.Type == "tool_result"
	parts := v.GetArray("message", "parts")
	switch r.Type {
	case "user":
		addUserMessage(v, r)
	case "assistant":
		addReply(parts, r)
	case "tool_result":
		for _, part := range parts {
			if response := part.Get("functionResponse"); response != nil {
				addToolOutput(response, v.Get("toolCallResult"), r)
			}
		}
	case "system":
		addNotice(str(v, "subtype"), v.Get("systemPayload"), r)
	}
	return r.ID != "" && r.Type != ""
}

// addUserMessage adds a prompt as the person saw it, without the context that the client adds for the model.
func addUserMessage(v *fastjson.Value, r *transcript.Record) {
	var texts []string
	var pictures []transcript.Image
	for _, part := range v.GetArray("message", "parts") {
		text := str(part, "text")
		if text != "" && !decode.HasAnyPrefix(strings.TrimSpace(text), "<system-reminder>", "<qwen:") {
			texts = append(texts, text)
		}
		if mediaType := str(part, "inlineData", "mimeType"); strings.HasPrefix(mediaType, "image/") {
			pictures = append(pictures, transcript.Image{MediaType: mediaType, Base64: str(part, "inlineData", "data")})
		}
	}
	text := cmp.Or(str(v, "systemPayload", "displayText"), strings.Join(texts, "\n"))
	switch provenance := str(v, "provenance"); {
	case provenance != "" && provenance != "real_user": // such as the news that a background task has ended
		r.Add(transcript.Other, text)
	case text != "" || len(pictures) > 0:
		prompt := decode.Typed(text)
		prompt.Images = pictures
		r.Events = append(r.Events, prompt)
	}
}

func addReply(parts []*fastjson.Value, r *transcript.Record) {
	for _, part := range parts {
		switch {
		case part.Exists("functionCall"):
			addToolCall(part.Get("functionCall"), r)
		case part.GetBool("thought"):
			r.Add(transcript.Thinking, str(part, "text"))
		default:
			r.Add(transcript.Reply, str(part, "text"))
		}
	}
}

// addNotice reads a record of the client's own. Most are statistics, and are left out.
func addNotice(subtype string, payload *fastjson.Value, r *transcript.Record) {
	switch subtype {
	case "custom_title":
		title := str(payload, "customTitle")
		if str(payload, "titleSource") == "auto" {
			r.Title = title
		} else {
			r.Name = title
		}
		r.Add(transcript.Other, title)
	case "chat_compression": // the new history opens with the summary
		r.Events = append(r.Events, decode.Compaction(transcript.ContentText(payload.Get("compressedHistory", "0", "parts"))))
	case "slash_command":
		if command := str(payload, "rawCommand"); command != "" && str(payload, "phase") == "invocation" {
			r.Events = append(r.Events, decode.Command(command))
		}
	case "ui_telemetry":
		if event := payload.Get("uiEvent"); str(event, "event.name") == "qwen-code.api_error" {
			message := transcript.FirstString(event, "error_message", "error")
			r.Events = append(r.Events, decode.Note(transcript.APIError, message))
		}
	}
}
