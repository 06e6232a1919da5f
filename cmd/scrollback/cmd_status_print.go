package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

// A sheet writes labelled rows, which it wraps on a terminal.
type sheet struct{ *app }

const labelWidth = 15

func (s sheet) row(label string, style term.Style, format string, args ...any) {
	s.wrapped(fmt.Sprintf("%-*s", labelWidth, label), style, fmt.Sprintf(format, args...))
}

func (s sheet) wrapped(lead string, style term.Style, text string) {
	if len(s.home) > 1 {
		text = strings.ReplaceAll(text, " "+s.home+"/", " ~/")
	}
	if text = term.Line(text); s.out.Terminal {
		text = ansi.Wrap(text, max(20, s.out.Columns-len(lead)), "")
	}
	for line := range strings.SplitSeq(text, "\n") {
		s.out.Printf("%s%s\n", lead, s.out.Paint(style, line))
		lead = strings.Repeat(" ", len(lead))
	}
}

// mentions writes the first few, each on one line, under a row that says what to do.
func (s sheet) mentions(label string, all []mention, advice string) {
	if len(all) == 0 {
		return
	}
	s.row(label, term.Yellow, "%s", advice)
	for _, m := range all[:min(mostMentions, len(all))] {
		at := "-"
		if m.Time != nil {
			at = when.Minute(*m.Time)
		}
		line := term.Line(fmt.Sprintf("%*s%s  %s  %s", labelWidth+2, "", m.short, at, term.Cut(m.Title, 80)))
		s.out.Printf("%s\n", term.Cut(strings.TrimRight(line, " "), s.out.Columns))
	}
	if len(all) > mostMentions {
		s.row("", term.Plain, "  and %d more, which --json lists", len(all)-mostMentions)
	}
}

func ago(t time.Time) string {
	if time.Since(t) < time.Minute {
		return "just now"
	}
	return humanize.Time(t)
}

func (h *health) print(a *app) {
	s := sheet{a}
	switch {
	case !h.Protected:
		s.wrapped("", term.Match, "NOT PROTECTED")
	case h.Remote != nil && h.Remote.Failure != "":
		s.wrapped("", term.Yellow, "Protected on this machine, but the last try to reach the remote failed.")
	case h.Hooks.State != triggerWorks:
		s.wrapped("", term.Green, "Protected: sessions are archived every hour.")
	default:
		s.wrapped("", term.Green, "Protected: sessions are archived after every turn.")
	}
	for _, problem := range h.Problems {
		s.wrapped("  - ", term.Red, problem)
	}
	a.out.Printf("\n")
	h.printRuns(s)
	h.printBackup(s)
	a.out.Printf("\n")
	h.printHoldings(s)
	if len(h.CutOff)+len(h.Damaged)+len(h.Forgotten)+len(h.SetAside) > 0 {
		a.out.Printf("\n")
	}
	s.mentions("cut off", h.CutOff, "in mid-turn; continue with `scrollback resume ID`")
	s.mentions("damaged", h.Damaged, "before being archived; try `scrollback restore --repair ID`")
	s.mentions("forgotten", h.Forgotten, "but still growing, unarchived; see `scrollback forget --undo`")
	for _, dir := range h.SetAside {
		s.row("set aside", term.Yellow, "a damaged store, to delete once you miss nothing: %s", dir)
	}
}

