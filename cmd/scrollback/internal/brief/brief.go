// Package brief writes a handover from which a new session of any client can
// go on. It calls no model: the same session and limit give the same text.
package brief

import (
	"cmp"
	"fmt"
	"sort"
	"strings"
	"time"

	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// The limits on a brief's length, in characters.
const (
	Shortest = 200
	Longest  = 1_000_000
)

const firstLine = "This is a summary of an earlier session, not a restored session.\n"

// Write returns a brief of at most room characters.
func Write(c *conversation.Conversation, room int) (string, error) {
	if room < Shortest || room > Longest {
		return "", fmt.Errorf("a brief takes from %d to %d characters, not %d", Shortest, Longest, room)
	}
	if c.IsText() || c.Session == nil {
		return "", fmt.Errorf("%s is a side file: give a session or subagent", c.Handle())
	}
	c.WithoutOutput = true
	lists, calls, err := gather(c, room)
	if err != nil {
		return "", err
	}
	intro, rooms := firstLine+introduction(c), make([]int, len(lists))
	compose := func() string {
		text := intro
		leftOut := []string{"other replies", "thinking", wording.Count(calls, "tool call")}
		for i, l := range lists {
			section, lost := l.fit(rooms[i])
			if text += section; lost != "" {
				leftOut = append(leftOut, lost)
			}
		}
		text += "\nLeft out: " + strings.Join(leftOut, ", ") + ".\n"
		for _, caveat := range narrate.Caveats(c) {
			text += "Note: " + term.Line(caveat) + ".\n"
		}
		return text + fmt.Sprintf("`scrollback show %s` prints it all.\n", term.Line(c.Handle()))
	}
	// grow calls give with the largest number that leaves the brief within its room.
	grow := func(give func(n int)) {
		give(sort.Search(room, func(n int) bool { give(n + 1); return chars(compose()) > room }))
	}
	// Every list gets its share of a unit, and one that needs less leaves room
	// for a larger unit. Any slack goes to the last exchange, then the prompts.
	grow(func(unit int) {
		for i, l := range lists {
			rooms[i] = unit * l.share
		}
	})
	for _, i := range []int{len(lists) - 1, 0} {
		given := rooms[i]
		grow(func(extra int) { rooms[i] = given + extra })
	}
	if text := compose(); chars(text) <= room {
		return text, nil
	}
	return firstLine + "Left out: everything, for lack of room. Allow it more characters.\n", nil
}

func introduction(c *conversation.Conversation) string {
	s := c.Session
	text := fmt.Sprintf("%s session %s: %s\n", c.Client(), s.ShortID, wording.Opening(c.Text(wording.Title(s)), 80))
	if c.IsAgent() {
		text = "Subagent " + term.Line(c.Handle()) + " of " + text
	}
	var details []string
	if s.Project != "" {
		details = append(details, "Directory: "+s.Project)
	}
	if s.Branch != "" {
		details = append(details, "Branch: "+s.Branch)
	}
	if len(c.Parts) > 0 {
		if _, ended := c.Parts[len(c.Parts)-1].Version.Span(); !ended.IsZero() {
			details = append(details, "Last active: "+ended.UTC().Format(time.DateOnly+" 15:04 UTC"))
		}
	}
	for _, detail := range details {
		text += term.Line(c.Text(detail)) + "\n"
	}
	return term.Safe(text)
}

func gather(c *conversation.Conversation, room int) (lists []list, calls int, err error) {
	f := facts{project: c.Text(c.Session.Project), room: room, changes: map[string]*change{}}
	agents, err := c.Agents()
	if err != nil {
		return nil, 0, err
	}
	var conclusions list
	for _, agent := range agents {
		callsBefore := f.calls
		d, err := agent.Digest()
		if err = cmp.Or(err, agent.Steps(func(step *conversation.Step) error { f.add(step, false); return nil })); err != nil {
			return nil, 0, err
		}
		if f.calls == callsBefore && d.Description == "" && !strings.Contains(d.Task, " ") && len(d.Task) < 10 {
			conclusions.dropped++ // the client started it only to warm a cache
			continue
		}
		lead := fmt.Sprintf("- %s (%s): ", agent.Handle(), wording.Opening(cmp.Or(d.Description, d.Task, "no prompt"), 60))
		conclusions.items = append(conclusions.items, newItem(lead, narrate.Conclusion(&d), min(room, max(promptStart, mostPromptBytes/len(agents)))))
	}
	d, err := c.Digest()
	if err = cmp.Or(err, c.Steps(func(step *conversation.Step) error { f.add(step, !step.Aside); return nil })); err != nil {
		return nil, 0, err
	}
	named := func(l list, heading, noun string, share int) list {
		l.heading, l.noun, l.share = heading, noun, share
		return l
	}
	return []list{
		named(f.prompts, "What the user typed", "prompt", 4),
		named(f.changedFiles(), "Files changed by tools, not counting shell commands", "changed file", 2),
		named(f.openTasks(), "Open tasks", "open task", 2),
		named(conclusions, "What subagents concluded", "subagent conclusion", 3),
		named(lastExchange(&d, room), "The last exchange", "closing message", 4),
	}, f.calls, nil
}
