package main

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

// How the verbs word what they have in common.

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// title also says what a session is when it has no title or no transcript.
func title(s *archive.Session) string {
	switch {
	case s.Transcript == nil && len(s.Agents) > 0:
		return strings.TrimSpace("(subagents only) " + s.Title)
	case s.Title != "":
		return s.Title
	case s.Transcript == nil:
		return "(side files only)"
	case s.Transcript.Best().Size == 0:
		return "(empty)"
	}
	return "(no prompt)"
}

// handle returns an id that leads to f: its subagent's, or its session's.
// For any other file it adds the name, or gives the path.
func handle(s *archive.Session, f *archive.File) string {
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
		if t.Agent != nil {
			id = handle(t.Session, t.Agent)
		}
		lines = append(lines, term.Line(fmt.Sprintf("  %s  %s  %s  %s", id, when.Minute(t.Session.Ended), cmp.Or(a.tilde(t.Session.Project), "-"), term.Cut(title(t.Session), 50))))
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
