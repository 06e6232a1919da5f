// Package conversation is the one reading of a session that the command line,
// the picker, exports and the MCP server share. It works from the clients'
// events alone, and holds one block of a transcript at a time.
package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// A Reader opens the conversations of an archive.
type Reader struct {
	Archive *archive.Archive
	At      *archive.Point // nil for each file's best version
	// Filter, if set, is applied to all text before anything shortens or compares it.
	Filter func(string) string
	// WithoutOutput drops the text of tool results, which is most of a transcript.
	WithoutOutput bool
}

// A Conversation is a session, a subagent or a side file at one version. It is
// not safe for concurrent use.
type Conversation struct {
	Reader
	Session *archive.Session // nil for a file that belongs to none
	// File is what was asked for, or nil for the session itself.
	File *archive.File
	// Parts is empty if the session has neither a transcript nor prompts.
	Parts []Part
	// Damage is what the readings so far have stepped over.
	Damage transcript.Damage

	launches func() map[string]launch // of a subagent and its siblings; nil until needed
}

// A Part is one file of a conversation. Each counts its lines from 1.
type Part struct {
	File    *archive.File
	Version *archive.Version
}

// ErrNotYet means that a conversation is newer than the version asked for.
var ErrNotYet = errors.New("had not been archived yet at that version")

// Find opens what id names: all that Resolve takes, and the names that grep gives to side files.
func (r Reader) Find(id string) (*Conversation, error) {
	target, err := r.Archive.Resolve(id)
	if err == nil {
		return r.Open(target.Session, target.Agent)
	}
	if errors.Is(err, archive.ErrNotFound) {
		if f := r.sideFile(id); f != nil {
			return r.Open(r.Archive.SessionOf(f), f)
		}
	}
	return nil, err
}

func (r Reader) sideFile(id string) *archive.File {
	if session, name, ok := strings.Cut(id, "/"); ok {
		if target, err := r.Archive.Resolve(session); err == nil {
			s := target.Session
			for _, f := range slices.Concat([]*archive.File{s.Prompts}, s.Files) {
				if f != nil && Handle(s, f) == s.ShortID+"/"+name {
					return f
				}
			}
		}
	}
	for _, f := range r.Archive.Files() {
		if f.Best().Path == id || r.Archive.Latest(f).Path == id {
			return f
		}
	}
	return nil
}

// Open opens one file of a session or, if f is nil, the session itself.
func (r Reader) Open(s *archive.Session, f *archive.File) (*Conversation, error) {
	c := &Conversation{Reader: r, Session: s, File: f}
	var files []*archive.File
	switch {
	case f != nil:
		files = append(files, f)
	case len(s.Parts) > 0:
		files = s.Parts
	case s.Prompts != nil:
		files = append(files, s.Prompts)
	}
	for _, file := range files {
		version, err := r.At.Version(file)
		if err != nil {
			return nil, err
		} else if version != nil {
			c.Parts = append(c.Parts, Part{file, version})
		}
	}
	if len(c.Parts) == 0 && len(files) > 0 {
		return nil, fmt.Errorf("%s %w", c.Handle(), ErrNotYet)
	}
	return c, nil
}

// Text applies the Filter.
func (r Reader) Text(text string) string {
	if r.Filter == nil || text == "" {
		return text
	}
	return r.Filter(text)
}

// Handle is the id that leads back to the conversation.
func (c *Conversation) Handle() string {
	if c.File == nil {
		return c.Session.ShortID
	}
	return Handle(c.Session, c.File)
}

// Handle returns an id that leads to f, a file of s: its subagent's id, or its session's.
// For any other file it adds the file's name or, if the file has no session, gives its path.
func Handle(s *archive.Session, f *archive.File) string {
	switch {
	case s == nil || f.Session == "":
		return f.Best().Path
	case f.Role == transcript.Subagent:
		return s.ShortID + "/agent-" + f.Agent
	case f.Role == transcript.Main:
		return s.ShortID
	case f.Role == transcript.Prompts:
		return s.ShortID + "/history"
	}
	return s.ShortID + "/" + path.Base(f.Key)
}

