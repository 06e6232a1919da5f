package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/health"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

const (
	labelWidth  = 15
	maxMentions = 3
)

// A statusSheet prints a report as a verdict and labelled rows, which it wraps on a terminal.
type statusSheet struct {
	app    *app
	report *health.Report
}

func (s statusSheet) print() {
	r := s.report
	s.printVerdict()
	s.app.say("")
	s.printSnapshots()
	s.printLastFailure()
	s.printTriggers()
	s.printRemote()
	s.app.say("")
	s.printArchive()
	s.printFormat()
	s.printRetention()
	s.printSecrets()
	if len(r.Interrupted)+len(r.CutOff)+len(r.Damaged)+len(r.Forgotten)+len(r.SetAside) > 0 {
		s.app.say("")
	}
	s.printInterrupted()
	s.mentions("damaged", r.Damaged, "before being archived; try `scrollback restore --repair ID`")
	s.mentions("forgotten", r.Forgotten, "but still growing, unarchived; see `scrollback forget --undo`")
	for _, dir := range r.SetAside {
		if slices.Contains(r.SafeToDelete, dir) {
			s.row("set aside", term.Plain, "an old store, safe to delete since the archive has all of it: %s", dir)
		} else {
			s.row("set aside", term.Yellow, "an old store, which may hold what the archive lacks, so keep it: %s", dir)
		}
	}
}

func (s statusSheet) printSnapshots() {
	r := s.report
	switch {
	case r.LastSnapshot != nil:
		s.row("last snapshot", term.Plain, "%s (%s)", ago(*r.LastSnapshot), when.Minute(*r.LastSnapshot))
	case r.Exists || r.Missing:
		s.row("last snapshot", term.Yellow, "unknown")
	default:
		s.row("last snapshot", term.Red, "never")
	}
	switch {
	case !r.PendingKnown:
		s.row("not archived", term.Yellow, "unknown")
	case r.BytesPending == 0: // files may be pending, as after a restore, but the archive has their bytes
		s.row("not archived", term.Plain, "nothing")
	default:
		s.row("not archived", term.Yellow, "%s in %s, until the next snapshot",
			size(r.BytesPending), count(r.FilesPending, "file"))
	}
	for _, source := range r.Sources {
		if len(source.UnknownColumns) > 0 {
			s.row("newer schema", term.Yellow, "%s has columns that this release does not know, and so does not archive: %s",
				clients.Named(source.Client).Title(), strings.Join(source.UnknownColumns, ", "))
		}
	}
	for _, source := range r.MissingSources {
		s.row("missing source", term.Yellow, "%s is not there, or holds nothing of %s's",
			source.Dir, clients.Named(source.Client).Title())
	}
}

func (s statusSheet) printLastFailure() {
	r := s.report
	failure := r.LastFailure
	if r.Missing {
		return // the log is in the archive
	}
	if failure == nil {
		s.row("last failure", term.Plain, "none")
		return
	}
	at := ago(failure.Time)
	what := failure.Step + ": " + term.Cut(failure.Message, 200)
	wasPush := failure.Step == runlog.StepPush && r.Remote != nil
	switch {
	case failure.Step == runlog.StepSnapshot && r.LastSnapshot != nil && !r.SnapshotFailed:
		s.row("last failure", term.Plain, "%s, and snapshots have worked since: %s", at, what)
	case wasPush && r.Remote.Failure == "":
		s.row("last failure", term.Plain, "%s, and the remote has answered since: %s", at, what)
	case wasPush:
		s.row("last failure", term.Yellow, "%s: a push, as below", at)
	default:
		s.row("last failure", term.Yellow, "%s: %s", at, what)
	}
	s.row("", term.Dim, "see %s", runlog.In(r.Archive).FailuresPath())
}

