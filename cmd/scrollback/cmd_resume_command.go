package main

import (
	"cmp"
	"os"
	"strings"

	"scrollback/archive/clients"
	"scrollback/restore"
)

// A resumption is how to start the client on a session.
type resumption struct {
	dir     string
	env     []string // only if the client would not look in the right place by itself
	command []string
}

func (a *app) resumption(outcome *restore.Outcome) resumption {
	client := clients.Named(outcome.Client)
	r := resumption{dir: outcome.Project}
	r.command, r.env = client.Resume(outcome.Session.ID, outcome.ConfigDir)
	if usual, err := a.absolute(client.Dir(cmp.Or(a.home, os.DevNull))); err == nil && usual == outcome.ConfigDir {
		r.env = nil
	}
	return r
}

// String returns a line to paste into a shell.
func (r resumption) String() string {
	var line string
	if strings.HasPrefix(r.dir, "-") {
		line = "cd -- " + quote(r.dir) + " && "
	} else if r.dir != "" {
		line = "cd " + quote(r.dir) + " && "
	}
	for _, pair := range r.env {
		name, value, _ := strings.Cut(pair, "=")
		line += name + "=" + quote(value) + " "
	}
	for _, word := range r.command {
		line += quote(word) + " "
	}
	return strings.TrimSpace(line)
}
