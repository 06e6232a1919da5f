package codex

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	var damage transcript.Damage
	switch at.Role {
	case transcript.Main, transcript.Subagent:
		if at.Whole {
			block, damage = decompress(block)
		}
		damage |= transcript.ReadJSONLines(block, decodeRecord, yield)
	case transcript.Prompts:
		damage = transcript.ReadJSONLines(block, decodeLogLine, yield)
	case transcript.Note:
		transcript.ReadText(block, transcript.Other, yield)
	}
	return damage
}

// decompress returns the lines that precede any damage and fit in MaxLine.
func decompress(compressed []byte) ([]byte, transcript.Damage) {
	decoder, err := zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*transcript.MaxLine))
	if err != nil {
		return nil, transcript.Broken
	}
	defer decoder.Close()
	lines, err := io.ReadAll(io.LimitReader(decoder, transcript.MaxLine+1))
	whole := lines[:bytes.LastIndexByte(lines, '\n')+1]
	switch {
	case err != nil:
		return whole, transcript.Broken
	case len(lines) > transcript.MaxLine:
		return whole, transcript.Oversized
	}
	return lines, 0
}

// decodeLogLine reads a line of history.jsonl or session_index.jsonl.
func decodeLogLine(v *fastjson.Value, r *transcript.Record) bool {
	if v.Exists("thread_name") {
		r.Type, r.Session, r.Name = "name", str(v, "id"), str(v, "thread_name")
		r.Add(transcript.Other, r.Name)
		return true
	}
	r.Type, r.Session = "history", str(v, "session_id")
	if seconds := v.GetInt64("ts"); seconds > 0 {
		r.Time = time.Unix(seconds, 0)
	}
	if text := str(v, "text"); text != "" {
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: text, Command: text[0] == '/' || text[0] == '!'})
	}
	return r.Session != ""
}

func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	r.Type, r.Time = str(v, "type"), transcript.Time(v, "timestamp")
	payload := v.Get("payload")
	switch {
	case r.Type == "session_meta":
		decodeMeta(payload, r)
	case r.Type == "turn_context":
		r.Dir = str(payload, "cwd")
	case r.Type == "response_item":
		decodeItem(payload, r)
	case r.Type == "event_msg":
		decodeEvent(payload, r)
	case r.Type == "compacted":
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Text: str(payload, "message"), Mark: transcript.Compaction})
	// The first releases wrote the header and the items without an envelope.
	case payload == nil && r.Type == "" && v.Exists("id"):
		decodeMeta(v, r)
	case payload == nil:
		decodeItem(v, r)
	}
	return payload != nil && !r.Time.IsZero()
}

func decodeMeta(meta *fastjson.Value, r *transcript.Record) {
	r.Session, r.Dir, r.Branch = str(meta, "id"), str(meta, "cwd"), str(meta, "git", "branch")
	r.Boilerplate = "codex " + str(meta, "cli_version")
	spawn := meta.Get("source", "subagent", "thread_spawn")
	parent := cmp.Or(str(meta, "parent_thread_id"), str(spawn, "parent_thread_id"))
	if parent == "" {
		r.ForkedFrom = str(meta, "forked_from_id")
		return
	}
	// Where it is given, session_id is the top of a tree of subagents.
	if top := str(meta, "session_id"); top != "" && top != r.Session {
		parent = top
	}
	r.Session, r.Aside = parent, true
	r.AgentType = cmp.Or(str(spawn, "agent_role"), str(spawn, "agent_nickname"), str(meta, "source", "subagent"))
}

