package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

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
	return "It takes a snapshot, restores what the client has lost of the session, and starts the client in the session's directory."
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
	warned, err := c.judge(outcome)
	if err != nil {
		return err
	}
	r := a.resumption(outcome)
	r.command = append(r.command, c.ClientArgs...)
	if c.Print {
		a.out.Printf("%s\n", r)
		return nil
	}
	if warned && a.out.Terminal && term.IsTerminal(os.Stdin) { // the client is about to clear the screen
		fmt.Fprint(os.Stderr, "Press Enter to resume it as it is, or Ctrl-C to stop. ")
		if _, err := bufio.NewReader(os.Stdin).ReadString('\n'); err != nil {
			return exitStatus(exitFailed)
		}
	}
	return a.become(r)
}

// judge says what the restore did, and fails if the session cannot be resumed.
func (c resumeCmd) judge(outcome *restore.Outcome) (warned bool, err error) {
	s := outcome.Session
	diverged := errors.Is(outcome.Err, restore.ErrDiverged)
	switch {
	case diverged && outcome.Loss == "":
		outcome.Loss = "the transcript on disk is not the archive's fullest version"
	case outcome.Err != nil && !diverged:
		return false, fmt.Errorf("session %s: %w", s.ShortID, outcome.Err)
	case s.Transcript == nil:
		return false, fmt.Errorf("session %s has no transcript in the archive, so it cannot be resumed; `scrollback brief %[1]s` sums up what there is", s.ShortID)
	case strings.HasPrefix(s.ID, "-"):
		return false, fmt.Errorf("the client would take the id %q for an option", s.ID)
	}
	for _, step := range outcome.Steps {
		if step.Err != nil && !errors.Is(step.Err, restore.ErrDiverged) {
			warnf("%v", step.Err)
			warned = true
		}
	}
	if !diverged && transcriptFailed(outcome) {
		return false, fmt.Errorf("session %s could not be restored; `scrollback verify` says what is damaged", s.ShortID)
	}
	if !diverged && slices.ContainsFunc(outcome.Steps, func(step *restore.Step) bool { return step.Action != restore.Keep && step.Err == nil }) {
		warnf("restored %s from the archive", s.ShortID)
	}
	if outcome.Caveat != "" {
		warnf("%s", outcome.Caveat)
	}
	if outcome.Loss != "" {
		warnLoss(outcome)
	}
	if outcome.Project != "" && !isDir(outcome.Project) {
		return false, fmt.Errorf("the directory of session %s is gone: %s\nResume it elsewhere with `scrollback resume %[1]s --project-dir DIR`", s.ShortID, outcome.Project)
	}
	return warned || outcome.Loss != "", nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// become replaces this process with the client.
func (a *app) become(r resumption) error {
	program, err := exec.LookPath(r.command[0])
	if err != nil {
		return fmt.Errorf("%s is not on PATH. The session is on disk; resume it with:\n  %s", r.command[0], r)
	}
	if r.dir != "" {
		if err := errors.Join(os.Chdir(r.dir), os.Setenv("PWD", r.dir)); err != nil {
			return err
		}
	}
	for _, pair := range r.env {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	syscall.Umask(a.inheritedUmask)
	return syscall.Exec(program, r.command, os.Environ())
}
