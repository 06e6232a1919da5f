package narrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// A Header introduces a session or subagent.
type Header struct {
	Title string
	Facts []Fact
}

// A Fact is one row of a Header.
type Fact struct {
	Name, Value string
	Link        *archive.Session // the session that Value speaks of, if any
}

// Introduce returns the header of a session or subagent. A side file has none.
func Introduce(c *conversation.Conversation) (Header, error) {
	s := c.Session
	if s == nil {
		return Header{Title: c.Handle()}, nil
	}
	h := headerBuilder{c: c}
	if c.IsAgent() {
		start, _ := c.Start() // whoever reads on meets the same damage, and reports it
		h.Title = cmp.Or(start.Description, wording.Opening(start.Task, 100), "(no prompt)")
		h.add("subagent", c.Handle())
		h.add("type", start.Type)
		h.link("parent", s)
	} else {
		h.Title = c.Text(wording.Title(s))
		h.add("session", s.ID)
	}
	h.add("client", c.Client())
	h.add("project", cmp.Or(s.Project, s.Folder))
	h.add("branch", s.Branch)
	h.add("time", period(c))
	h.add("size", wording.Size(c.Size()))
	if c.File != nil {
		return h.Header, nil
	}
	agents, err := c.Agents()
	if len(agents) > 0 {
		h.add("subagents", fmt.Sprint(len(agents)))
	}
	if s.Transcript == nil && s.Prompts != nil {
		h.add("note", "only its prompts are known, from the client's history")
	} else if s.Transcript == nil {
		h.add("note", "it has side files but no transcript")
	}
	h.addRelatives()
	return h.Header, err
}

// A headerBuilder collects the facts of one conversation, and passes each through its filter.
type headerBuilder struct {
	Header
	c *conversation.Conversation
}

// add appends a fact, unless its value is empty.
func (h *headerBuilder) add(name, value string) {
	if value != "" {
		h.Facts = append(h.Facts, Fact{Name: name, Value: h.c.Text(value)})
	}
}

// link appends a fact that names another session.
func (h *headerBuilder) link(name string, other *archive.Session) {
	value := other.ShortID + "  " + h.c.Text(wording.Title(other))
	h.Facts = append(h.Facts, Fact{Name: name, Value: value, Link: other})
}

// addRelatives appends the session's parent and the first few of its forks.
func (h *headerBuilder) addRelatives() {
	const maxRelatives = 12
	s := h.c.Session
	relatives := h.c.Archive.Relatives(s)
	isParent := func(other *archive.Session) bool { return other.ID == s.ForkedFrom }
	if s.ForkedFrom != "" && !slices.ContainsFunc(relatives, isParent) {
		h.add("fork of", s.ForkedFrom+" (not archived)")
	}
	for i, other := range relatives {
		if i < maxRelatives || isParent(other) {
			h.link(relationNames[h.c.RelationTo(other)], other)
		}
	}
	if len(relatives) > maxRelatives {
		h.add("relatives", fmt.Sprint(len(relatives), " in all"))
	}
}

var relationNames = [...]string{
	conversation.ParentOrFork: "fork or parent",
	conversation.Parent:       "fork of",
	conversation.Fork:         "forked as",
	conversation.Distant:      "related",
}

// period says from when to when a conversation ran, and names a day only once.
func period(c *conversation.Conversation) string {
	started, ended := c.Period()
	if started.IsZero() {
		return ""
	}
	from := when.Minute(started)
	to := when.Minute(ended)
	if from == to {
		return from
	}
	day, _, _ := strings.Cut(from, " ")
	return from + " to " + strings.TrimPrefix(to, day+" ")
}
