package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
	"scrollback/restore"
)

type restoredJSON struct {
	Session  string         `json:"session"`
	Path     string         `json:"path"`
	Action   restore.Action `json:"action"`
	Bytes    int64          `json:"bytes"`
	Error    string         `json:"error,omitempty"`
	SetAside string         `json:"set_aside,omitempty"`
	LeftOut  string         `json:"left_out,omitempty"`
	Repairs  []string       `json:"repairs,omitempty"`
}

// A tally counts what a restore did.
type tally struct {
	sessions int // of which something was written
	written  int
	kept     int
	replaced int // of those written
	removed  int
	mended   int
	failures int
	bytes    int64
}

func (t *tally) add(other tally) {
	t.sessions += other.sessions
	t.written += other.written
	t.kept += other.kept
	t.replaced += other.replaced
	t.removed += other.removed
	t.mended += other.mended
	t.failures += other.failures
	t.bytes += other.bytes
}

// addStep counts a step that has succeeded.
func (t *tally) addStep(step *restore.Step) {
	switch step.Action {
	case restore.Keep:
		t.kept++
	case restore.Remove:
		t.removed++
	default:
		t.written++
		t.bytes += step.Size
	}
	if step.Action == restore.Replace && step.SetAside == "" {
		t.replaced++
	}
}

func (t tally) String() string {
	text := fmt.Sprintf("%s, %s", count(t.written, "file"), size(t.bytes))
	mention := func(n int, what string) {
		if n > 0 {
			text += fmt.Sprintf("; %d %s", n, what)
		}
	}
	mention(t.kept, "already on disk")
	mention(t.replaced, "replaced, and still in the archive")
	mention(t.removed, "moved out of the old project")
	mention(t.failures, "failed")
	return text
}

func (c *restoreCmd) verb() string {
	if c.DryRun {
		return "would restore"
	}
	return "restored"
}

// transcriptFailed reports whether a step for one of the session's transcripts has failed.
func transcriptFailed(outcome *restore.Outcome) bool {
	client := clients.Named(outcome.Client)
	return slices.ContainsFunc(outcome.Steps, func(step *restore.Step) bool {
		at, _ := client.Locate(step.Path)
		return step.Err != nil && at.Role == transcript.Main
	})
}

// report says what happened to one session, or to the loose files, and counts it.
func (c *restoreCmd) report(a *app, outcome *restore.Outcome) tally {
	var id string
	if outcome.Session != nil {
		id = outcome.Session.ID
	}
	if outcome.Err != nil {
		a.warnRestoreFailed(outcome, outcome.Err)
		if c.JSON {
			a.out.JSON(restoredJSON{Session: id, Action: restore.Keep, Error: outcome.Err.Error()})
		}
		return tally{failures: 1}
	}
	var t tally
	for _, step := range outcome.Steps {
		path := filepath.Join(outcome.ConfigDir, step.Path)
		row := restoredJSON{Session: id, Path: path, Action: step.Action, Bytes: step.Size, LeftOut: step.LeftOut}
		row.Repairs = describeRepairs(step)
		failure := step.Err
		if failure != nil {
			row.Action = restore.Keep
			row.Error = failure.Error()
		} else {
			t.addStep(step)
		}
		if failure == nil && step.SetAside != "" {
			row.SetAside = filepath.Join(outcome.ConfigDir, step.SetAside)
			c.warnSetAside(a, row)
		}
		if failure == nil && step.Lost > 0 {
			failure = fmt.Errorf("%s lacks %s that the archive has lost", path, size(int64(step.Lost)))
		}
		if failure != nil {
			a.warnRestoreFailed(outcome, failure)
			t.failures++
		}
		if c.JSON {
			a.out.JSON(row)
		} else if c.DryRun && row.Action != restore.Keep {
			a.out.Printf("%-7s %s\n", step.Action, term.Line(a.tilde(path)))
		}
	}
	if outcome.Session != nil && t.written > 0 {
		t.sessions = 1
	}
	if c.Repair && !c.JSON {
		t.mended = c.reportRepairs(a, outcome)
	}
	a.warnMemoryLeftOut(outcome)
	if outcome.Loss != "" {
		warnLoss(outcome)
	}
	if len(c.IDs) > 0 && !c.JSON && !transcriptFailed(outcome) {
		c.conclude(a, outcome, t)
	}
	return t
}

// warnSetAside says where a replaced file is kept, since the archive does not have it.
func (c *restoreCmd) warnSetAside(a *app, row restoredJSON) {
	kept := "is kept"
	if c.DryRun {
		kept = "would be kept"
	}
	warnf("%s may not be archived, so what it held %s in %s", a.tilde(row.Path), kept, a.tilde(row.SetAside))
}

// warnMemoryLeftOut names the memory that did not follow its project.
func (a *app) warnMemoryLeftOut(outcome *restore.Outcome) {
	for _, step := range outcome.Steps {
		if step.LeftOut != "" {
			warnf("%s stays as it is; `scrollback show %s` prints the old project's, which differs",
				a.tilde(filepath.Join(outcome.ConfigDir, step.Path)), quote(step.LeftOut))
		}
	}
}

// warnRestoreFailed prints an error of the outcome, with what to try.
func (a *app) warnRestoreFailed(outcome *restore.Outcome, err error) {
	s := outcome.Session
	switch {
	case errors.Is(err, restore.ErrDiverged):
		id := "ID"
		if s != nil {
			id = s.ShortID
		}
		warnf("%v\n`scrollback restore --force %s` archives it and then replaces it; "+
			"for a transcript, --repair joins the two.", err, id)
	case s == nil:
		warnf("%s", a.explain(err))
	case errors.Is(err, objects.ErrDamaged):
		warnf("session %s: %v\n`scrollback verify --repair` may get it back; "+
			"if not, `scrollback restore --repair %[1]s` writes the rest.", s.ShortID, err)
	default:
		warnf("session %s: %s", s.ShortID, a.explain(err))
	}
}

// warnLoss says that the client will not see all of a session's history.
func warnLoss(outcome *restore.Outcome) {
	warnf("warning: session %s: %s; `scrollback restore --repair %[1]s` writes one that resumes whole",
		outcome.Session.ShortID, outcome.Loss)
}

// conclude sums up a session that was asked for by name, and says how to resume it.
func (c *restoreCmd) conclude(a *app, outcome *restore.Outcome, t tally) {
	s := outcome.Session
	name := nameOf(s)
	if t.written+t.removed+t.failures == 0 {
		a.out.Printf("%s is already on disk\n", name)
	} else {
		a.out.Printf("%s %s: %s\n", c.verb(), name, t)
	}
	if c.DryRun {
		return
	}
	if s.Transcript == nil {
		warnf("session %s has no transcript in the archive, so it cannot be resumed", s.ShortID)
		return
	}
	_ = a.out.Flush() // so that the warnings follow the summary; finish reports a failure
	if outcome.Project != "" && !isDir(outcome.Project) {
		warnf("its directory %s does not exist; create it, or if the project has moved, restore with --project-dir DIR",
			outcome.Project)
		if home := a.otherHome(s); home != "" && c.ProjectDir == "" {
			warnf("this files another home's projects under yours:\n  %s", a.mapCommand(home))
		}
	}
	if outcome.Caveat != "" {
		warnf("%s", outcome.Caveat)
	}
	a.out.Printf("Resume it with:\n  %s\n", a.resumeCommand(outcome))
}
