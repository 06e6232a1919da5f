package export

import (
	"fmt"
	"maps"
	"path"
	"strings"

	"scrollback/internal/conversation"
	"scrollback/internal/textutil"
)

// links gives the addresses within one document, and of the other documents of its export.
type links struct {
	*Export
	document *conversation.Conversation

	scope     string           // starts the ids of a subagent's steps, so that they differ from the session's
	idsOnLine map[lineKey]int  // how many ids each recent line has been given
	launches  map[string]place // by a subagent's anchor, the call that started it
}

type lineKey struct{ part, line int }

// A place is a step that can be linked to.
type place struct {
	id   string
	line int
}

func newLinks(e *Export, document *conversation.Conversation) links {
	return links{Export: e, document: document, idsOnLine: map[lineKey]int{}, launches: map[string]place{}}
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

// agentAnchor returns the id of a subagent within the document of its session, such as "agent-a1d3".
func agentAnchor(agent *conversation.Conversation) string { return harmless(path.Base(agent.Handle())) }

// agentAddress returns the address of a subagent, or "" if it is in no document.
func (l *links) agentAddress(agent *conversation.Conversation) string {
	if agent.Session == l.document.Session && !l.document.IsAgent() {
		return "#" + agentAnchor(agent)
	}
	if file := l.sessions[agent.Session]; file != "" {
		return file + "#" + agentAnchor(agent)
	}
	return ""
}

// enterAgent makes the ids that follow those of a subagent's steps.
func (l *links) enterAgent(agent *conversation.Conversation) {
	l.scope = agentAnchor(agent) + "-"
	clear(l.idsOnLine)
}

// lineID returns the id of the first step on a line: L12, or L12-2 in a transcript's second part.
func (l *links) lineID(part, line int) string {
	if part > 0 {
		return fmt.Sprintf("%sL%d-%d", l.scope, line, part+1)
	}
	return fmt.Sprintf("%sL%d", l.scope, line)
}

// newPlace returns an id for something on a line. A second one there gets L12.2, and so on.
func (l *links) newPlace(part, line int) place {
	const remembered = 4096 // lines; steps come nearly in the order of theirs
	if len(l.idsOnLine) > 2*remembered {
		maps.DeleteFunc(l.idsOnLine, func(key lineKey, _ int) bool {
			return key.part != part || key.line < line-remembered || key.line > line+remembered/2
		})
	}
	key := lineKey{part, line}
	l.idsOnLine[key]++
	id := l.lineID(part, line)
	if n := l.idsOnLine[key]; n > 1 {
		id += fmt.Sprint(".", n)
	}
	return place{id: id, line: line}
}

// noteLaunch remembers the first call that names a subagent, so that the subagent can link back to it.
func (l *links) noteLaunch(agent *conversation.Conversation, call place) {
	if _, known := l.launches[agentAnchor(agent)]; !known {
		l.launches[agentAnchor(agent)] = call
	}
}
