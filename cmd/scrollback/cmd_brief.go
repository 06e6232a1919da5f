package main

import (
	"scrollback/cmd/scrollback/internal/brief"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/mask"
)

type briefCmd struct {
	ID       string `arg:"" help:"A session or subagent: its id, the start of that, or a session's name."`
	MaxChars int    `default:"${brief_chars}" placeholder:"N" help:"Write at most N characters. The default is ${default}."`
	atFlags
	maskFlag
	jsonFlag
}

func (briefCmd) Help() string {
	return "It holds what was typed and answered, the approved plan, the last compaction's summary, the files changed, " +
		"open tasks, subagents' conclusions and the last exchange, and says what it left out. No model writes it. " +
		`To go on in the session itself, use "scrollback resume"; "scrollback handoff" starts another client with it.`
}

type maskFlag struct {
	NoMask bool `help:"Leave tokens, private keys and passwords as they are."`
}

// filter returns the function that makes a transcript's text fit to pass on.
func (f maskFlag) filter() func(string) string {
	if f.NoMask {
		return term.Safe
	}
	return safeAndMasked
}

// safeAndMasked drops control characters and then hides secrets. The order matters, since a colour
// code may lie inside a token.
func safeAndMasked(text string) string { return mask.Text(term.Safe(text)) }

type briefJSON struct {
	Session string `json:"session"`
	Text    string `json:"text"`
}

func (c *briefCmd) Run(a *app) error {
	reader, err := c.reader(a)
	if err != nil {
		return err
	}
	reader.Filter = c.filter()
	found, err := reader.Find(c.ID)
	if err != nil {
		return err
	}
	text, err := brief.Write(found, c.MaxChars)
	switch {
	case err != nil:
		return err
	case c.JSON:
		a.out.JSON(briefJSON{Session: found.Session.ID, Text: text})
	default:
		a.out.Printf("%s", text)
	}
	return nil
}
