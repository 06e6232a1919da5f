package claude

import (
	"bytes"
	"path"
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
	case transcript.Sidecar:
		if path.Ext(at.Key) == ".jsonl" {
			return transcript.ReadJSONLines(block, decodeRecord, yield)
		}
	case transcript.Attachment:
		transcript.ReadText(block, transcript.Prompt, yield)
	case transcript.Prompts:
		return transcript.ReadJSONLines(block, decodePrompt, yield)
	case transcript.Spill:
		if path.Ext(at.Key) == ".json" {
			readEscapedSpill(block, yield)
		} else {
			transcript.ReadText(block, transcript.ToolOutput, yield)
		}
	case transcript.Note:
		transcript.ReadText(block, transcript.Other, yield)
	case transcript.Label:
		if v, err := transcript.ParseJSON(block); err == nil {
			about := transcript.About{
				Name:      str(v, "customTitle"),
				Title:     str(v, "description"),
				AgentType: str(v, "agentType"),
			}
			yield(&transcript.Record{Line: 1, Raw: block, Type: "label", About: about})
		}
	}
	return 0
}

// readEscapedSpill reads an MCP tool's result, which is saved as JSON of no fixed shape.
func readEscapedSpill(block []byte, yield func(*transcript.Record) bool) {
	number := 0
	for line := range strings.Lines(string(block)) {
		number++
		r := transcript.Record{Line: number, Raw: []byte(line), Type: "text"}
		r.Add(transcript.ToolOutput, transcript.Unescape(line))
		if !yield(&r) {
			return
		}
	}
}

// decodePrompt reads a line of history.jsonl.
func decodePrompt(v *fastjson.Value, r *transcript.Record) bool {
	r.Type = "history"
	r.Time = transcript.Time(v, "timestamp")
	r.Session = str(v, "sessionId")
	r.Dir = str(v, "project")
	if text := str(v, "display"); text != "" {
		addDisplayedPrompt(r, text)
	}
	v.GetObject("pastedContents").Visit(func(_ []byte, paste *fastjson.Value) { addPaste(paste, r) })
	return v.Exists("display")
}

// decodeRecord reads a line of a session's or subagent's transcript.
func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	decodeEnvelope(v, r)
	switch r.Type {
	case "user":
		r.Message = true
		addUserContent(v, r, v.Get("message", "content"))
		if isWarmUp(r) {
			r.Chore = transcript.WarmUp
		}
	case "assistant":
		r.Message = true
		addAssistantContent(v, r)
	case "queue-operation":
		decodeQueueOperation(v, r)
	case "attachment":
		decodeAttachment(v, r)
	case "system":
		decodeSystem(v, r)
	case "custom-title":
		r.Name = str(v, "customTitle")
		r.Add(transcript.Other, r.Name)
	case "ai-title":
		r.Title = str(v, "aiTitle")
		r.Add(transcript.Other, r.Title)
	case "summary":
		r.Title = str(v, "summary")
		r.TitleOf = str(v, "leafUuid")
		r.Add(transcript.Other, r.Title)
	case "relocated":
		r.MovedTo = str(v, "relocatedCwd")
	case "progress", "last-prompt", "api-request", "api-request-blob", "api-request-shape":
		// Copies of what other records hold.
	default:
		r.Add(transcript.Other, str(v, "content"))
		r.Add(transcript.Other, str(v, "text"))
		r.Add(transcript.Other, transcript.ContentText(v.Get("message", "content")))
	}
	return r.ID != "" || r.Session != "" || r.TitleOf != ""
}

// decodeEnvelope reads the fields that all types of record share. It visits them in one pass rather
// than look each up, because it runs for every line.
func decodeEnvelope(v *fastjson.Value, r *transcript.Record) {
	v.GetObject().Visit(func(key []byte, field *fastjson.Value) {
		switch string(key) {
		case "type":
			r.Type = str(field)
		case "uuid":
			r.ID = str(field)
		case "parentUuid":
			r.Parent = str(field)
		case "timestamp":
			r.Time = transcript.Time(field)
		case "isSidechain":
			r.Aside = field.GetBool()
		case "agentId":
			r.Chore = choreOfAgent(field.GetStringBytes())
		case "sessionId":
			r.Session = str(field)
		case "cwd":
			r.Dir = str(field)
		case "forkedFrom":
			r.ForkedFrom = str(field, "sessionId")
		case "gitBranch":
			if branch := str(field); branch != "HEAD" { // HEAD stands for "no repository"
				r.Branch = branch
			}
		case "slug":
			if plan := field.GetStringBytes(); len(plan) > 0 {
				r.Related = "plans/" + string(plan) + ".md"
			}
		}
	})
}

