package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"scrollback/restore"
)

type resumeCmd struct {
	ID          string   `arg:"" optional:"" help:"A session: its id, the start of that, its name, or a subagent's id. The default is this project's newest."`
	ClientArgs  []string `arg:"" optional:"" sep:"none" help:"The client's own arguments, after --."`
	Interrupted bool     `help:"Resume a session that was open at the latest crash. With --print, all of them."`
	ProjectDir  string   `placeholder:"DIR" help:"Resume in this directory, to which the project has moved."`
	Print       bool     `help:"Restore, and print the command instead of running it."`
}

func (resumeCmd) Help() string {
	return "It takes a snapshot, restores what the client has lost of the session, " +
		"and starts the client in the session's directory. If it fails, it has changed none of the client's files."
}

func (c resumeCmd) Run(a *app) error {
	if strings.HasPrefix(c.ID, "-") { // it came after --, and no id came before
		c.ClientArgs = append([]string{c.ID}, c.ClientArgs...)
		c.ID = ""
	}
	if c.Interrupted && (c.ID != "" || c.ProjectDir != "") {
		return errors.New("--interrupted chooses the sessions, so give neither an id nor --project-dir")
	}
	if err := a.checkProjectDir(c.ProjectDir); err != nil {
		return err
	}
	a.snapshotFirst()
	a.pullBriefly()
	if c.Interrupted {
		return c.resumeInterrupted(a)
	}
	if c.ID == "" {
		newest, err := a.newestHere()
		if err != nil {
			return err
		}
		warnf("the newest session here is %s", nameOf(newest))
		c.ID = newest.ID
	}
	return c.resume(a)
}

// checkProjectDir fails unless the value of --project-dir is empty or names a directory.
func (a *app) checkProjectDir(typed string) error {
	dir, err := a.absolute(typed)
	if typed == "" {
		return nil
	} else if err == nil && !isDir(dir) {
		return fmt.Errorf("--project-dir: %s is not a directory", dir)
	}
	return err
}

// resume restores the session that ID names, and starts its client or prints the command that does.
func (c resumeCmd) resume(a *app) error {
	options, err := (&restoreCmd{IDs: []string{c.ID}, ProjectDir: c.ProjectDir}).options(a)
	if err != nil {
		return err
	}
	options.Recover = true
	// Any outcomes after the first are of sessions that it depends on.
	options.Check = func(planned []*restore.Outcome) error { return c.check(a, planned[0]) }
	outcomes, err := restore.Run(a.dir, options)
	if gone, ok := errors.AsType[*goneError](err); ok && a.acceptsMain(gone) {
		c.ProjectDir = gone.main
		return c.resume(a)
	}
	if err != nil {
		return err
	}
	outcome := outcomes[0]
	warned, err := c.report(outcome)
	if err != nil {
		return err
	}
	a.warnMemoryLeftOut(outcome)
	command := a.resumeCommand(outcome)
	command.args = append(command.args, c.ClientArgs...)
	if c.Print {
		a.out.Printf("%s\n", command)
		return nil
	}
	if warned && a.canAsk() { // the client is about to clear the screen
		if _, answered := ask("Press Enter to resume it as it is, or Ctrl-C to stop."); !answered {
			return exitStatus(exitFailed)
		}
	}
	return command.exec(a.inheritedUmask)
}

// check fails if the session could not be resumed after the restore that is planned.
func (c resumeCmd) check(a *app, planned *restore.Outcome) error {
	if err := checkResumable(planned); err != nil {
		return err
	}
	s := planned.Session
	if err := a.checkDir(s, planned.Project, "scrollback resume "+quote(s.ShortID)); err != nil || c.Print {
		return err
	}
	if _, err := a.resumeCommand(planned).program(); err != nil {
		return fmt.Errorf("%w; --print restores the session and prints the command, and `scrollback handoff %s` "+
			"goes on in another client", err, quote(s.ShortID))
	}
	return nil
}

// checkResumable fails if a restore leaves the session in no state to be resumed. A transcript that has diverged
// from the archive's is resumed as it is.
func checkResumable(outcome *restore.Outcome) error {
	s := outcome.Session
	diverged := errors.Is(outcome.Err, restore.ErrDiverged)
	switch {
	case outcome.Err != nil && !diverged:
		return fmt.Errorf("session %s: %w", s.ShortID, outcome.Err)
	case s.Transcript == nil:
		return fmt.Errorf("session %s has no transcript in the archive, so it cannot be resumed; "+
			"`scrollback brief %[1]s` sums up what there is", s.ShortID)
	case strings.HasPrefix(s.ID, "-"):
		return fmt.Errorf("the client would take the id %q for an option", s.ID)
	}
	return nil
}

// report says what the restore did, and whether that included a warning. It fails if the session cannot be resumed.
func (c resumeCmd) report(outcome *restore.Outcome) (warned bool, err error) {
	if err := checkResumable(outcome); err != nil {
		return false, err
	}
	s := outcome.Session
	restored := false
	for _, step := range outcome.Steps {
		if step.Err != nil && !errors.Is(step.Err, restore.ErrDiverged) {
			warnf("%v", step.Err)
			warned = true
		}
		restored = restored || step.Action != restore.Keep && step.Err == nil
	}
	switch {
	case errors.Is(outcome.Err, restore.ErrDiverged):
		outcome.Loss = cmp.Or(outcome.Loss, "the transcript on disk is not the archive's fullest version")
	case transcriptFailed(outcome):
		return false, fmt.Errorf("session %s could not be restored; `scrollback verify` says what is damaged", s.ShortID)
	case restored:
		warnf("restored %s from the archive", s.ShortID)
	}
	if outcome.Caveat != "" {
		warnf("%s", outcome.Caveat)
	}
	if outcome.Loss != "" {
		warnLoss(outcome)
	}
	return warned || outcome.Loss != "", nil
}
