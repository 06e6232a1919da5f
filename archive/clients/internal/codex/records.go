package codex

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// str returns the string at a path of keys.
var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	var damage transcript.Damage
	switch at.Role {
	case transcript.Main, transcript.Subagent, transcript.Sidecar:
		if at.Whole {
			return readCompressed(block, yield)
		}
		damage = transcript.ReadJSONLines(block, decodeRecord, yield)
	case transcript.Prompts:
		damage = transcript.ReadJSONLines(block, decodeLogLine, yield)
	case transcript.Attachment:
		transcript.ReadText(block, transcript.Prompt, yield)
	case transcript.Note:
		transcript.ReadText(block, transcript.Other, yield)
	}
	return damage
}

// decodeLogLine reads a line of history.jsonl or session_index.jsonl.
func decodeLogLine(v *fastjson.Value, r *transcript.Record) bool {
	if v.Exists("thread_name") {
		r.Type = "name"
		r.Session = str(v, "id")
		r.Name = str(v, "thread_name")
		r.Add(transcript.Other, r.Name)
		return true
	}
	r.Type = "history"
	r.Session = str(v, "session_id")
	if seconds := v.GetInt64("ts"); seconds > 0 {
		r.Time = time.Unix(seconds, 0)
	}
	if text := str(v, "text"); text != "" {
		addAttachments(text, r)
		r.Events = append(r.Events, decode.Typed(text))
	}
	return r.Session != ""
}

// decodeRecord reads a line of a transcript, which the client calls a rollout.
func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	r.Type = str(v, "type")
	r.Time = transcript.Time(v, "timestamp")
	payload := v.Get("payload")
	switch {
	case r.Type == "session_meta":
		decodeMeta(payload, r)
	case r.Type == "turn_context":
		r.Dir = str(payload, "cwd")
		r.Turn = str(payload, "turn_id")
	case r.Type == "response_item":
		decodeItem(payload, r)
	case r.Type == "event_msg":
		decodeEvent(payload, r)
	case r.Type == "compacted":
		r.Events = append(r.Events, decode.Compaction(str(payload, "message")))
	// The first releases wrote the header and the items without an envelope.
	case payload == nil && r.Type == "" && v.Exists("id"):
		decodeMeta(v, r)
	case payload == nil:
		decodeItem(v, r)
	}
	return payload != nil && !r.Time.IsZero()
}

// decodeMeta reads the header of a transcript. A subagent's is given the session of its parent.
func decodeMeta(meta *fastjson.Value, r *transcript.Record) {
	r.Session = str(meta, "id")
	r.Thread = r.Session
	r.Inherits = str(meta, "forked_from_id")
	r.Dir = str(meta, "cwd")
	r.Branch = str(meta, "git", "branch")
	r.Boilerplate = "codex " + str(meta, "cli_version")
	spawn := meta.Get("source", "subagent", "thread_spawn")
	parent := cmp.Or(str(meta, "parent_thread_id"), str(spawn, "parent_thread_id"))
	r.Chore = choreOf(meta, parent != "")
	if parent == "" {
		r.ForkedFrom = r.Inherits
		return
	}
	// Where it is given, session_id is the top of a tree of subagents.
	if top := str(meta, "session_id"); top != "" && top != r.Session {
		parent = top
	}
	r.Session = parent
	r.Aside = true
	r.AgentType = cmp.Or(str(spawn, "agent_role"), str(spawn, "agent_nickname"), str(meta, "source", "subagent"))
}

// choreOf returns the chore for which the client started a transcript, if it did.
func choreOf(meta *fastjson.Value, hasParent bool) transcript.Chore {
	source := meta.Get("source")
	purposes := []string{
		str(source, "subagent"), str(source, "subagent", "other"), str(source, "internal"), str(meta, "thread_source"),
	}
	for _, purpose := range purposes {
		switch {
		// A review that the person asked for is a subagent like any other, where its parent is known.
		case strings.HasPrefix(purpose, "guardian"), purpose == "review" && !hasParent:
			return transcript.Review
		case purpose == "compact" || purpose == "memory_consolidation":
			return transcript.Summarizing
		}
	}
	return ""
}

// decodeItem reads one item of the history that the model is sent.
func decodeItem(item *fastjson.Value, r *transcript.Record) {
	r.ID = str(item, "id")
	switch kind := str(item, "type"); {
	case kind == "message" && str(item, "role") == "user":
		addUserContent(item, r)
	case kind == "message" && str(item, "role") == "assistant":
		addReply(r, transcript.ContentText(item.Get("content")))
	case kind == "agent_message": // from another agent
		r.Add(transcript.Other, transcript.ContentText(item.Get("content")))
	case kind == "reasoning":
		r.Add(transcript.Thinking, transcript.ContentText(item.Get("summary")))
		r.Add(transcript.Thinking, transcript.ContentText(item.Get("content")))
	case strings.HasSuffix(kind, "_call"):
		r.Events = append(r.Events, toolInput(item))
	case strings.HasSuffix(kind, "_call_output"):
		addToolOutput(item, r)
	default:
		return // instructions for the model, and the client's own state
	}
	r.Message = true
	if r.ID == "" {
		// Older releases give no ids, and versions of a file are compared by them.
		r.ID = fmt.Sprintf("%d-%08x", r.Time.UnixMilli(), crc32.ChecksumIEEE([]byte(transcript.Strings(item))))
		r.MadeUpID = true
		r.CommonID = r.Time.IsZero() // any session may say "yes"
	}
}

// addReply adds what the model said, which in plan mode may propose a plan.
func addReply(r *transcript.Record, text string) {
	reply := transcript.Event{Kind: transcript.Reply, Text: text}
	if strings.Contains(text, "</proposed_plan>") {
		reply.Subkind = transcript.Proposal
		reply.Text = strings.TrimSpace(planTags.Replace(text))
	}
	if reply.Text != "" {
		r.Events = append(r.Events, reply)
	}
}

// planTags drops the tags around a proposed plan, which the client does not show either.
var planTags = strings.NewReplacer("<proposed_plan>", "\n", "</proposed_plan>", "\n")

// decodeEvent reads what the client told its interface. Most of that repeats
// an item, and is left out.
func decodeEvent(event *fastjson.Value, r *transcript.Record) {
	switch str(event, "type") {
	case "error":
		addError(r, str(event, "message"))
	case "task_started", "turn_started":
		r.Turn = str(event, "turn_id")
	case "task_complete", "turn_complete":
		addError(r, str(event, "error", "message"))
	case "thread_name_updated":
		r.Name = str(event, "thread_name")
		r.Add(transcript.Other, r.Name)
	case "thread_goal_updated":
		addAttachments(str(event, "goal", "objective"), r)
	case "user_message":
		addAttachments(str(event, "message"), r)
	case "thread_rolled_back":
		r.Undo.Prompts = event.GetInt("num_turns")
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Mark: transcript.Rewind})
	case "patch_apply_end":
		addScriptedPatch(str(event, "call_id"), event, r)
	case "item_completed":
		addScriptedPatch(str(event, "item", "id"), event.Get("item"), r)
	}
}

func addError(r *transcript.Record, message string) {
	if message != "" {
		r.Events = append(r.Events, decode.Note(transcript.APIError, message))
	}
}

// images returns the pictures that content parts hold as data URLs.
func images(parts ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, part := range parts {
		address := strings.TrimPrefix(str(part, "image_url"), "data:")
		if mediaType, data, ok := strings.Cut(address, ";base64,"); ok {
			found = append(found, transcript.Image{MediaType: mediaType, Base64: data})
		}
	}
	return found
}
