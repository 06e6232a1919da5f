package conversation

import (
	"cmp"
	"errors"
	"strings"
	"sync"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/textutil"
)

// Agents opens a session's subagents, in order of their start. A subagent has none.
func (c *Conversation) Agents() ([]*Conversation, error) {
	if c.File != nil {
		return nil, nil
	}
	inlines, err := c.inlineAgents()
	if err != nil {
		return nil, err
	}
	var agents []*Conversation
	for _, agent := range inlines {
		agents = append(agents, c.openInline(agent))
	}
	launches := sync.OnceValue(c.findLaunches)
	for _, f := range c.Session.Agents {
		agent, err := c.Open(c.Session, f)
		if errors.Is(err, ErrNotYet) {
			continue
		}
		if err != nil {
			return nil, err
		}
		agent.launches = launches
		agents = append(agents, agent)
	}
	return agents, nil
}

// AgentOf returns the subagent that a step started, or nil.
func (c *Conversation) AgentOf(step *Step) *Conversation {
	if step.Call != nil && step.Call.AgentTask != "" {
		inlines, _ := c.inlineAgents() // Agents reports what went wrong
		for _, agent := range inlines {
			if agent.call.line == step.Line && agent.call.id == step.Call.ID {
				return c.openInline(agent)
			}
		}
	}
	if step.Output == nil || step.Output.Result.Agent == "" {
		return nil
	}
	return c.findFile(func(f *archive.File) bool {
		return f.Role == transcript.Subagent && f.Agent == step.Output.Result.Agent
	})
}

// A launch is what the call that started a subagent says of it.
type launch struct{ agentType, subject string }

// describeAgent sets a subagent's type and description in d. They come from the side file that
// labels it or, for clients that write none, from the call that started it.
func (c *Conversation) describeAgent(d *Digest) error {
	if c.inline != nil {
		c.inline.call.describe(d)
		return nil
	}
	for _, f := range c.Session.Files {
		if f.Role == transcript.Label && f.Agent == c.File.Agent {
			_, err := c.Archive.Records(f, f.Best(), func(r *transcript.Record) bool {
				d.Type = cmp.Or(c.Text(r.AgentType), d.Type)
				d.Description = c.Text(r.Title)
				return false
			})
			if err != nil {
				return err
			}
		}
	}
	if d.Type != "" {
		return nil
	}
	if c.launches == nil {
		parent, err := c.Open(c.Session, nil)
		if err != nil {
			return nil //nolint:nilerr // a subagent can be archived before its parent
		}
		c.launches = sync.OnceValue(parent.findLaunches)
	}
	c.launches()[c.File.Agent].describe(d)
	return nil
}

// describe sets a subagent's type in d, and its description unless that only repeats the task.
func (l launch) describe(d *Digest) {
	d.Type = l.agentType
	if !strings.HasPrefix(d.Task, l.subject) {
		d.Description = cmp.Or(d.Description, l.subject)
	}
}

// findLaunches reads a session for the calls that started its subagents, by their ids.
func (c *Conversation) findLaunches() map[string]launch {
	const longestSubject = 200
	calls := map[string]launch{}  // by the id of the call
	agents := map[string]launch{} // by the id of the subagent
	// Damage to the parent must not keep its subagents from being read.
	_ = c.Records(Span{}, func(r *Record) error {
		for _, e := range r.Events {
			if e.Call != nil && e.Call.AgentType != "" {
				subject, _ := textutil.Clip(e.Call.Subject, longestSubject)
				calls[e.Call.ID] = launch{agentType: c.Text(e.Call.AgentType), subject: strings.Clone(subject)}
			} else if e.Result != nil && e.Result.Agent != "" {
				agents[e.Result.Agent] = cmp.Or(agents[e.Result.Agent], calls[e.Result.CallID])
			}
		}
		if len(agents) >= len(c.Session.Agents) {
			return errEnough
		}
		return nil
	})
	return agents
}
