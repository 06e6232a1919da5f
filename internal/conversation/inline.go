package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// Early releases of Claude Code wrote a subagent's records into its parent's transcript, mixed with
// those of other subagents. Each such inline subagent is a chain of records that are Aside.

// An inlineAgent is a subagent within its parent's transcript.
type inlineAgent struct {
	id             string
	lines          []int // in order
	size           int64
	started, ended time.Time
	chore          bool
	call           inlineCall // the one that started it, or zero
}

// An inlineCall is a call that starts a subagent.
type inlineCall struct {
	launch
	id   string
	line int
	task uint64
}

// inlineAgents returns the subagents within a session's transcript, in order of their start.
func (c *Conversation) inlineAgents() ([]*inlineAgent, error) {
	if c.File != nil || c.Session.InlineAgents == 0 || len(c.Parts) == 0 {
		return nil, nil
	}
	if c.inlines == nil {
		c.inlines = sync.OnceValues(func() ([]*inlineAgent, error) {
			finder := inlineFinder{Reader: c.Reader, seed: maphash.MakeSeed()}
			_, err := c.Archive.Records(c.Parts[0].File, c.Parts[0].Version, finder.add)
			if errors.Is(err, objects.ErrDamaged) {
				err = nil // whoever reads on meets the same damage, and reports it
			}
			return slices.DeleteFunc(finder.agents, func(agent *inlineAgent) bool { return agent.chore }), err
		})
	}
	return c.inlines()
}

// An inlineFinder sorts the records of a transcript by subagent.
type inlineFinder struct {
	Reader
	seed     maphash.Seed
	agents   []*inlineAgent
	byRecord recent[*inlineAgent]
	calls    []inlineCall // those that have neither a subagent nor a result yet
}

// add takes the next record.
func (f *inlineFinder) add(in *transcript.Record) bool {
	if !in.Aside {
		f.addCalls(in)
		return true
	}
	id := maphash.String(f.seed, in.ID)
	agent := cmp.Or(f.byRecord.get(id), f.byRecord.get(maphash.String(f.seed, in.Parent)))
	switch {
	case agent != nil:
	case len(f.agents) == 0 || in.Parent == "" && !in.Restart:
		agent = f.start(in)
	default: // its parent is missing
		agent = f.agents[len(f.agents)-1]
	}
	if in.ID != "" {
		f.byRecord.put(id, agent)
	}
	agent.lines = append(agent.lines, in.Line)
	agent.size += int64(len(in.Raw))
	agent.ended = cmp.Or(in.Time, agent.ended)
	return true
}

// addCalls notes the calls in one of the parent's records that start subagents, and the ends of such calls.
func (f *inlineFinder) addCalls(in *transcript.Record) {
	for _, e := range in.Events {
		if e.Call != nil && e.Call.AgentTask != "" {
			f.calls = append(f.calls, inlineCall{
				launch: launch{agentType: f.Text(e.Call.AgentType), subject: f.Text(e.Call.Subject)},
				id:     e.Call.ID,
				line:   in.Line,
				task:   maphash.String(f.seed, strings.TrimSpace(e.Call.AgentTask)),
			})
		} else if e.Result != nil {
			f.calls = slices.DeleteFunc(f.calls, func(call inlineCall) bool { return call.id == e.Result.CallID })
		}
	}
}

// start adds the subagent that begins with a record. It goes to the open call that gave it this
// task or, failing that, to the only open call.
func (f *inlineFinder) start(first *transcript.Record) *inlineAgent {
	// The line makes an id that is short, unique in the session, and the same as long as the file only grows.
	agent := &inlineAgent{id: "line" + strconv.Itoa(first.Line), started: first.Time, chore: first.Chore != ""}
	f.agents = append(f.agents, agent)
	task := maphash.String(f.seed, typedText(first.Events))
	at := slices.IndexFunc(f.calls, func(call inlineCall) bool { return call.task == task })
	if at < 0 && len(f.calls) == 1 && !agent.chore {
		at = 0
	}
	if at >= 0 {
		agent.call = f.calls[at]
		f.calls = slices.Delete(f.calls, at, at+1)
	}
	return agent
}

// openInline opens one of the session's inline subagents. Its File is made up: the parent's
// transcript, with a subagent's role and id.
func (c *Conversation) openInline(agent *inlineAgent) *Conversation {
	file := *c.Parts[0].File
	file.Role = transcript.Subagent
	file.Agent = agent.id
	return &Conversation{Reader: c.Reader, Session: c.Session, File: &file, Parts: c.Parts[:1], inline: agent}
}

// isInline reports whether f is a file that openInline made up.
func isInline(s *archive.Session, f *archive.File) bool {
	return f.Role == transcript.Subagent && s.Transcript != nil && f.Key == s.Transcript.Key
}

// openInlineAgent opens the inline subagent of s that has this id.
func (r Reader) openInlineAgent(s *archive.Session, id string) (*Conversation, error) {
	parent, err := r.Open(s, nil)
	if err != nil {
		return nil, err
	}
	agents, err := parent.inlineAgents()
	for _, agent := range agents {
		if agent.id == id {
			return parent.openInline(agent), nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("subagent %s: %w", id, archive.ErrNotFound))
}

// findInlineAgent opens the inline subagent with this Handle, or returns nil.
func (r Reader) findInlineAgent(handle string) *Conversation {
	session, id, found := strings.Cut(handle, "/")
	if !found {
		return nil
	}
	target, err := r.Archive.Resolve(session)
	if err != nil {
		return nil
	}
	agent, _ := r.openInlineAgent(target.Session, strings.TrimPrefix(id, "agent-")) // it may be a side file
	return agent
}

// has reports whether a line of the parent's transcript is the subagent's.
func (a *inlineAgent) has(line int) bool {
	_, found := slices.BinarySearch(a.lines, line)
	return found
}

// narrow returns the part of span in which the subagent's lines lie.
func (a *inlineAgent) narrow(span Span) Span {
	return Span{From: max(span.From, a.lines[0]), To: min(span.last(), a.lines[len(a.lines)-1])}
}
