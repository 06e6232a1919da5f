package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
	"scrollback/restore"
)

type restoreCmd struct {
	IDs        []string `arg:"" name:"id" optional:"" sep:"none" help:"Sessions: an id, the start of one, a name, or a subagent's id."`
	All        bool     `short:"a" help:"Restore everything, memory and plans included."`
	Gone       bool     `help:"Restore every session that the client no longer has."`
	At         string   `placeholder:"VERSION" help:"Restore this version, from \"scrollback versions\"."`
	ProjectDir string   `placeholder:"DIR" help:"File the sessions under this directory, to which their project has moved."`
	To         string   `placeholder:"CONFIG_DIR" help:"Write to this config directory instead of the client's."`
	DryRun     bool     `help:"List what would be done, and change nothing."`
	Force      bool     `help:"Replace a file that has diverged, after archiving it."`
	Repair     bool     `help:"Write a transcript that resumes whole: damage dropped, versions joined, links mended."`
	jsonFlag
}

func (restoreCmd) Help() string {
	return "A file that the disk already has, or has more of, is left alone. Restored files get a fresh time, so the client keeps them for another full period."
}

type restoredJSON struct {
	Session string         `json:"session"`
	Path    string         `json:"path"`
	Action  restore.Action `json:"action"`
	Bytes   int64          `json:"bytes"`
	Error   string         `json:"error,omitempty"`
}

func (c *restoreCmd) options(a *app) (options restore.Options, err error) {
	options = restore.Options{IDs: c.IDs, All: c.All, Gone: c.Gone, At: c.At, Sources: a.sources, DryRun: c.DryRun, Force: c.Force, Repair: c.Repair}
	switch every := c.All || c.Gone; {
	case every == (len(c.IDs) > 0):
		return options, errors.New("give the ids of sessions, or else --all or --gone; `scrollback log --gone` lists those that the client has lost")
	case every && c.ProjectDir != "":
		return options, errors.New("--project-dir would move every project's sessions into one; give their ids")
	case c.To != "":
		if options.To, err = a.absolute(c.To); err != nil {
			return options, err
		}
	}
	if c.ProjectDir != "" {
		spellings, err := a.spellings(c.ProjectDir)
		if err != nil {
			return options, err
		}
		options.ProjectDir = spellings[len(spellings)-1] // the client resolves symlinks too
	}
	return options, nil
}

func (c *restoreCmd) Run(a *app) error {
	options, err := c.options(a)
	if err != nil {
		return err
	}
	if c.ProjectDir != "" && !c.DryRun { // a side file that was never archived would stay behind
		a.snapshotFirst()
	} else if !c.DryRun {
		a.catchUp()
	}
	progress := term.NewProgress("restoring", true)
	options.Progress = progress.Update
	outcomes, err := restore.Run(a.dir, options)
	if progress.Clear(); err != nil {
		return err
	}
	var all tally
	succeeded := false
	for _, outcome := range outcomes {
		own := c.report(a, outcome)
		all.add(own)
		succeeded = succeeded || outcome.Err == nil && !transcriptFailed(outcome)
	}
	if len(c.IDs) == 0 && !c.JSON {
		a.out.Printf("%s %s: %s\n", c.verb(), count(all.sessions, "session"), all)
	}
	switch {
	case all.failures == 0:
		return nil
	case succeeded || len(c.IDs) == 0:
		return exitStatus(exitPartial)
	}
	return exitStatus(exitFailed)
}

func (c *restoreCmd) verb() string {
	if c.DryRun {
		return "would restore"
	}
	return "restored"
}

func transcriptFailed(outcome *restore.Outcome) bool {
	client := clients.Named(outcome.Client)
	return slices.ContainsFunc(outcome.Steps, func(step *restore.Step) bool {
		at, _ := client.Locate(step.Path)
		return step.Err != nil && at.Role == transcript.Main
	})
}

// A tally counts what restores did.
type tally struct {
	sessions, written, kept, archived, removed, failures int
	bytes                                                int64
}

func (t *tally) add(other tally) {
	*t = tally{
		t.sessions + other.sessions, t.written + other.written, t.kept + other.kept, t.archived + other.archived,
		t.removed + other.removed, t.failures + other.failures, t.bytes + other.bytes,
	}
}

