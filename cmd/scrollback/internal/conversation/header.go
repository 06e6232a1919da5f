package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
)

// A Header introduces a session or subagent.
type Header struct {
	Title string
	Facts []Fact
}

// A Fact is one row of a Header. None of its text is safe to print as it is.
type Fact struct {
	Name, Value string
	Link        *archive.Session // the session that Value speaks of, if any
}

// Header is for any conversation but one that IsText.
func (c *Conversation) Header() (Header, error) {
	s := c.Session
	if s == nil {
		return Header{Title: c.Handle()}, nil
	}
	h := Header{Title: c.Text(wording.Title(s))}
	add := func(name, value string) {
		if value != "" {
			h.Facts = append(h.Facts, Fact{Name: name, Value: c.Text(value)})
		}
	}
	link := func(name string, other *archive.Session) {
		h.Facts = append(h.Facts, Fact{name, other.ShortID + "  " + c.Text(wording.Title(other)), other})
	}
	if c.IsAgent() {
		var d Digest
		_ = c.readStart(&d) // whoever reads on meets the same damage, and reports it
		h.Title = cmp.Or(d.Description, wording.Opening(d.Task, 100), "(no prompt)")
		add("subagent", c.Handle())
		add("type", d.Type)
		link("parent", s)
	} else {
		add("session", s.ID)
	}
	add("client", c.Client())
	add("project", cmp.Or(s.Project, s.Folder))
	add("branch", s.Branch)
	add("time", c.period())
	add("size", wording.Size(c.Size()))
	if c.File != nil {
		return h, nil
	}
	agents, err := c.Agents()
	if len(agents) > 0 {
		add("subagents", fmt.Sprint(len(agents)))
	}
	if s.Transcript == nil && s.Prompts != nil {
		add("note", "only its prompts are known, from the client's history")
	} else if s.Transcript == nil {
		add("note", "it has side files but no transcript")
	}
	const mostRelatives = 12
	relatives := c.Archive.Relatives(s)
	if s.ForkedFrom != "" && !slices.ContainsFunc(relatives, func(other *archive.Session) bool { return other.ID == s.ForkedFrom }) {
		add("fork of", s.ForkedFrom+" (not archived)")
	}
	for i, other := range relatives {
		if i < mostRelatives || other.ID == s.ForkedFrom {
			link(c.kinship(other), other)
		}
	}
	if len(relatives) > mostRelatives {
		add("relatives", fmt.Sprint(len(relatives), " in all"))
	}
	return h, err
}

func (c *Conversation) period() string {
	var started, ended time.Time
	for _, part := range c.Parts {
		first, last := part.Version.Span()
		started, ended = cmp.Or(started, first), cmp.Or(last, ended)
	}
	from, to := when.Minute(started), when.Minute(ended)
	day, _, _ := strings.Cut(from, " ")
	switch {
	case started.IsZero():
		return ""
	case from == to:
		return from
	}
	return from + " to " + strings.TrimPrefix(to, day+" ")
}

// kinship names what a relative is to this session. Where the client recorded
// no parent, and both have gone on since the fork, nothing tells which is which.
func (c *Conversation) kinship(other *archive.Session) string {
	const parent, child, unknown = "fork of", "forked as", "fork or parent"
	s := c.Session
	switch {
	case s.ForkedFrom == other.ID:
		return parent
	case other.ForkedFrom == s.ID:
		return child
	case s.ForkedFrom != "" || other.ForkedFrom != "":
		return "related"
	case other.Ended.Before(s.Ended) && c.continues(s, other):
		return parent
	case s.Ended.Before(other.Ended) && c.continues(other, s):
		return child
	}
	return unknown
}

// continues reports whether later holds the last message of earlier. What cannot be read proves nothing.
func (c *Conversation) continues(later, earlier *archive.Session) (found bool) {
	best := Reader{Archive: c.Archive}
	first, errFirst := best.Open(earlier, nil)
	second, errSecond := best.Open(later, nil)
	if errFirst != nil || errSecond != nil {
		return false
	}
	var last string
	err := first.records(Span{}, first.Size()-firstTail, func(r *Record) error {
		if r.message {
			last = r.id
		}
		return nil
	})
	if err != nil || last == "" {
		return false
	}
	_ = second.Records(Span{}, func(r *Record) error {
		if found = r.id == last; found {
			return errEnough
		}
		return nil
	})
	return found
}
