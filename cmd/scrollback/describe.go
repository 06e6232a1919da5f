package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// How the verbs word what they have in common.
var size, count, title, handle = wording.Size, wording.Count, wording.Title, conversation.Handle

// agentOf is the JSON field "agent".
func agentOf(f *archive.File) string {
	if f.Role == transcript.Subagent {
		return f.Agent
	}
	return ""
}

// jsonTime is null for a time that is not known.
func jsonTime(t time.Time) *time.Time {
	if t = t.UTC(); t.IsZero() || t.Year() > 9999 || t.Year() < 0 {
		return nil
	}
	return &t
}

func (a *app) listCandidates(e *archive.AmbiguousError) string {
	const most = 20
	lines := []string{e.Error() + ":"}
	for _, t := range e.Candidates[:min(most, len(e.Candidates))] {
		id := t.Session.ID
		if a.out.Terminal {
			id = t.Session.ShortID
		}
		if t.Agent != nil {
			id = handle(t.Session, t.Agent)
		}
		line := fmt.Sprintf("  %s  %s  %s  %s", id, when.Minute(t.Session.Ended), term.CutStart(term.Line(cmp.Or(a.tilde(t.Session.Project), "-")), 20), title(t.Session))
		lines = append(lines, term.Cut(term.Line(line), max(a.out.Columns, len(id)+44, 80)))
	}
	if len(e.Candidates) > most {
		lines = append(lines, fmt.Sprintf("  and %d more", len(e.Candidates)-most))
	}
	return strings.Join(lines, "\n")
}

// manyValues reports whether sessions differ in some field, which then earns a column.
func manyValues(sessions []*archive.Session, field func(*archive.Session) string) bool {
	return slices.ContainsFunc(sessions, func(s *archive.Session) bool { return field(s) != field(sessions[0]) })
}