func (t tally) String() string {
	text := fmt.Sprintf("%s, %s", count(t.written, "file"), size(t.bytes))
	for _, extra := range []struct {
		n    int
		what string
	}{{t.kept, "already on disk"}, {t.archived, "replaced, and still in the archive"}, {t.removed, "moved out of the old project"}, {t.failures, "failed"}} {
		if extra.n > 0 {
			text += fmt.Sprintf("; %d %s", extra.n, extra.what)
		}
	}
	return text
}

// report says what happened to one session, and counts it.
func (c *restoreCmd) report(a *app, outcome *restore.Outcome) (t tally) {
	s, id, short := outcome.Session, "", "ID"
	if s != nil {
		id, short = s.ID, s.ShortID
	}
	failed := func(err error) {
		t.failures++
		switch {
		case errors.Is(err, restore.ErrDiverged):
			warnf("%v\n`scrollback restore --force %s` archives it and then replaces it; for a transcript, --repair joins the two.", err, short)
		case s != nil && errors.Is(err, objects.ErrDamaged):
			warnf("session %s: %v\n`scrollback verify --repair` may heal it; if not, `scrollback restore --repair %[1]s` writes the rest.", short, err)
		case s != nil:
			warnf("session %s: %s", short, a.explain(err))
		default:
			warnf("%s", a.explain(err))
		}
	}
	if outcome.Err != nil {
		if failed(outcome.Err); c.JSON {
			a.out.JSON(restoredJSON{Session: id, Action: restore.Keep, Error: outcome.Err.Error()})
		}
		return t
	}
	for _, step := range outcome.Steps {
		row := restoredJSON{id, filepath.Join(outcome.ConfigDir, step.Path), step.Action, step.Size, ""}
		switch {
		case step.Err != nil:
			failed(step.Err)
			row.Action, row.Error = restore.Keep, step.Err.Error()
		case step.Action == restore.Keep:
			t.kept++
		case step.Action == restore.Remove:
			t.removed++
		default:
			if t.written, t.bytes = t.written+1, t.bytes+step.Size; step.Action == restore.Replace {
				t.archived++
			}
		}
		if step.Lost > 0 && step.Err == nil {
			failed(fmt.Errorf("%s lacks %s that the archive has lost", row.Path, size(int64(step.Lost))))
		}
		if c.JSON {
			a.out.JSON(row)
		} else if c.DryRun && row.Action != restore.Keep {
			a.out.Printf("%-7s %s\n", step.Action, term.Line(a.tilde(row.Path)))
		}
	}
	if s != nil && t.written > 0 {
		t.sessions = 1
	}
	if outcome.Loss != "" {
		warnLoss(outcome)
	}
	if len(c.IDs) > 0 && !c.JSON && !transcriptFailed(outcome) {
		c.conclude(a, outcome, t)
	}
	return t
}

func warnLoss(outcome *restore.Outcome) {
	warnf("warning: session %s: %s; `scrollback restore --repair %[1]s` writes one that resumes whole", outcome.Session.ShortID, outcome.Loss)
}

func (c *restoreCmd) conclude(a *app, outcome *restore.Outcome, t tally) {
	s := outcome.Session
	name := term.Line(fmt.Sprintf("%s (%s)", s.ShortID, term.Cut(title(s), 40)))
	if t.written+t.removed+t.failures == 0 {
		a.out.Printf("%s is already on disk\n", name)
	} else {
		a.out.Printf("%s %s: %s\n", c.verb(), name, t)
	}
	switch {
	case c.DryRun:
	case s.Transcript == nil:
		warnf("session %s has no transcript in the archive, so it cannot be resumed", s.ShortID)
	default:
		_ = a.out.Flush() // so that the warnings follow the summary; finish reports a failure
		if _, err := os.Stat(outcome.Project); outcome.Project != "" && err != nil {
			warnf("its directory %s does not exist; create it, or if the project has moved, restore with --project-dir DIR", outcome.Project)
		}
		if outcome.Caveat != "" {
			warnf("%s", outcome.Caveat)
		}
		a.out.Printf("Resume it with:\n  %s\n", a.resumption(outcome))
	}
}