func (s statusSheet) printTriggers() {
	styles := map[health.State]term.Style{health.Absent: term.Yellow, health.Untrusted: term.Yellow, health.Broken: term.Red}
	printHooks := func(label string, hooks health.Trigger) {
		if hooks.LastRun != nil && hooks.State != health.Absent {
			hooks.Detail += ", last fired " + ago(*hooks.LastRun)
		}
		s.row(label, styles[hooks.State], "%s", hooks.Detail)
	}
	others := slices.DeleteFunc(slices.Clone(s.report.Clients), func(client health.Client) bool {
		return client.Name == clients.Default().Name()
	})
	if len(others) == 0 || len(others) < len(s.report.Clients) || s.report.Hooks.State != health.Absent {
		printHooks("hooks", s.report.Hooks)
	}
	for _, client := range others {
		printHooks(hooksLabel(client), client.Hooks)
	}

	schedule := s.report.Schedule
	if schedule.LastRun != nil {
		schedule.Detail += ", last ran " + ago(*schedule.LastRun)
	} else if schedule.State == health.Works && s.report.Exists {
		schedule.Detail += ", has not run yet"
	}
	s.row("hourly run", styles[schedule.State], "%s", schedule.Detail)
}

// hooksLabel returns the label of a client's row.
func hooksLabel(client health.Client) string {
	if client.Hooks.State == health.Unsupported {
		return client.Name
	}
	return client.Name + " hooks"
}

func (s statusSheet) printRemote() {
	remote := s.report.Remote
	if !s.report.RemoteKnown {
		s.row("remote", term.Yellow, "unknown")
		return
	}
	if remote == nil {
		s.row("remote", term.Plain, "none; `scrollback remote add URL` keeps a copy off this disk")
		return
	}
	s.row("remote", term.Plain, "%s", remote.URL)
	lastPush := "never pushed"
	if !remote.LastPush.IsZero() {
		lastPush = "last push " + ago(remote.LastPush)
	}
	switch {
	case s.report.ArchiveError != "":
		s.row("", term.Plain, "%s", lastPush)
	case remote.Unpushed > 0:
		s.row("", term.Yellow, "%s not pushed; %s", count(remote.Unpushed, "snapshot"), lastPush)
	default:
		s.row("", term.Plain, "all is pushed; %s", lastPush)
	}
	if remote.SizeWarning != "" {
		s.row("", term.Yellow, "%s", remote.SizeWarning)
	}
	if remote.Failure != "" {
		s.row("", term.Yellow, "failed %s: %s", ago(remote.LastFailure), term.Cut(remote.Failure, 200))
		since := cmp.Or(remote.FailingSince, remote.LastFailure)
		s.row("", term.Yellow, "failing since %s (%s)", when.Minute(since), ago(since))
	}
}

func (s statusSheet) printArchive() {
	r := s.report
	if !r.Exists {
		s.row("archive", term.Red, "none in %s", r.Archive)
		return
	}
	s.row("archive", term.Plain, "%s", s.app.tilde(r.Archive))
	if r.ArchiveError != "" {
		s.row("", term.Red, "cannot be opened; %s stored", size(r.BytesStored))
	} else {
		var ratio string
		if r.Bytes > r.BytesStored && r.BytesStored > 0 {
			ratio = fmt.Sprintf(" (%.1f to 1)", float64(r.Bytes)/float64(r.BytesStored))
		}
		s.row("", term.Plain, "%s, %s stored in %s%s",
			count(r.Sessions, "session"), size(r.Bytes), size(r.BytesStored), ratio)
	}
	if r.SessionsGone > 0 {
		s.row("", term.Plain, "%s only in the archive: `scrollback log --all --gone`", count(r.SessionsGone, "session"))
	}
	if r.LastFullCheck == nil {
		s.row("last check", term.Plain, "no full check yet; the hourly run makes one, or `scrollback verify` now")
	} else {
		s.row("last check", term.Plain, "%s (%s), of the whole archive",
			ago(*r.LastFullCheck), when.Minute(*r.LastFullCheck))
	}
}

