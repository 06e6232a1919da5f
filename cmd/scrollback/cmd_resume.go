package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"scrollback/cmd/scrollback/internal/term"
	"scrollback/restore"
)

type resumeCmd struct {
	ID         string   `arg:"" help:"A session: its id, the start of that, its name, or a subagent's id."`
	ClientArgs []string `arg:"" optional:"" sep:"none" help:"The client's own arguments, after --."`
	ProjectDir string   `placeholder:"DIR" help:"Resume in this directory, to which the project has moved."`
	Print      bool     `help:"Restore, and print the command instead of running it."`
}

func (resumeCmd) Help() string {
	return "It takes a snapshot, restores what the client has lost of the session, " +
		"and starts the client in the session's directory."
}

func (c resumeCmd) Run(a *app) error {
	options, err := (&restoreCmd{IDs: []string{c.ID}, ProjectDir: c.ProjectDir}).options(a)
	if err != nil {
		return err
	}
	if c.ProjectDir != "" && !isDir(options.ProjectDir) {
		return fmt.Errorf("--project-dir: %s is not a directory", options.ProjectDir)
	}
	options.Recover = true
	a.snapshotFirst()
	a.pullBriefly()
	outcomes, err := restore.Run(a.dir, options)
	if err != nil {
		return err
	}
	outcome := outcomes[0] // any others are sessions that it depends on
	warned, err := c.report(outcome)
	if err != nil {
		return err
	}
	command := a.resumeCommand(outcome)
	command.args = append(command.args, c.ClientArgs...)
	if c.Print {
		a.out.Printf("%s\n", command)
		return nil
	}
	if warned && a.out.Terminal && term.IsTerminal(os.Stdin) { // the client is about to clear the screen
		fmt.Fprint(os.Stderr, "Press Enter to resume it as it is, or Ctrl-C to stop. ")
		if _, err := bufio.NewReader(os.Stdin).ReadString('\n'); err != nil {
			return exitStatus(exitFailed)
		}
	}
	return command.exec(a.inheritedUmask)
}

// checkResumable fails if the restore has left the session in no state to be resumed. A transcript that has diverged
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
	if outcome.Project != "" && !isDir(outcome.Project) {
		return false, fmt.Errorf("the directory of session %s is gone: %s\n"+
			"Resume it elsewhere with `scrollback resume %[1]s --project-dir DIR`", s.ShortID, outcome.Project)
	}
	return warned || outcome.Loss != "", nil
}
