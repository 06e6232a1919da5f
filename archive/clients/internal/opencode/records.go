package opencode

import (
	"cmp"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/rows"
)

var str = transcript.String

// Read implements clients.Client.
func (Client) Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage {
	return transcript.ReadJSONLines(block, func(line *fastjson.Value, r *transcript.Record) bool {
		r.Type = str(line, "type")
		r.Aside = at.Role == transcript.Subagent
		switch r.Type {
		case rows.Header:
			r.Dir = str(line, "about", "directory")
			r.Time = transcript.Time(line, "about", "time")
			return true
		case "session":
			readSession(line.Get("row"), r)
		case "message":
			readMessage(line, r)
		case "part":
			readPart(line, r)
		}
		return line.Exists("row")
	}, yield)
}

// readSession takes the title, unless it is the one that a session has until the client has made one.
func readSession(row *fastjson.Value, r *transcript.Record) {
	title := str(row, "title")
	_, date, _ := strings.Cut(title, " session - ")
	if _, err := time.Parse(time.RFC3339, date); err != nil {
		r.Title = title
	}
}

// readMessage reads the row that closes a message. All that was said is in its parts, apart from an error.
func readMessage(line *fastjson.Value, r *transcript.Record) {
	data := rows.Value(line, "data")
	name := str(data, "error", "name")
	if name == "" {
		return
	}
	subkind := transcript.APIError
	if name == "MessageAbortedError" {
		subkind = transcript.Interruption
	}
	r.ID = str(line, "row", "id")
	r.Time = cmp.Or(transcript.Time(data, "time", "completed"), transcript.Time(line, "row", "time_created"))
	r.Events = append(r.Events, decode.Note(subkind, cmp.Or(str(data, "error", "data", "message"), name)))
}

// readPart reads one piece of a message. Those that only serve the client, as to undo a step, have no events.
func readPart(line *fastjson.Value, r *transcript.Record) {
	data := rows.Value(line, "data")
	role := str(line, "about", "role")
	switch str(data, "type") {
	case "text":
		addText(data, role, r)
	case "reasoning":
		r.Add(transcript.Thinking, str(data, "text"))
	case "tool":
		addTool(data, r)
	case "file":
		if pictures := images(data); len(pictures) > 0 && role == "user" {
			r.Events = append(r.Events, transcript.Event{Kind: transcript.Prompt, Images: pictures})
		}
	case "subtask": // a command of the person's, which a subagent carries out
		if command := str(data, "command"); command != "" {
			r.Events = append(r.Events, decode.Command("/"+command))
		}
		r.Add(transcript.Other, str(data, "prompt"))
	}
	if len(r.Events) == 0 {
		return
	}
	r.Message = true
	r.ID = str(line, "row", "id")
	r.Time = cmp.Or(transcript.Time(data, "time", "start"), transcript.Time(data, "state", "time", "start"),
		transcript.Time(line, "about", "time"), transcript.Time(line, "row", "time_created"))
}

// addText adds a part's text. A synthetic part is what the client told the model, such as
// an attached file's contents. An ignored one is what it showed only to the person.
func addText(data *fastjson.Value, role string, r *transcript.Record) {
	text := str(data, "text")
	switch {
	case text == "" || data.GetBool("synthetic"):
	case role == summaryRole:
		r.Events = append(r.Events, decode.Compaction(text))
	case role == "assistant":
		r.Add(transcript.Reply, text)
	case role == "user" && !data.GetBool("ignored"):
		r.Add(transcript.Prompt, text)
	default:
		r.Add(transcript.Other, text)
	}
}

// images returns the pictures among parts of type file.
func images(files ...*fastjson.Value) []transcript.Image {
	var found []transcript.Image
	for _, file := range files {
		if mediaType := str(file, "mime"); strings.HasPrefix(mediaType, "image/") {
			if encoded, inline := strings.CutPrefix(str(file, "url"), "data:"+mediaType+";base64,"); inline {
				found = append(found, transcript.Image{MediaType: mediaType, Base64: encoded})
			}
		}
	}
	return found
}
