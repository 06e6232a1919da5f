// Package export writes conversations as documents: Markdown, or web pages
// that hold all that they need. What a transcript says stays text in both.
package export

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
	"scrollback/internal/textutil"
	"scrollback/objects"
)

// A Format is a kind of document, named by its extension.
type Format string

// The formats.
const (
	HTML     Format = "html"
	Markdown Format = "md"
)

// signature is near the start of every document, and marks it as safe to replace.
const signature = "<!-- exported by scrollback -->"

// A layout writes the pieces of a document in one Format. Its writer keeps the first error.
type layout interface {
	begin(title string, indexed bool)
	header(c *conversation.Conversation, h narrate.Header, nested bool)
	step(c *conversation.Conversation, step *conversation.Step) error
	agents(summaries []agentSummary)
	endAgent()
	caveat(text string)
	index(rows []indexRow)
	end()
}

type agentSummary struct{ anchor, task, conclusion string }

type indexRow struct{ file, id, time, client, project, title, agents string }

// An Export is a set of documents that link to each other.
type Export struct {
	format   Format
	names    map[*conversation.Conversation]string
	sessions map[*archive.Session]string
	order    []*conversation.Conversation
}

// New gives each conversation a file name of its own.
func New(format Format, conversations []*conversation.Conversation) *Export {
	e := &Export{
		format:   format,
		order:    conversations,
		names:    map[*conversation.Conversation]string{},
		sessions: map[*archive.Session]string{},
	}
	taken := map[string]bool{"index": true}
	for _, c := range conversations {
		stem := harmless(c.Session.ID)
		if c.IsAgent() {
			stem += "-" + anchor(c)
		}
		for base, n := stem, 2; taken[strings.ToLower(stem)]; n++ {
			stem = fmt.Sprintf("%s-%d", base, n)
		}
		taken[strings.ToLower(stem)] = true
		e.names[c] = stem + "." + string(format)
		if !c.IsAgent() {
			e.sessions[c.Session] = e.names[c]
		}
	}
	return e
}

// harmless returns an id in a form that is safe in a file name and a link. A transcript can give any id.
func harmless(id string) string {
	id, _ = textutil.Clip(id, 100)
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r == '-' {
			return r
		}
		return '_'
	}, id)
}

func anchor(agent *conversation.Conversation) string { return "agent-" + harmless(agent.File.Agent) }

// links is what a layout needs to know of the other documents.
type links struct {
	*Export
	document *conversation.Conversation
}

// agent returns the address of a subagent, or "" if it is in no document.
func (l links) agent(agent *conversation.Conversation) string {
	if agent.Session == l.document.Session && !l.document.IsAgent() {
		return "#" + anchor(agent)
	} else if file := l.sessions[agent.Session]; file != "" {
		return file + "#" + anchor(agent)
	}
	return ""
}

func (e *Export) layout(w *bufio.Writer, document *conversation.Conversation) layout {
	if e.format == HTML {
		return &page{w: w, links: links{e, document}}
	}
	return &markdown{w: w, links: links{e, document}}
}

// Write writes one conversation, followed by its subagents. It goes on past damage, and then reports it.
func (e *Export) Write(to io.Writer, c *conversation.Conversation) error {
	return e.write(to, c, false)
}

func (e *Export) write(to io.Writer, c *conversation.Conversation, indexed bool) error {
	w := bufio.NewWriterSize(to, 64<<10)
	out := e.layout(w, c)
	header, err := narrate.Introduce(c)
	if err != nil {
		return err
	}
	agents, err := c.Agents()
	if err != nil {
		return err
	}
	body := func(c *conversation.Conversation) {
		err = cmp.Or(c.Steps(func(step *conversation.Step) error {
			err = cmp.Or(err, out.step(c, step))
			_, failed := w.Write(nil)
			return failed
		}), err)
		for _, caveat := range narrate.Caveats(c) {
			out.caveat(caveat)
		}
	}
	out.begin(header.Title, indexed)
	out.header(c, header, false)
	body(c)
	var summaries []agentSummary
	for _, agent := range agents {
		d, _ := agent.Digest() // its body meets the same damage
		summaries = append(summaries, agentSummary{anchor(agent), wording.Opening(cmp.Or(d.Description, d.Task, "(no prompt)"), 100), wording.Opening(narrate.Conclusion(&d), 200)})
	}
	if len(agents) > 0 {
		out.agents(summaries)
	}
	for _, agent := range agents {
		header, failed := narrate.Introduce(agent)
		err = cmp.Or(err, failed)
		out.header(agent, header, true)
		body(agent)
		out.endAgent()
	}
	out.end()
	return cmp.Or(w.Flush(), err)
}

// Save writes one conversation's document in dir, and returns its name.
func (e *Export) Save(dir *os.Root, c *conversation.Conversation) (name string, err error) {
	return e.names[c], replace(dir, e.names[c], func(w io.Writer) error { return e.write(w, c, true) })
}

// SaveIndex writes the list of the documents in dir, and returns its name.
func (e *Export) SaveIndex(dir *os.Root) (name string, err error) {
	var rows []indexRow
	for _, c := range e.order {
		s := c.Session
		row := indexRow{file: e.names[c], id: c.Handle(), time: when.Minute(s.Ended), client: c.Client(), project: c.Text(cmp.Or(s.Project, s.Folder)), title: c.Text(wording.Title(s))}
		if len(s.Agents) > 0 && !c.IsAgent() {
			row.agents = wording.Count(len(s.Agents), "subagent")
		}
		rows = append(rows, row)
	}
	name = "index." + string(e.format)
	return name, replace(dir, name, func(to io.Writer) error {
		w := bufio.NewWriter(to)
		out := e.layout(w, nil)
		out.begin("Sessions", false)
		out.index(rows)
		out.end()
		return w.Flush()
	})
}

// replace writes a file in dir under a temporary name, and then renames it. It
// refuses to replace a file that no export wrote.
func replace(dir *os.Root, name string, write func(io.Writer) error) error {
	if existing, err := dir.Open(name); err == nil {
		start, _ := io.ReadAll(io.LimitReader(existing, 200)) // what cannot be read has no signature
		_ = existing.Close()
		if !strings.Contains(string(start), signature) {
			return errors.New("a file of that name is there, and is not from an export: move it, or choose another --out")
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temporary := archive.TemporaryPrefix + rand.Text()
	file, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Remove(temporary) }() // it is gone once renamed
	// A document with a gap is worth having, and says where the gap is.
	gap := write(file)
	if !errors.Is(gap, objects.ErrDamaged) {
		err = gap
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return cmp.Or(dir.Rename(temporary, name), gap)
}