// choreOfAgent returns the chore that a subagent's id names, if the client started it for one.
func choreOfAgent(id []byte) transcript.Chore {
	switch {
	case bytes.HasPrefix(id, []byte("acompact-")):
		return transcript.Summarizing
	case bytes.HasPrefix(id, []byte("aprompt_suggestion-")):
		return transcript.Suggesting
	}
	return ""
}

// isWarmUp reports whether r is the prompt with which the client starts a subagent only to fill the
// model's cache.
func isWarmUp(r *transcript.Record) bool {
	return r.Aside && r.Parent == "" && len(r.Events) == 1 && r.Events[0].Text == "Warmup"
}

// decodeSystem reads a notice of the client's own, or a command that the model never saw.
func decodeSystem(v *fastjson.Value, r *transcript.Record) {
	text := str(v, "content")
	switch subtype := str(v, "subtype"); {
	case subtype == "compact_boundary":
		r.Restart = true
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Text: text, Mark: transcript.Compaction})
	case subtype == "local_command" && startsWithElement(text, commandTags):
		addCommand(r, text)
	case subtype == "local_command" && startsWithElement(text, outputTags):
		addOutput(r, text)
	case subtype == "local_command" && decode.IsSlashCommand(text):
		r.Events = append(r.Events, decode.Command(text))
	default:
		r.Add(transcript.Other, text)
	}
}

// addUserContent adds content, a string or a list of blocks, that v stores under the user's role.
func addUserContent(v *fastjson.Value, r *transcript.Record, content *fastjson.Value) {
	addUserText(v, r, str(content))
	for _, block := range content.GetArray() {
		switch string(block.GetStringBytes("type")) {
		case "tool_result", "mcp_tool_result":
			addToolOutput(v, r, block)
		case "image":
			kind := transcript.Prompt
			if authorOf(v) == client {
				kind = transcript.Other
			}
			r.Events = append(r.Events, transcript.Event{Kind: kind, Images: images(block)})
		default:
			addUserText(v, r, str(block, "text"))
		}
	}
}

// addAssistantContent adds what v stores under the model's role. The client also writes there, to
// report an API error or to fill in a reply that never came.
func addAssistantContent(v *fastjson.Value, r *transcript.Record) {
	content := v.Get("message", "content")
	synthetic := string(v.GetStringBytes("message", "model")) == "<synthetic>"
	addText := func(text string) {
		switch {
		case text == "":
		case v.GetBool("isApiErrorMessage") || synthetic && strings.HasPrefix(text, "API Error"):
			r.Events = append(r.Events, decode.Note(transcript.APIError, text))
		case synthetic:
			r.Add(transcript.Other, text)
		default:
			r.Add(transcript.Reply, text)
		}
	}
	addText(str(content))
	for _, block := range content.GetArray() {
		switch kind := string(block.GetStringBytes("type")); {
		case kind == "thinking":
			r.Add(transcript.Thinking, str(block, "thinking"))
		case strings.HasSuffix(kind, "tool_use"):
			r.Events = append(r.Events, toolInput(block))
		case strings.HasSuffix(kind, "tool_result"):
			addToolOutput(v, r, block)
		case kind == "image":
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Reply, Images: images(block)})
		default:
			addText(str(block, "text"))
		}
	}
}

// decodeAttachment reads context that the client added to the conversation.
func decodeAttachment(v *fastjson.Value, r *transcript.Record) {
	attachment := v.Get("attachment")
	switch str(attachment, "type") {
	case "prompt_snapshot":
		r.Boilerplate = "client " + str(v, "version")
	case "skill_listing", "deferred_tools_delta", "agent_listing_delta", "mcp_instructions_delta",
		"task_reminder", "todo_reminder":
		// Written for the model, the same in every session, and never shown.
	case "queued_command":
		addUserContent(attachment, r, attachment.Get("prompt"))
	case "file", "nested_memory":
		r.Add(transcript.Other, str(attachment, "content", "file", "content"))
		r.Add(transcript.Other, str(attachment, "content", "content"))
	default:
		content := transcript.Strings(attachment.Get("content"))
		r.Add(transcript.Other, content)
		for _, key := range []string{"planContent", "snippet", "stdout", "stderr"} {
			// A hook's content is usually its output over again.
			if text := transcript.Strings(attachment.Get(key)); strings.TrimSpace(text) != strings.TrimSpace(content) {
				r.Add(transcript.Other, text)
			}
		}
	}
}

// images returns the pictures among content blocks.
func images(blocks ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, block := range blocks {
		if string(block.GetStringBytes("type")) == "image" {
			source := block.Get("source")
			found = append(found, transcript.Image{MediaType: str(source, "media_type"), Base64: str(source, "data")})
		}
	}
	return found
}