// decodeItem reads one item of the history that the model is sent.
func decodeItem(item *fastjson.Value, r *transcript.Record) {
	r.ID = str(item, "id")
	switch kind := str(item, "type"); {
	case kind == "message" && str(item, "role") == "user":
		addUserContent(item, r)
	case kind == "message" && str(item, "role") == "assistant":
		r.Add(transcript.Reply, transcript.ContentText(item.Get("content")))
	case kind == "agent_message": // from another agent
		r.Add(transcript.Other, transcript.ContentText(item.Get("content")))
	case kind == "reasoning":
		r.Add(transcript.Thinking, transcript.ContentText(item.Get("summary")))
		r.Add(transcript.Thinking, transcript.ContentText(item.Get("content")))
	case strings.HasSuffix(kind, "_call"):
		r.Events = append(r.Events, toolInput(item))
	case strings.HasSuffix(kind, "_call_output"):
		r.Events = append(r.Events, toolOutput(item))
	default:
		return // instructions for the model, and the client's own state
	}
	r.Message = true
	if r.ID == "" {
		// Older releases give no ids, and versions of a file are compared by them.
		r.ID = fmt.Sprintf("%d-%08x", r.Time.UnixMilli(), crc32.ChecksumIEEE([]byte(transcript.Strings(item))))
	}
}

// decodeEvent reads what the client told its interface. Most of that repeats
// an item, and is left out.
func decodeEvent(event *fastjson.Value, r *transcript.Record) {
	switch str(event, "type") {
	case "error":
		r.Add(transcript.Other, str(event, "message"))
	case "thread_name_updated":
		r.Name = str(event, "thread_name")
		r.Add(transcript.Other, r.Name)
	case "thread_rolled_back":
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Mark: transcript.Rewind})
	case "patch_apply_end":
		addScriptedPatch(str(event, "call_id"), event, r)
	case "item_completed":
		addScriptedPatch(str(event, "item", "id"), event.Get("item"), r)
	}
}

// injectedText serves releases that do not label what was typed. The client's
// tags have two words, but for a few, which sets them apart from pasted HTML.
var injectedText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(<[a-z]+[_ ][a-z_]+>|<skill>|# AGENTS\.md instructions|Warning: apply_patch was requested)`)
})

// addUserContent tells what a person typed from what the client wrote in their name.
func addUserContent(item *fastjson.Value, r *transcript.Record) {
	const ideContext, ideRequest = "# Context from my IDE setup:", "## My request for Codex:"
	labels := item.GetArray("internal_chat_message_metadata_passthrough", "content_item_kinds")
	for i, part := range item.GetArray("content") {
		text := str(part, "text")
		injected := injectedText().MatchString(text)
		if i < len(labels) && str(labels[i]) != "unknown" {
			injected = !strings.HasPrefix(str(labels[i]), "user.")
		}
		switch {
		case part.Exists("image_url"):
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Images: images(part)})
		case strings.HasPrefix(text, "<image name=") || text == "<image>" || text == "</image>":
		case injected && strings.HasPrefix(text, "<environment_context>"):
			r.Dir = between(text, "<cwd>", "</cwd>")
		case strings.HasPrefix(text, "<user_shell_command>"):
			command := "! " + between(text, "<command>", "</command>")
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: command, Command: true})
			r.Add(transcript.Other, between(text, "<result>", "</result>"))
		case injected:
			r.Add(transcript.Other, text)
		case strings.HasPrefix(text, ideContext) && strings.Contains(text, ideRequest):
			context, request, _ := strings.Cut(text, ideRequest)
			r.Add(transcript.Other, strings.TrimSpace(context))
			r.Add(transcript.Prompt, strings.TrimSpace(request))
		default:
			r.Add(transcript.Prompt, text)
		}
	}
}

func between(text, opening, closing string) string {
	_, rest, _ := strings.Cut(text, opening)
	inner, _, _ := strings.Cut(rest, closing)
	return strings.TrimSpace(inner)
}

func images(parts ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, part := range parts {
		if mediaType, data, ok := strings.Cut(strings.TrimPrefix(str(part, "image_url"), "data:"), ";base64,"); ok {
			found = append(found, transcript.Image{MediaType: mediaType, Base64: data})
		}
	}
	return found
}
