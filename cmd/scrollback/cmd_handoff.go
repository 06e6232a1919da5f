package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/brief"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/conversation"
	"scrollback/internal/source"
)

type handoffCmd struct {
	ID         string   `arg:"" help:"A session or subagent: its id, the start of that, or a session's name."`
	ClientArgs []string `arg:"" optional:"" sep:"none" help:"The client's own arguments, after --."`
	To         string   `placeholder:"CLIENT" help:"The client to start, such as codex. On a terminal it asks if you give none."`
	Note       verbatim `placeholder:"TEXT" help:"Add your own words after the brief."`
	ProjectDir string   `placeholder:"DIR" help:"Start in this directory, to which the project has moved."`
	MaxChars   int      `default:"${brief_chars}" placeholder:"N" help:"Give the brief at most N characters. The default is ${default}."`
	Print      bool     `help:"Print the command instead of running it."`
	maskFlag
}

func (handoffCmd) Help() string {
	return `It starts a new session in the old one's directory, with what "scrollback brief" writes as its first prompt. ` +
		"The old session stays as it is."
}

// The limits on a handoff, in bytes. Linux takes no argument of over 128 KiB, and the whole
// command is one when a shell is given it with -c.
const (
	maxCommand = 120 << 10
	maxNote    = 64 << 10
)

func (c handoffCmd) Run(a *app) error {
	if size := len(c.note()); size > maxNote {
		return fmt.Errorf("--note has %d bytes, and a command has room for %d; put the text in a file, and name that", size, maxNote)
	}
	if err := a.checkProjectDir(c.ProjectDir); err != nil {
		return err
	}
	client, err := c.client(a)
	if err != nil {
		return err
	}
	a.snapshotFirst() // a turn that ran out of quota may have fired no hook
	a.pullBriefly()
	opened, err := archive.Open(a.dir)
	if err != nil {
		return err
	}
	a.opened = opened
	reader := conversation.Reader{Archive: opened, Filter: c.filter()}
	found, err := reader.Find(c.ID)
	if err != nil {
		return err
	}
	command, err := c.command(a, client, found)
	if err != nil {
		return err
	}
	if c.Print {
		a.out.Printf("%s\n", command)
		return nil
	}
	_ = opened.Close() // it was only read, and the client's hooks will write to it
	if err := opened.Err(); err != nil {
		return err
	}
	return command.exec(a.inheritedUmask)
}

func (c handoffCmd) note() string { return strings.TrimSpace(term.Safe(strings.Join(c.Note, "\n"))) }

// client returns the client that --to names, or else the one that a person chooses among those on PATH.
func (c handoffCmd) client(a *app) (clients.Client, error) {
	name := strings.TrimSpace(c.To)
	if name == "" && a.canAsk() {
		if installed := installedStarters(); len(installed) > 0 {
			name, _ = ask(fmt.Sprintf("Go on in which client (%s)?", strings.Join(installed, ", ")))
		}
	}
	if name == "" {
		return nil, errors.New("name the client to go on in, such as --to codex")
	}
	client, err := clientNamed("--to", name)
	if _, starts := client.(source.Starter); err == nil && !starts {
		return nil, fmt.Errorf("%s cannot be started with a prompt; paste in what `scrollback brief %s` prints",
			client.Title(), quote(c.ID))
	}
	return client, err
}

// installedStarters names the clients on PATH that can be started with a prompt.
func installedStarters() []string {
	var names []string
	for _, client := range clients.All() {
		starter, ok := client.(source.Starter)
		if !ok {
			continue
		}
		if _, err := (clientCommand{args: starter.Start("")}).program(); err == nil {
			names = append(names, client.Name())
		}
	}
	return names
}

// dir returns the directory in which to go on with a session, or "" if it names none.
func (c handoffCmd) dir(a *app, client clients.Client, s *archive.Session) (string, error) {
	if c.ProjectDir != "" {
		return a.absolute(c.ProjectDir)
	}
	dir := a.projectOf(s)
	err := a.checkDir(s, dir, fmt.Sprintf("scrollback handoff %s --to %s", quote(c.ID), client.Name()))
	if gone, ok := errors.AsType[*goneError](err); ok && a.acceptsMain(gone) {
		return gone.main, nil
	}
	return dir, err
}

// command returns the command that starts the client, with as long a brief as fits.
func (c handoffCmd) command(a *app, client clients.Client, found *conversation.Conversation) (clientCommand, error) {
	if found.Session == nil {
		return clientCommand{}, fmt.Errorf("%s is a side file: give a session or subagent", found.Handle())
	}
	dir, err := c.dir(a, client, found.Session)
	if err != nil {
		return clientCommand{}, err
	}
	var closing string
	if dir != found.Session.Project {
		closing = "\nThe project is now in " + term.Line(dir) + ".\n"
	}
	closing += "\n" + cmp.Or(c.note(), "Go on from where that session stopped.")

	own := slices.IndexFunc(a.sources, func(s archive.Source) bool { return s.Client == client.Name() })
	command := clientCommand{dir: dir, env: a.clientEnv(client, a.sources[own].Dir)}
	for room := c.MaxChars; ; {
		text, err := brief.Write(found, room)
		if err != nil {
			return command, err
		}
		command.args = append(client.(source.Starter).Start(text+closing), c.ClientArgs...)
		if len(command.String()) <= maxCommand {
			if room < c.MaxChars {
				warnf("the brief was shortened to %d characters, to fit in a command", room)
			}
			return command, nil
		}
		if room = min(room, utf8.RuneCountInString(text)) * 3 / 4; room < brief.Shortest {
			return command, errors.New("the note and the arguments leave no room in a command for the brief")
		}
	}
}
