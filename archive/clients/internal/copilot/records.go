package copilot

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
	case transcript.Main:
		return transcript.ReadJSONLines(block, decodeRecord, yield)
	case transcript.Label:
		yield(&transcript.Record{Line: 1, Raw: block, Type: "label", About: readWorkspace(block)})
	case transcript.Note:
		transcript.ReadText(block, transcript.Other, yield)
	}
	return 0
}

// decodeRecord reads a line of events.jsonl.
func decodeRecord(v *fastjson.Value, r *transcript.Record) bool {
	r.Type = str(v, "type")
	r.ID = str(v, "id")
	r.Parent = str(v, "parentId")
	r.Time = transcript.Time(v, "timestamp")
	data := v.Get("data")
	agent := cmp.Or(str(v, "agentId"), str(data, "parentToolCallId")) // earlier releases give only the second
	switch r.Type {
	case "session.start", "session.resume":
		r.Session = str(data, "sessionId")
		r.Dir = str(data, "context", "cwd")
		r.Branch = str(data, "context", "branch")
	case "session.context_changed":
		r.Dir = str(data, "cwd")
		r.Branch = str(data, "branch")
	case "session.title_changed":
		r.Title = str(data, "title")
		r.Add(transcript.Other, r.Title)
	case "system.message":
		r.Boilerplate = "copilot" // the record does not name the release
	case "user.message":
		addUserMessage(data, agent != "", r)
	case "assistant.message":
		r.Message = true
		r.Add(transcript.Thinking, str(data, "reasoningText"))
		r.Add(transcript.Reply, str(data, "content"))
	case "tool.execution_start", "tool.user_requested":
		r.Message = true
		addToolCall(data, r)
	case "tool.execution_complete":
		r.Message = true
		addToolOutput(data, r)
	case "subagent.started":
		if agent == "" { // earlier releases record no prompt for a subagent, so this opens it
			r.Message = true
			setAside(r, str(data, "toolCallId"), true)
		}
	default:
		addNotice(data, r)
	}
	if agent != "" && (r.Message || len(r.Events) > 0) {
		setAside(r, agent, r.Type == "user.message")
	}
	return r.ID != "" && r.Type != "" && data != nil
}

// setAside marks r as a subagent's. The client chains all records in one line, whoever wrote them. So each of a
// subagent's is linked here to the one that opens it instead, which tells apart those that ran together.
func setAside(r *transcript.Record, agent string, opens bool) {
	r.Aside = true
	if opens {
		r.ID = "agent " + agent
		r.Parent = ""
	} else {
		r.Parent = "agent " + agent
	}
}

// addUserMessage adds a prompt. A message with a source is the client's own, such as a skill's instructions.
func addUserMessage(data *fastjson.Value, toSubagent bool, r *transcript.Record) {
	r.Message = true
	text, source := str(data, "content"), str(data, "source")
	switch {
	case text == "" || strings.HasPrefix(source, "skill"):
	case toSubagent || source == "" || source == "user":
		r.Events = append(r.Events, decode.Typed(text))
	default:
		r.Add(transcript.Other, text)
	}
}

// addNotice adds what the client showed on its own account, if the record is such a one.
func addNotice(data *fastjson.Value, r *transcript.Record) {
	switch r.Type {
	case "session.compaction_complete":
		if data.GetBool("success") {
			r.Events = append(r.Events, decode.Compaction(str(data, "summaryContent")))
		}
	case "session.error":
		r.Events = append(r.Events, decode.Note(transcript.APIError, str(data, "message")))
	case "abort":
		r.Events = append(r.Events, decode.Note(transcript.Interruption, str(data, "reason")))
	case "assistant.reasoning":
		r.Add(transcript.Thinking, str(data, "content"))
	case "session.info", "session.warning":
		r.Add(transcript.Other, str(data, "message"))
	}
}

// ResetsHistory implements source.HistoryResetter.
func (Client) ResetsHistory(r *transcript.Record) bool { return r.Type == "session.start" }