func (h *health) printRuns(s sheet) {
	if h.LastSnapshot == nil {
		s.row("last snapshot", term.Red, "never")
	} else {
		s.row("last snapshot", term.Plain, "%s (%s)", ago(*h.LastSnapshot), when.Minute(*h.LastSnapshot))
	}
	if h.BytesPending == 0 { // as after a restore, when files are back whose bytes the archive has
		s.row("not archived", term.Plain, "nothing")
	} else {
		s.row("not archived", term.Yellow, "%s in %s, until the next snapshot", size(h.BytesPending), count(h.FilesPending, "file"))
	}
	if f := h.LastFailure; f == nil {
		s.row("last failure", term.Plain, "none")
	} else {
		style, since := term.Yellow, ""
		if f.Step == stepSnapshot && h.LastSnapshot != nil && h.LastSnapshot.After(runlog.In(s.dir).Last(runlog.FailedSnapshot)) {
			style, since = term.Plain, ", and snapshots have worked since"
		} else if f.Step == stepPush && h.Remote != nil && h.Remote.Failure == "" {
			style, since = term.Plain, ", and the remote has answered since"
		}
		if f.Step == stepPush && h.Remote != nil && h.Remote.Failure != "" {
			s.row("last failure", style, "%s: a push, as below", ago(f.Time))
		} else {
			s.row("last failure", style, "%s%s: %s: %s", ago(f.Time), since, f.Step, term.Cut(f.Message, 200))
		}
		s.row("", term.Dim, "see %s", runlog.In(s.dir).FailuresPath())
	}
	styles := map[triggerState]term.Style{triggerAbsent: term.Yellow, triggerBroken: term.Red}
	s.row("hooks", styles[h.Hooks.State], "%s", h.Hooks.Detail)
	style, detail := styles[h.Schedule.State], h.Schedule.Detail
	if h.Schedule.LastRun != nil {
		detail += ", last ran " + ago(*h.Schedule.LastRun)
	} else if h.Schedule.State == triggerWorks {
		detail += ", has not run yet"
	}
	if h.Schedule.overdue {
		style, detail = term.Yellow, detail+"; is the scheduler running?"
	}
	s.row("hourly run", style, "%s", detail)
}

func (h *health) printBackup(s sheet) {
	r := h.Remote
	if r == nil {
		s.row("remote", term.Plain, "none; `scrollback remote add URL` keeps a copy off this disk")
		return
	}
	s.row("remote", term.Plain, "%s", r.URL)
	style, unpushed, last := term.Plain, "all is pushed", "never pushed"
	if r.Unpushed > 0 {
		style, unpushed = term.Yellow, count(r.Unpushed, "snapshot")+" not pushed"
	}
	if !r.LastPush.IsZero() {
		last = "last push " + ago(r.LastPush)
	}
	s.row("", style, "%s; %s", unpushed, last)
	if r.Failure != "" {
		s.row("", term.Yellow, "failed %s: %s", ago(r.LastFailure), term.Cut(r.Failure, 200))
	}
}

func (h *health) printHoldings(s sheet) {
	if s.opened == nil {
		s.row("archive", term.Red, "none yet in %s", s.dir)
	} else {
		s.row("archive", term.Plain, "%s", s.tilde(s.dir))
		var ratio string
		if h.Bytes > h.BytesStored && h.BytesStored > 0 {
			ratio = fmt.Sprintf(" (%.1f to 1)", float64(h.Bytes)/float64(h.BytesStored))
		}
		s.row("", term.Plain, "%s, %s stored in %s%s", count(h.Sessions, "session"), size(h.Bytes), size(h.BytesStored), ratio)
	}
	if h.SessionsGone > 0 {
		s.row("", term.Plain, "%s only in the archive: `scrollback log --all --gone`", count(h.SessionsGone, "session"))
	}
	switch {
	case h.RetentionDays == 0:
		s.row("retention", term.Yellow, "unknown, since Claude Code's settings are not valid")
		return
	case h.retentionSet:
		s.row("retention", term.Plain, "Claude Code deletes a session after %s (cleanupPeriodDays)", count(h.RetentionDays, "day"))
	default:
		s.row("retention", term.Plain, "Claude Code deletes a session after %s (its default)", count(h.RetentionDays, "day"))
	}
	due := fmt.Sprintf("%s due to go within %d days", count(h.Expiring, "session"), expiryWarningDays)
	if h.ExpiringPending > 0 {
		s.row("", term.Red, "%s, %s not archived", due, humanize.Comma(int64(h.ExpiringPending)))
	} else if h.Expiring > 0 {
		s.row("", term.Plain, "%s, none waiting to be archived", due)
	}
}
