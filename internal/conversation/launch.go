package conversation

import (
	"cmp"
	"strings"
	"sync"

	"scrollback/archive/transcript"
	"scrollback/internal/textutil"
)

// A launch is what the call that started a subagent says of it.
type launch struct{ agentType, subject string }

// describeAgent takes a subagent's type and description from its label or,
// for clients that write none, from its parent's call.
func (c *Conversation) describeAgent(d *Digest) error {
	for _, f := range c.Session.Files {
		if f.Role == transcript.Label && f.Agent == c.File.Agent {
			_, err := c.Archive.Records(f, f.Best(), func(r *transcript.Record) bool {
				d.Type, d.Description = cmp.Or(c.Text(r.AgentType), d.Type), c.Text(r.Title)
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
	found := c.launches()[c.File.Agent]
	if d.Type = found.agentType; !strings.HasPrefix(d.Task, found.subject) {
		d.Description = cmp.Or(d.Description, found.subject)
	}
	return nil
}

// findLaunches reads a session for the calls that started its subagents, by their ids.
func (c *Conversation) findLaunches() map[string]launch {
	const longestSubject = 200
	calls, agents := map[string]launch{}, map[string]launch{}
	// Damage to the parent must not keep its subagents from being read.
	_ = c.Records(Span{}, func(r *Record) error {
		for _, e := range r.Events {
			if e.Call != nil && e.Call.AgentType != "" {
				subject, _ := textutil.Clip(e.Call.Subject, longestSubject)
				calls[e.Call.ID] = launch{c.Text(e.Call.AgentType), strings.Clone(subject)}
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
