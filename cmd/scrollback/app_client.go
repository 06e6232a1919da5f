package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/osutil"
	"scrollback/internal/source"
	"scrollback/restore"
)

// A clientCommand is how to start a client.
type clientCommand struct {
	dir  string
	env  []string // NAME=value, only if the client would not look in the right place by itself
	args []string // the program's name comes first
}

// resumeCommand returns the command for a session that has been restored.
func (a *app) resumeCommand(outcome *restore.Outcome) clientCommand {
	client := clients.Named(outcome.Client)
	args, _ := client.Resume(outcome.Session.ID, outcome.ConfigDir)
	// With --project-dir the person may be giving the client such arguments already.
	isMapped := outcome.Project != outcome.Session.Project && outcome.Project == a.projectOf(outcome.Session)
	if chooser, ok := client.(source.DirChooser); ok && isMapped {
		args = append(args, chooser.DirArguments(outcome.Project)...)
	}
	return clientCommand{dir: outcome.Project, env: a.clientEnv(client, outcome.ConfigDir), args: args}
}

// clientEnv returns the variables that make a client use configDir, or none if it would anyway.
func (a *app) clientEnv(client clients.Client, configDir string) []string {
	usualDir, err := a.absolute(client.Dir(cmp.Or(a.home, os.DevNull)))
	if err == nil && usualDir == configDir {
		return nil
	}
	_, env := client.Resume("", configDir)
	return env
}

// String returns a line to paste into a shell.
func (c clientCommand) String() string {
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
		words = append(words, quoteArgument(arg))
	}
	return strings.Join(words, " ")
}

// quoteArgument is quote for an argument that may be many lines of text. Those stay readable, between
// single quotes. Fish reads a backslash there differently from other shells, so it goes outside them.
func quoteArgument(text string) string {
	if !strings.Contains(text, "\n") || term.Safe(text) != text {
		return quote(text)
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(text) + "'"
}

// program returns the path of the client's program.
func (c clientCommand) program() (string, error) {
	program, err := exec.LookPath(c.args[0])
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH", c.args[0])
	}
	return program, nil
}

// exec replaces this process with the client, which gets umask. It returns only if it fails.
func (c clientCommand) exec(umask int) error {
	program, err := c.program()
	if err != nil {
		return err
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
	return fmt.Errorf("start %s: %w", c.args[0], osutil.Exec(program, c.args, umask))
}
