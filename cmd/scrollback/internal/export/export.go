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
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
	"scrollback/internal/durable"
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

// A layout writes the pieces of one document in one Format. It returns no
// errors of writing: its bufio.Writer keeps the first.
type layout interface {
	// begin starts a document. If it is indexed, there is an index to link to.
	begin(title string, indexed bool)
	// header introduces the document's own conversation.
	header(h narrate.Header)
	step(c *conversation.Conversation, step *conversation.Step) error
	// caveat tells of something that could not be shown.
	caveat(text string)
	listAgents(summaries []agentSummary)
	// beginAgent and endAgent enclose the steps of a subagent.
	beginAgent(agent *conversation.Conversation, h narrate.Header)
	endAgent()
	// index is the whole body of the index.
	index(groups []projectGroup)
	end()
}

// An agentSummary is a row of a document's list of subagents.
type agentSummary struct{ anchor, task, conclusion string }

// An Export is a set of documents that link to each other.
type Export struct {
	format   Format
	order    []*conversation.Conversation
	names    map[*conversation.Conversation]string // of each document's file
	sessions map[*archive.Session]string           // the same, for those that are whole sessions
}

// New returns an export of conversations, each under a file name of its own.
func New(format Format, conversations []*conversation.Conversation) *Export {
	e := &Export{
		format:   format,
		order:    conversations,
		names:    map[*conversation.Conversation]string{},
		sessions: map[*archive.Session]string{},
	}
	taken := map[string]bool{"index": true} // in lower case, as some file systems ignore it
	for _, c := range conversations {
		base := harmless(c.Session.ID)
		if c.IsAgent() {
			base += "-" + agentAnchor(c)
		}
		stem := base
		for n := 2; taken[strings.ToLower(stem)]; n++ {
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

// layout returns the layout for a document, which is nil for the index.
func (e *Export) layout(w *bufio.Writer, document *conversation.Conversation) layout {
	if e.format == HTML {
		return &page{w: w, links: newLinks(e, document)}
	}
	return &markdown{w: w, links: newLinks(e, document)}
}

// Write writes one conversation, followed by its subagents. It goes on past damage, and then reports it.
func (e *Export) Write(to io.Writer, c *conversation.Conversation) error {
	return e.write(to, c, false)
}

func (e *Export) write(to io.Writer, c *conversation.Conversation, indexed bool) error {
	header, err := narrate.Introduce(c)
	if err != nil {
		return err
	}
	agents, err := c.Agents()
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(to, 64<<10)
	out := e.layout(w, c)
	out.begin(header.Title, indexed)
	out.header(header)
	err = writeSteps(w, out, c)
	if len(c.Parts) == 0 && len(agents) == 0 {
		out.caveat("there is no conversation to show")
	}
	if len(agents) > 0 {
		out.listAgents(summarize(agents))
	}
	for _, agent := range agents {
		header, headerErr := narrate.Introduce(agent)
		out.beginAgent(agent, header)
		err = cmp.Or(err, headerErr, writeSteps(w, out, agent))
		out.endAgent()
	}
	out.end()
	return cmp.Or(w.Flush(), err)
}

// writeSteps writes a conversation's steps and caveats. Only a failure to write stops it early.
func writeSteps(w *bufio.Writer, out layout, c *conversation.Conversation) error {
	var stepErr error
	err := c.Steps(func(step *conversation.Step) error {
		stepErr = cmp.Or(stepErr, out.step(c, step))
		_, writeErr := w.Write(nil)
		return writeErr
	})
	for _, caveat := range narrate.Caveats(c) {
		out.caveat(caveat)
	}
	return cmp.Or(err, stepErr)
}

// summarize returns each subagent's task and the start of its answer.
func summarize(agents []*conversation.Conversation) []agentSummary {
	var summaries []agentSummary
	for _, agent := range agents {
		digest, _ := agent.Digest() // writing its steps meets the same damage, and reports it
		summaries = append(summaries, agentSummary{
			anchor:     agentAnchor(agent),
			task:       wording.Opening(cmp.Or(digest.Description, digest.Task, "(no prompt)"), 100),
			conclusion: proseOpening(narrate.Conclusion(&digest), 200),
		})
	}
	return summaries
}

// Save writes one conversation's document in dir, and returns its name.
func (e *Export) Save(dir *os.Root, c *conversation.Conversation) (name string, err error) {
	return e.names[c], replace(dir, e.names[c], func(w io.Writer) error { return e.write(w, c, true) })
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
	var gap error
	err := durable.ReplaceIn(dir, name, archive.TemporaryPrefix+rand.Text(), 0o600, func(file *os.File) error {
		err := write(file)
		if errors.Is(err, objects.ErrDamaged) {
			gap = err // a document with a gap is worth having, and says where the gap is
			return nil
		}
		return err
	})
	return cmp.Or(err, gap)
}
