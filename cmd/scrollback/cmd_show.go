package main

import (
	"cmp"
	"errors"
	"fmt"

	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/plain"
	"scrollback/internal/conversation"
)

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

// reader opens the archive, to be read at the version that --at names.
func (f atFlags) reader(a *app) (conversation.Reader, error) {
	opened, err := a.open()
	if err != nil {
		return conversation.Reader{}, err
	}
	at, err := opened.At(f.At)
	return conversation.Reader{Archive: opened, At: at}, err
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
	reader.KeepTerminalCodes = c.JSON
	shown, err := reader.Find(c.ID)
	if err != nil {
		return err
	}
	if c.Part > uint(len(shown.Parts)) {
		return fmt.Errorf("--part: %s has %s", shown.Handle(), count(len(shown.Parts), "part"))
	}
	if c.Part > 0 {
		shown.Parts = shown.Parts[c.Part-1 : c.Part]
	}
	if len(shown.Parts) == 0 && len(shown.Session.Agents) == 0 && len(shown.Session.Chores) > 0 {
		const format = "session %s has no transcript, only what the client ran for itself, such as `scrollback show %s`"
		return fmt.Errorf(format, shown.Handle(), conversation.Handle(shown.Session, shown.Session.Chores[0]))
	}
	if len(shown.Parts) == 0 && (c.Raw || len(shown.Session.Agents) == 0) {
		return fmt.Errorf("session %s has side files but no transcript", shown.Handle())
	}
	err = c.print(a, shown, span)
	if errors.Is(err, plain.ErrNoLines) {
		err = fmt.Errorf("%w; --outline lists those that there are, and --raw prints any line", err)
	}
	for _, caveat := range narrate.Caveats(shown) {
		a.notef("%s", caveat)
	}
	return err
}

// print writes the view that the flags choose.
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

// listAgents writes --agents. It goes on past a subagent that cannot be read.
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

// showRaw writes --raw: the exact bytes of the last part, or of its lines in span.
func showRaw(a *app, shown *conversation.Conversation, span conversation.Span) error {
	last := shown.Parts[len(shown.Parts)-1]
	if len(shown.Parts) > 1 {
		a.notef("this is the last of the session's %d files; --part picks another", len(shown.Parts))
	}
	found, err := shown.CopyLines(a.out, last, span)
	if err == nil && !found && span != (conversation.Span{}) {
		return fmt.Errorf("--lines: %s ends before line %d", shown.Handle(), max(1, span.From))
	}
	return err
}
