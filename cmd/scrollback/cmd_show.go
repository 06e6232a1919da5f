package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/plain"
	"scrollback/internal/conversation"
)

type readVerbs struct {
	Show   showCmd   `cmd:"" help:"Print a session or subagent."`
	Brief  briefCmd  `cmd:"" help:"Write a handover to paste into a new session of any client."`
	Export exportCmd `cmd:"" help:"Write sessions as web pages, Markdown or their exact files."`
}

type showCmd struct {
	ID      string `arg:"" help:"A session or subagent: its id, the start of that, or a session's name. Or a side file, as grep names it."`
	Full    bool   `help:"Unfold tool calls, their whole results, thinking and the client's notes."`
	Agents  bool   `xor:"view,agents" help:"List the session's subagents, each with its task and the start of its answer."`
	Outline bool   `xor:"view" help:"Print a row for each record: its line, kind, size and first words."`
	Final   bool   `xor:"view,final" help:"Print only the task and the last answer."`
	Raw     bool   `xor:"view,raw" help:"Print the transcript's exact bytes."`
	Lines   string `xor:"agents,final" placeholder:"A-B" help:"Only these lines, as grep and --outline number them: 12, 12-40 or 12-."`
	Part    uint   `placeholder:"N" help:"Only this file of a session that the client wrote in several."`
	atFlags
	JSON bool `xor:"raw" help:"Print one JSON object a line."`
}

type atFlags struct {
	At string `placeholder:"VERSION" help:"Use this version, from \"scrollback versions\"."`
}

// reader opens the archive at the version.
func (f atFlags) reader(a *app) (r conversation.Reader, err error) {
	if r.Archive, err = a.open(); err == nil {
		r.At, err = r.Archive.At(f.At)
	}
	return r, err
}

func (c *showCmd) Run(a *app) (err error) {
	var span conversation.Span
	if c.Lines != "" {
		if span, err = conversation.ParseSpan(c.Lines); err != nil {
			return fmt.Errorf("--lines: %w", err)
		}
	}
	reader, err := c.reader(a)
	if err != nil {
		return err
	}
	shown, err := reader.Find(c.ID)
	if err != nil {
		return err
	}
	if c.Part > uint(len(shown.Parts)) {
		return fmt.Errorf("--part: %s has %s", shown.Handle(), count(len(shown.Parts), "part"))
	} else if c.Part > 0 {
		shown.Parts = shown.Parts[c.Part-1 : c.Part]
	}
	if len(shown.Parts) == 0 && (c.Raw || len(shown.Session.Agents) == 0) {
		return fmt.Errorf("session %s has side files but no transcript", shown.Handle())
	}
	if err = c.print(a, shown, span); errors.Is(err, plain.ErrNoLines) {
		err = fmt.Errorf("%w; --outline lists those that there are, and --raw prints any line", err)
	}
	for _, caveat := range narrate.Caveats(shown) {
		a.notef("%s", caveat)
	}
	return err
}

func (c *showCmd) print(a *app, shown *conversation.Conversation, span conversation.Span) error {
	if c.Raw {
		return showRaw(a, shown, span)
	}
	a.out.Page()
	printer := plain.Printer{To: a.out, Paint: a.out.Paint, Columns: a.out.Columns, Full: c.Full}
	switch {
	case c.Agents:
		return c.listAgents(a, shown, &printer)
	case c.JSON:
		return c.printJSON(a, shown, span)
	case c.Final:
		return printer.Final(shown)
	case c.Outline:
		return printer.Outline(shown, span)
	case c.Lines != "":
		return printer.Lines(shown, span)
	}
	if len(shown.Parts) == 0 {
		a.notef("`scrollback show --agents %s` lists its subagents", shown.Handle())
	}
	return printer.Conversation(shown)
}

func (c *showCmd) listAgents(a *app, shown *conversation.Conversation, printer *plain.Printer) error {
	agents, err := shown.Agents()
	if len(agents) == 0 && err == nil {
		a.notef("%s has no subagents", shown.Handle())
	}
	for _, agent := range agents {
		if c.JSON {
			err = cmp.Or(printDigestJSON(a, agent), err)
		} else {
			err = cmp.Or(printer.Agent(agent), err)
		}
		if a.out.Err() != nil {
			break
		}
	}
	return err
}

func showRaw(a *app, shown *conversation.Conversation, span conversation.Span) error {
	last := shown.Parts[len(shown.Parts)-1]
	if len(shown.Parts) > 1 {
		a.notef("this is the last of the session's %d files; --part picks another", len(shown.Parts))
	}
	if span == (conversation.Span{}) {
		return shown.Archive.Copy(a.out, last.Version)
	}
	lines := &lineWriter{to: a.out, span: span, line: 1}
	if err := shown.Archive.Copy(lines, last.Version); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !lines.wrote {
		return fmt.Errorf("--lines: %s ends before line %d", shown.Handle(), max(1, span.From))
	}
	return nil
}

// A lineWriter passes on the lines in a span, and fails with io.EOF after them.
type lineWriter struct {
	to    io.Writer
	span  conversation.Span
	line  int
	wrote bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if w.span.Has(w.line) {
			w.wrote = true
			if _, err := w.to.Write(line); err != nil {
				return 0, err
			}
		} else if w.line > w.span.From {
			return 0, io.EOF
		}
		if line[len(line)-1] == '\n' {
			w.line++
		}
	}
	return len(p), nil
}
