package claude

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	switch at.Role {
	case transcript.Main, transcript.Subagent:
		return transcript.ReadJSONLines(block, decodeRecord, yield)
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
			about := transcript.About{Name: str(v, "customTitle"), Title: str(v, "description"), AgentType: str(v, "agentType")}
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
	r.Type, r.Time = "history", transcript.Time(v, "timestamp")
	r.Session, r.Dir = str(v, "sessionId"), str(v, "project")
	if text := str(v, "display"); text != "" {
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: text, Command: text[0] == '/' || text[0] == '!'})
	}
	v.GetObject("pastedContents").Visit(func(_ []byte, paste *fastjson.Value) {
		r.Add(transcript.Prompt, str(paste, "content"))
	})
	return v.Exists("display")
}

func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	decodeEnvelope(v, r)
	switch r.Type {
	case "user", "assistant":
		r.Message = true
		decodeMessage(v, r)
	case "attachment":
		decodeAttachment(v, r)
	case "system":
		if r.Restart = str(v, "subtype") == "compact_boundary"; r.Restart {
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Text: str(v, "content"), Mark: transcript.Compaction})
		} else {
			r.Add(transcript.Other, str(v, "content"))
		}
	case "custom-title":
		r.Name = str(v, "customTitle")
		r.Add(transcript.Other, r.Name)
	case "ai-title":
		r.Title = str(v, "aiTitle")
		r.Add(transcript.Other, r.Title)
	case "summary":
		r.Title, r.TitleOf = str(v, "summary"), str(v, "leafUuid")
		r.Add(transcript.Other, r.Title)
	case "relocated":
		r.MovedTo = str(v, "relocatedCwd")
	case "progress", "queue-operation", "last-prompt", "api-request", "api-request-blob", "api-request-shape":
		// Copies of what other records hold.
	default:
		r.Add(transcript.Other, str(v, "content"))
		r.Add(transcript.Other, str(v, "text"))
		r.Add(transcript.Other, transcript.ContentText(v.Get("message", "content")))
	}
	return r.ID != "" || r.Session != "" || r.TitleOf != ""
}

// decodeEnvelope goes over the fields once, since every record passes through here.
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

func decodeMessage(v *fastjson.Value, r *transcript.Record) {
	addText := func(text string) {
		if r.Type == "assistant" {
			r.Add(transcript.Reply, text)
		} else {
			addUserText(v, r, text)
		}
	}
	content := v.Get("message", "content")
	addText(str(content))
	for _, block := range content.GetArray() {
		switch string(block.GetStringBytes("type")) {
		case "thinking":
			r.Add(transcript.Thinking, str(block, "thinking"))
		case "tool_use", "server_tool_use", "mcp_tool_use":
			r.Events = append(r.Events, toolInput(block))
		case "tool_result", "mcp_tool_result":
			r.Events = append(r.Events, toolOutput(block, v.Get("toolUseResult")))
		case "image":
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Images: images(block)})
		default:
			addText(str(block, "text"))
		}
	}
}

var (
	// The client's own tags all have two words, which sets them apart from pasted HTML.
	injectedText = lazyRegexp(`^\s*(<[a-z]+[-_][a-z_-]+[ >]|Caveat: The messages below|\[Request interrupted|This session is being continued from)`)
	// Some versions put a reminder in front of what was typed, in the same block.
	leadingReminders = lazyRegexp(`^(?s:\s*<system-reminder>.*?</system-reminder>)+\s*`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// addUserText tells what a person typed from what the client wrote in their name.
func addUserText(v *fastjson.Value, r *transcript.Record, text string) {
	if text == "" {
		return
	}
	origin := str(v, "origin", "kind")
	if v.GetBool("isMeta") || v.GetBool("isCompactSummary") || origin != "" && origin != "human" {
		r.Add(transcript.Other, text)
		return
	}
	if reminders := leadingReminders().FindString(text); reminders != "" {
		r.Add(transcript.Other, strings.TrimSpace(reminders))
		text = text[len(reminders):]
	}
	var command string
	switch {
	case !injectedText().MatchString(text):
		r.Add(transcript.Prompt, text)
		return
	case strings.HasPrefix(text, "<command-"):
		command = strings.TrimSpace(element(text, "command-name") + " " + element(text, "command-args"))
	case strings.HasPrefix(text, "<bash-input>"):
		command = "! " + element(text, "bash-input")
	}
	if command == "" {
		r.Add(transcript.Other, text)
		return
	}
	r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: command, Command: true})
}

func element(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inner, _, _ := strings.Cut(rest, "</"+tag+">")
	return inner
}

func decodeAttachment(v *fastjson.Value, r *transcript.Record) {
	attachment := v.Get("attachment")
	switch str(attachment, "type") {
	case "prompt_snapshot":
		r.Boilerplate = "client " + str(v, "version")
	case "skill_listing", "deferred_tools_delta", "agent_listing_delta", "mcp_instructions_delta", "task_reminder", "todo_reminder":
		// Written for the model, the same in every session, and never shown.
	case "queued_command":
		addUserText(attachment, r, transcript.ContentText(attachment.Get("prompt")))
	case "file", "nested_memory":
		r.Add(transcript.Other, str(attachment, "content", "file", "content"))
		r.Add(transcript.Other, str(attachment, "content", "content"))
	default:
		for _, key := range []string{"content", "planContent", "snippet", "stdout", "stderr"} {
			r.Add(transcript.Other, transcript.Strings(attachment.Get(key)))
		}
	}
}

func images(blocks ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, block := range blocks {
		if string(block.GetStringBytes("type")) == "image" {
			found = append(found, transcript.Image{MediaType: str(block, "source", "media_type"), Base64: str(block, "source", "data")})
		}
	}
	return found
}
