package goose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/rows"
)

var str = transcript.String

// placeholderNames are those that a session has until the client has made one.
var placeholderNames = []string{"CLI Session", "New Chat", "New session"}

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	return transcript.ReadJSONLines(block, func(line *fastjson.Value, r *transcript.Record) bool {
		r.Type = str(line, "type")
		r.Aside = at.Role == transcript.Subagent
		switch r.Type {
		case rows.Header:
			r.Dir = str(line, "about", "directory")
			r.Session = str(line, "about", "session")
			return true
		case "sessions":
			name := transcript.FirstString(line.Get("row"), "name", "description")
			if line.GetInt("row", "user_set_name") != 0 {
				r.Name = name
			} else if !slices.Contains(placeholderNames, name) {
				r.Title = name
			}
		case "messages":
			readMessage(line, r)
		}
		return line.Exists("row")
	}, yield)
}

// readMessage reads a message. One that the person does not see is context that the client gave the model.
func readMessage(line *fastjson.Value, r *transcript.Record) {
	content := rows.Value(line, "content_json")
	if visible := rows.Value(line, "metadata_json").Get("userVisible"); visible == nil || visible.GetBool() {
		for _, block := range content.GetArray() {
			addBlock(block, str(line, "row", "role"), r)
		}
		r.Message = len(r.Events) > 0
	} else if strings.HasPrefix(str(content, "0", "text"), "Your context was compacted") {
		r.Events = append(r.Events, transcript.Event{Kind: transcript.Other, Mark: transcript.Compaction})
	}
	if len(r.Events) == 0 {
		return
	}
	created := line.GetInt64("row", "created_timestamp")
	if created > 0 {
		r.Time = time.Unix(created, 0)
	}
	id := str(line, "row", "message_id")
	if id == "" {
		id = madeUpID(content)
	}
	// A reply has the id that its provider gave it, and some providers use the same few again and again.
	r.ID = fmt.Sprintf("%s@%d", id, created)
}

// madeUpID returns an id for a message of an older release, which has none. An import keeps it.
func madeUpID(content *fastjson.Value) string {
	return fmt.Sprintf("msg_%016x", xxhash.Sum64String(transcript.Strings(content)))
}

// addBlock adds one piece of a message's content.
func addBlock(block *fastjson.Value, role string, r *transcript.Record) {
	switch str(block, "type") {
	case "text":
		text := str(block, "text")
		if role != "user" {
			r.Add(transcript.Reply, text)
			return
		}
		if r.Aside && strings.HasPrefix(text, "Subagent ID: ") {
			_, text, _ = strings.Cut(text, "\n\n")
		}
		if text != "" {
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Text: text, Command: decode.IsSlashCommand(text)})
		}
	case "image":
		kind := transcript.Reply
		if role == "user" {
			kind = transcript.Prompt
		}
		r.Events = append(r.Events, transcript.Event{Kind: kind, Images: images(block)})
	case "thinking":
		r.Add(transcript.Thinking, str(block, "thinking"))
	case "toolRequest", "frontendToolRequest":
		addCall(block, r)
	case "toolResponse":
		addResult(block, r)
	case "systemNotification":
		r.Add(transcript.Other, str(block, "msg"))
	case "error":
		r.Events = append(r.Events, decode.Note(transcript.APIError, str(block, "message")))
	}
}

// images returns the pictures among blocks of content.
func images(blocks ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, block := range blocks {
		if str(block, "type") == "image" {
			found = append(found, transcript.Image{MediaType: str(block, "mimeType"), Base64: str(block, "data")})
		}
	}
	return found
}
