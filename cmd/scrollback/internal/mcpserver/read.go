package mcpserver

import (
	"errors"
	"fmt"

	"scrollback/cmd/scrollback/internal/brief"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/plain"
	"scrollback/internal/conversation"
)

// idInput holds the arguments that name a conversation.
type idInput struct {
	ID string `json:"id" jsonschema:"A session, subagent or side file, as find, list, search or blame names it."`
	At string `json:"at,omitempty" jsonschema:"An older version, where a hit of find or search gives one."`
}

// find opens the conversation that a tool's arguments name.
func (r *request) find(in idInput) (_ *conversation.Conversation, err error) {
	if r.reader.At, err = r.reader.Archive.At(in.At); err != nil {
		return nil, err
	}
	return r.reader.Find(in.ID)
}

type outlineInput struct {
	idInput
	Lines string `json:"lines,omitempty" jsonschema:"A line or range of lines: 12, 12-40 or 12-."`
	pageInput
}

// A view prints some lines of a conversation in one way, such as an outline.
type view func(*plain.Printer, *conversation.Conversation, conversation.Span) error

// print fills a page with one view of a conversation.
func (r *request) print(in outlineInput, view view) (_ string, err error) {
	var span conversation.Span
	if in.Lines != "" {
		if span, err = conversation.ParseSpan(in.Lines); err != nil {
			return "", fmt.Errorf("lines: %w", err)
		}
	}
	c, err := r.find(in.idInput)
	if err != nil {
		return "", err
	}
	page := r.page(in.pageInput)
	err = view(&plain.Printer{To: page}, c, span)
	return page.finish(err, "It is empty.", narrate.Caveats(c)...)
}

func (r *request) outline(in outlineInput) (string, error) {
	return r.print(in, (*plain.Printer).Outline)
}

type readInput struct {
	outlineInput
	Final bool `json:"final,omitempty" jsonschema:"Give only the task and the last answer."`
}

func (r *request) read(in readInput) (string, error) {
	return r.print(in.outlineInput, func(p *plain.Printer, c *conversation.Conversation, span conversation.Span) error {
		switch {
		case in.Final && in.Lines != "":
			return errors.New("give lines or final, not both")
		case in.Final:
			return p.Final(c)
		case in.Lines != "":
			p.Full = true
			return p.Lines(c, span)
		}
		return p.Conversation(c)
	})
}

type briefInput struct {
	idInput
	sizeInput
}

func (r *request) brief(in briefInput) (string, error) {
	c, err := r.find(in.idInput)
	if err != nil {
		return "", err
	}
	return brief.Write(c, in.room())
}
