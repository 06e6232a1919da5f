package main

import (
	"reflect"
	"strings"

	"github.com/alecthomas/kong"
)

const description = `Keeps every Claude Code, Codex CLI and Gemini CLI transcript, finds anything in them, and puts a session back so that it resumes.

Start with "scrollback install". On a terminal, "scrollback" alone opens a picker.`

type commonFlags struct {
	Globals globals `embed:"" group:"Flags of every verb:"`
}

type commandLine struct {
	commonFlags

	Find    findVerbs    `embed:"" group:"Find a session:"`
	Read    readVerbs    `embed:"" group:"Read it:"`
	Recover recoverVerbs `embed:"" group:"Get it back:"`
	Protect protectVerbs `embed:"" group:"Keep everything:"`
	Keep    keepVerbs    `embed:"" group:"Keep everything:"`
	Remote  remoteVerbs  `embed:"" group:"Back up, and share between machines:"`
	Remove  removeVerbs  `embed:"" group:"Remove:"`
	Tools   toolVerbs    `embed:"" group:"Use it from other programs:"`
	Shell   shellVerbs   `embed:"" group:"Use it from other programs:"`
}

type findVerbs struct {
	Log      logCmd      `cmd:"" help:"List a project's sessions, newest first."`
	Grep     grepCmd     `cmd:"" help:"Search the text of every session, subagent and version."`
	Blame    blameCmd    `cmd:"" help:"List the sessions that read, wrote or edited a file."`
	Versions versionsCmd `cmd:"" help:"List the archived versions of a session."`
}

type recoverVerbs struct {
	Resume  resumeCmd  `cmd:"" help:"Restore a session if need be, and continue it in its client."`
	Restore restoreCmd `cmd:"" help:"Put sessions back where the client looks for them."`
}

type keepVerbs struct {
	Verify verifyCmd `cmd:"" help:"Read and hash the whole archive."`
}

// parser returns a parser for args that fills in c.Globals. If args start with
// a verb it knows only that one, since building the rest is a sixth of a quick run.
func (c *commandLine) parser(args []string) *kong.Kong {
	options := []kong.Option{
		kong.Name("scrollback"), kong.Description(description), kong.Vars{"version": version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, NoExpandSubcommands: true, WrapUpperBound: 100}),
	}
	for group := range reflect.TypeFor[commandLine]().Fields() {
		for verb := range group.Type.Fields() {
			if _, isVerb := verb.Tag.Lookup("cmd"); isVerb && len(args) > 0 && args[0] == strings.ToLower(verb.Name) {
				only := kong.DynamicCommand(args[0], verb.Tag.Get("help"), "", reflect.New(verb.Type).Interface())
				return kong.Must(&c.commonFlags, append(options, only)...)
			}
		}
	}
	return kong.Must(c, options...)
}

func verbOf(parsed *kong.Context) string {
	var words []string
	if parsed != nil {
		for _, step := range parsed.Path {
			if step.Command != nil {
				words = append(words, step.Command.Name)
			}
		}
	}
	return strings.Join(words, " ")
}
