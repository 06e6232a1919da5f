package main

import (
	"cmp"
	"fmt"
	"strings"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
)

// Short names for the wording that most verbs use.
var (
	size     = wording.Size
	count    = wording.Count
	title    = wording.Title
	handle   = conversation.Handle
	jsonTime = when.ForJSON
)

// agentOf returns the id of the subagent whose transcript f is, or "".
func agentOf(f *archive.File) string {
	if f.Role == transcript.Subagent {
		return f.Agent
	}
	return ""
}

// describe gives a session's title, project and date in about width columns.
func (a *app) describe(s *archive.Session, width int) string {
	date, _, _ := strings.Cut(when.Minute(s.Ended), " ")
	project := term.CutStart(term.Line(a.tilde(a.projectOf(s))), max(12, width/3))
	heading := term.Cut(term.Line(title(s)), max(12, width-term.Width(project+date)-4))
	return fmt.Sprintf("%s  %s  %s",
		a.out.Paint(term.Bold, heading), a.out.Paint(term.Blue, project), a.out.Paint(term.Dim, date))
}

// listCandidates words an ambiguous id, with a line for each thing that it could name.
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
		project := term.CutStart(term.Line(cmp.Or(a.tilde(a.projectOf(t.Session)), "-")), 20)
		line := fmt.Sprintf("  %s  %s  %s  %s", id, when.Minute(t.Session.Ended), project, title(t.Session))
		lines = append(lines, term.Cut(term.Line(line), max(a.out.Columns, len(id)+44, 80)))
	}
	if len(e.Candidates) > most {
		lines = append(lines, fmt.Sprintf("  and %d more", len(e.Candidates)-most))
	}
	return strings.Join(lines, "\n")
}

// announceFormat says that the archive or the remote has just been given format 2.
func announceFormat(what string) {
	warnf("the %s now has format 2, for a redaction or a newer client; "+
		"releases that know only format 1 will refuse it, so upgrade scrollback on every machine that uses it", what)
}
