package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"scrollback/archive/clients"
	"scrollback/internal/osutil"
	"scrollback/restore"
)

// A resumeCommand is how to start the client on a session.
type resumeCommand struct {
	dir  string
	env  []string // NAME=value, only if the client would not look in the right place by itself
	args []string // the program's name comes first
}

// resumeCommand returns the command for a session that has been restored.
func (a *app) resumeCommand(outcome *restore.Outcome) resumeCommand {
	client := clients.Named(outcome.Client)
	args, env := client.Resume(outcome.Session.ID, outcome.ConfigDir)
	usualDir, err := a.absolute(client.Dir(cmp.Or(a.home, os.DevNull)))
	if err == nil && usualDir == outcome.ConfigDir {
		env = nil
	}
	return resumeCommand{dir: outcome.Project, env: env, args: args}
}

// String returns a line to paste into a shell.
func (c resumeCommand) String() string {
	var words []string
	if strings.HasPrefix(c.dir, "-") {
		words = append(words, "cd", "--", quote(c.dir), "&&")
	} else if c.dir != "" {
		words = append(words, "cd", quote(c.dir), "&&")
	}
	for _, pair := range c.env {
		name, value, _ := strings.Cut(pair, "=")
		words = append(words, name+"="+quote(value))
	}
	for _, arg := range c.args {
		words = append(words, quote(arg))
	}
	return strings.Join(words, " ")
}

// exec replaces this process with the client, which gets umask. It returns only if it fails.
func (c resumeCommand) exec(umask int) error {
	program, err := exec.LookPath(c.args[0])
	if err != nil {
		return fmt.Errorf("%s is not on PATH. The session is on disk; resume it with:\n  %s", c.args[0], c)
	}
	if c.dir != "" {
		if err := errors.Join(os.Chdir(c.dir), os.Setenv("PWD", c.dir)); err != nil {
			return err
		}
	}
	for _, pair := range c.env {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return osutil.Exec(program, c.args, umask)
}