// Period returns the times of the conversation's first and last records. They are zero if unknown.
func (c *Conversation) Period() (started, ended time.Time) {
	for _, part := range c.Parts {
		first, last := part.Version.Span()
		started = cmp.Or(started, first)
		ended = cmp.Or(last, ended)
	}
	return started, ended
}

// IsAgent reports whether the conversation is a subagent's.
func (c *Conversation) IsAgent() bool { return c.File != nil && c.File.Role == transcript.Subagent }

// IsText reports whether it is a side file, which has lines but no messages.
func (c *Conversation) IsText() bool {
	return c.File != nil && !c.File.Role.IsTranscript() && c.File.Role != transcript.Prompts
}

// Size is the bytes of its own transcript.
func (c *Conversation) Size() (bytes int64) {
	for _, part := range c.Parts {
		bytes += part.Version.Size
	}
	return bytes
}

// Client is the name of the product that wrote it.
func (c *Conversation) Client() string {
	if client := clients.Named(c.clientName()); client != nil {
		return client.Title()
	}
	return c.clientName()
}

func (c *Conversation) clientName() string {
	if c.File != nil {
		return c.File.Client
	}
	return c.Session.Client
}

// Agents opens a session's subagents, in order of their start. A subagent has none.
func (c *Conversation) Agents() ([]*Conversation, error) {
	if c.File != nil {
		return nil, nil
	}
	var agents []*Conversation
	launches := sync.OnceValue(c.findLaunches)
	for _, f := range c.Session.Agents {
		if agent, err := c.Open(c.Session, f); err == nil {
			agent.launches, agents = launches, append(agents, agent)
		} else if !errors.Is(err, ErrNotYet) {
			return nil, err
		}
	}
	return agents, nil
}

// find looks among the session's files, and then its relatives': a fork points into its parent's folder.
func (c *Conversation) find(wanted func(*archive.File) bool) *Conversation {
	in := func(s *archive.Session) *Conversation {
		if at := slices.IndexFunc(s.Files, wanted); at >= 0 {
			found, _ := c.Open(s, s.Files[at]) // without it, there is still what the transcript says
			return found
		}
		return nil
	}
	if found := in(c.Session); found != nil {
		return found
	}
	for _, relative := range c.Archive.Relatives(c.Session) {
		if found := in(relative); found != nil {
			return found
		}
	}
	return nil
}

// AgentOf returns the subagent that a step started, or nil.
func (c *Conversation) AgentOf(step *Step) *Conversation {
	if step.Output == nil || step.Output.Result.Agent == "" {
		return nil
	}
	return c.find(func(f *archive.File) bool {
		return f.Role == transcript.Subagent && f.Agent == step.Output.Result.Agent
	})
}

// WholeOutput passes on a step's output in pieces of whole lines. It reads a
// result that was spilled to a side file from there.
func (c *Conversation) WholeOutput(step *Step, use func(text string)) error {
	const pieceSize = 256 << 10
	if step.Output == nil {
		return nil
	}
	var spill *Conversation
	if name := step.Output.Result.Spill; name != "" {
		spill = c.find(func(f *archive.File) bool { return f.Role == transcript.Spill && path.Base(f.Key) == name })
	}
	if spill == nil {
		for text := step.Output.Text; text != ""; {
			end := len(text)
			if lineEnd := strings.IndexByte(text[min(end, pieceSize):], '\n'); lineEnd >= 0 {
				end = pieceSize + lineEnd + 1
			}
			use(text[:end])
			text = text[end:]
		}
		return nil
	}
	var piece strings.Builder
	err := spill.Records(Span{}, func(r *Record) error {
		for _, e := range r.Events {
			piece.WriteString(e.Text)
		}
		if piece.Len() > pieceSize {
			use(piece.String())
			piece.Reset()
		}
		return nil
	})
	if c.Damage |= spill.Damage; piece.Len() > 0 {
		use(piece.String())
	}
	return err
}