func (s statusSheet) printRetention() {
	r := s.report
	client := clients.Default().Title()
	isHooked := func(source health.Source) bool { return source.Dir == s.app.clientDir }
	if len(r.Sources) > 0 && !slices.ContainsFunc(r.Sources, isHooked) && r.Hooks.State == health.Absent {
		return // that client is not in use
	}
	if r.RetentionDays == 0 {
		s.row("retention", term.Yellow, "unknown, since %s's settings are not valid", client)
		return
	}
	s.row("retention", term.Plain, "%s deletes a session after %s (%s)",
		client, count(r.RetentionDays, "day"), cmp.Or(r.RetentionSetting, "its default"))
	due := fmt.Sprintf("%s due to go within %d days", count(r.Expiring, "session"), health.ExpiryWarningDays)
	switch {
	case r.Expiring == 0:
	case !r.PendingKnown:
		s.row("", term.Yellow, "%s", due)
	case r.ExpiringPending > 0:
		s.row("", term.Red, "%s, %s not archived", due, humanize.Comma(int64(r.ExpiringPending)))
	default:
		s.row("", term.Plain, "%s, none waiting to be archived", due)
	}
}

// row prints text after a label.
func (s statusSheet) row(label string, style term.Style, format string, args ...any) {
	s.wrapped(fmt.Sprintf("%-*s", labelWidth, label), style, fmt.Sprintf(format, args...))
}

// wrapped prints text after lead, and indents any further lines as far.
func (s statusSheet) wrapped(lead string, style term.Style, text string) {
	out := s.app.out
	if home := s.app.home; len(home) > 1 {
		text = strings.ReplaceAll(" "+text, " "+home+"/", " ~/")[1:]
	}
	text = term.Line(text)
	if out.Terminal {
		text = ansi.Wrap(text, max(20, out.Columns-len(lead)), "")
	}
	for line := range strings.SplitSeq(text, "\n") {
		out.Printf("%s%s\n", lead, out.Paint(style, line))
		lead = strings.Repeat(" ", len(lead))
	}
}

// mentions prints the first few of all, each on one line, under a row that says what to do.
func (s statusSheet) mentions(label string, all []health.Mention, advice string) {
	s.mentionsUpTo(maxMentions, label, all, advice)
}

// printInterrupted lists the sessions of the latest crash, and then any that earlier ones cut off.
func (s statusSheet) printInterrupted() {
	const most = 20 // more than people have open, since each is wanted
	r := s.report
	s.mentionsUpTo(most, "interrupted", r.Interrupted, "by the latest crash; use `scrollback resume --interrupted`")
	earlier := slices.DeleteFunc(slices.Clone(r.CutOff), func(cutOff health.Mention) bool {
		return slices.ContainsFunc(r.Interrupted, func(other health.Mention) bool { return other.ID == cutOff.ID })
	})
	s.mentions("cut off", earlier, "in mid-turn; continue with `scrollback resume ID`")
}

func (s statusSheet) mentionsUpTo(most int, label string, all []health.Mention, advice string) {
	if len(all) == 0 {
		return
	}
	s.row(label, term.Yellow, "%s", advice)
	for _, mention := range all[:min(most, len(all))] {
		at := "-"
		if mention.Time != nil {
			at = when.Minute(*mention.Time)
		}
		line := fmt.Sprintf("%*s%s  %s  %s", labelWidth+2, "", mention.ShortID, at, term.Cut(mention.Title, 80))
		line = strings.TrimRight(term.Line(line), " ")
		s.app.out.Printf("%s\n", term.Cut(line, s.app.out.Columns))
	}
	if len(all) > most {
		s.row("", term.Plain, "  and %d more, which --json lists", len(all)-most)
	}
}

// ago says how long ago t was.
func ago(t time.Time) string {
	switch {
	case runlog.InFuture(t):
		return "at a time when the clock was wrong"
	case time.Since(t) < time.Minute:
		return "just now"
	}
	return humanize.Time(t)
}

// printFormat says if the archive has left format 1, since a hook may have taken that step unseen.
func (s statusSheet) printFormat() {
	if s.report.Format > 1 {
		s.row("format", term.Plain, "%d, which releases that know only format 1 refuse, here and on a remote", s.report.Format)
	}
}
