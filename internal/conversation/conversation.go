// Package conversation reads a session as it happened: who said what, once, in order.
//
// The clients decode each line of a transcript on its own. This package adds what takes more than
// one line to know: which result answers which call, what repeats an earlier record, and where the
// person rewound. Every view of a session is built on it. It knows no client and no terminal, and
// holds one block of a transcript at a time.
//
// Open a [Conversation] with a [Reader]. Then [Conversation.Steps] tells it from start to end,
// [Conversation.Records] gives it line by line, and [Conversation.Digest] gives its task and answer.
package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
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
	// MaxText, if set, is about the most bytes to keep of any one text. A longer text loses its
	// middle before the Filter sees it, so that the Filter's time does not follow its length.
	MaxText int
	// KeepTerminalCodes leaves colour and cursor codes in the output of tools and in notes.
	KeepTerminalCodes bool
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

	// launches returns the calls that started the session's subagents, by their ids. Subagents
	// share it, so that their parent is read once. It is nil until it is needed.
	launches func() map[string]launch

	inline  *inlineAgent                   // set if it is a subagent within its parent's transcript
	inlines func() ([]*inlineAgent, error) // those within its own; nil until needed
	replay  func() Replay                  // nil until needed
}

// A Part is one file of a conversation. Each counts its lines from 1.
type Part struct {
	File    *archive.File
	Version *archive.Version
}

// ErrNotYet means that a conversation is newer than the version asked for.
var ErrNotYet = errors.New("had not been archived yet at that version")

// Find opens the conversation that id names. An id is anything that Archive.Resolve takes, or the
// Handle of a side file.
func (r Reader) Find(id string) (*Conversation, error) {
	target, err := r.Archive.Resolve(id)
	if err == nil {
		return r.Open(target.Session, target.Agent)
	}
	if errors.Is(err, archive.ErrNotFound) {
		if agent := r.findInlineAgent(id); agent != nil {
			return agent, nil
		}
		if f := r.sideFile(id); f != nil {
			return r.Open(r.Archive.SessionOf(f), f)
		}
	}
	return nil, err
}

// sideFile returns the file whose Handle or path is id, or nil.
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
	if s != nil && f != nil && isInline(s, f) {
		return r.openInlineAgent(s, f.Agent)
	}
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
		}
		if version != nil {
			c.Parts = append(c.Parts, Part{File: file, Version: version})
		}
	}
	if len(c.Parts) == 0 && len(files) > 0 {
		return nil, fmt.Errorf("%s %w", c.Handle(), ErrNotYet)
	}
	return c, nil
}

// Handle returns the id that leads back to the conversation.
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
	if c.inline != nil {
		return c.inline.started, c.inline.ended
	}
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

// Size returns the size of its own transcript, without subagents or side files.
func (c *Conversation) Size() (bytes int64) {
	if c.inline != nil {
		return c.inline.size
	}
	for _, part := range c.Parts {
		bytes += part.Version.Size
	}
	return bytes
}

// Client returns the name of the product that wrote it.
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

// findFile opens the first wanted file of the session, or returns nil. It also looks among the
// files of related sessions, because a fork refers to those of its parent.
func (c *Conversation) findFile(wanted func(*archive.File) bool) *Conversation {
	in := func(s *archive.Session) *Conversation {
		at := slices.IndexFunc(s.Files, wanted)
		if at < 0 {
			return nil
		}
		found, _ := c.Open(s, s.Files[at]) // without the file, there is still what the transcript says
		return found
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
