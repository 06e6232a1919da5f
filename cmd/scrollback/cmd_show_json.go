package main

import (
	"time"

	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/plain"
	"scrollback/internal/conversation"
)

// digestJSON is a row of --agents or --final.
type digestJSON struct {
	Session     string `json:"session"`
	Agent       string `json:"agent"`
	Type        string `json:"type"`
	Description string `json:"description"`
	Bytes       int64  `json:"bytes"`
	Task        string `json:"task"`
	Answer      string `json:"answer"`
	Finished    bool   `json:"finished"`
}

// eventJSON is an event, or a row of --outline.
type eventJSON struct {
	Part   int             `json:"part"`
	Line   int             `json:"line"`
	Kind   transcript.Kind `json:"kind"`
	Time   *time.Time      `json:"time"`
	Bytes  int             `json:"bytes"` // of the record
	Text   string          `json:"text"`
	Tool   string          `json:"tool,omitempty"`
	Call   string          `json:"call,omitempty"`
	Failed bool            `json:"failed,omitempty"`
	Images int             `json:"images,omitempty"`
	Mark   string          `json:"mark,omitempty"`

	Subkind   transcript.Subkind `json:"subkind,omitempty"`
	Question  string             `json:"question,omitempty"`
	Refused   bool               `json:"refused,omitempty"`
	Inherited bool               `json:"inherited,omitempty"`
}

func printDigestJSON(a *app, shown *conversation.Conversation) error {
	d, err := shown.Digest()
	if err != nil {
		return err
	}
	row := digestJSON{
		Type:        d.Type,
		Description: d.Description,
		Bytes:       shown.Size(),
		Task:        d.Task,
		Answer:      d.Answer.Text,
		Finished:    d.Finished(),
	}
	if shown.Session != nil {
		row.Session = shown.Session.ID
	}
	if shown.File != nil {
		row.Agent = agentOf(shown.File)
	}
	a.out.JSON(row)
	return nil
}

func (c *showCmd) printJSON(a *app, shown *conversation.Conversation, span conversation.Span) error {
	if c.Final {
		return printDigestJSON(a, shown)
	}
	return shown.Records(span, func(r *conversation.Record) error {
		record := eventJSON{Part: r.Part + max(1, int(c.Part)), Line: r.Line, Time: jsonTime(r.Time), Bytes: r.Size}
		if c.Outline {
			record.Kind, record.Text = plain.Summary(r, 100)
			a.out.JSON(record)
			return a.out.Err()
		}
		for _, e := range r.Events {
			a.out.JSON(record.withEvent(r, e))
		}
		return a.out.Err()
	})
}

// withEvent returns the row of a record, filled in for one of its events.
func (row eventJSON) withEvent(r *conversation.Record, e transcript.Event) eventJSON {
	row.Kind = e.Kind
	row.Text = e.Text
	row.Images = len(e.Images)
	row.Subkind = e.Subkind
	row.Question = e.Question
	row.Inherited = r.Inherited
	if e.Call != nil {
		row.Tool = e.Call.Tool
		row.Call = e.Call.ID
	} else if e.Result != nil {
		row.Call = e.Result.CallID
		row.Failed = e.Result.Failed
		row.Refused = e.Result.Refused
	}
	if e.Mark == transcript.Compaction {
		row.Mark = "compaction"
	} else if e.Mark == transcript.Rewind || r.RewoundTo != 0 {
		row.Mark = "rewind"
	}
	return row
}
