// Command scrollback archives coding-agent transcripts, searches them and puts them back.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"scrollback/cmd/scrollback/internal/term"
)

// The exit statuses. Grep has its own, which are ripgrep's.
const (
	exitDone    = 0
	exitFailed  = 1
	exitPartial = 3 // done, except for files that were named

	exitNoMatch    = 1
	exitGrepFailed = 2
)

// An exitStatus ends a verb that has already said what there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

type commandLine struct {
	Globals globals `embed:"" group:"Flags of every verb:"`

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

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) (status int) {
	// Go ends a crash with status 2, which the client takes from a hook as an order to keep going.
	debug.SetTraceback("crash")
	a := &app{out: term.Stdout(), inheritedUmask: syscall.Umask(0o077)}
	failure := exitFailed
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "scrollback: internal error: %v\n%s", cause, debug.Stack())
			status = failure
		}
	}()
	if handled := a.beforeParsing(args); handled {
		return exitDone
	}
	tuneMemory()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a closed pipe is an error to act on

	var cli commandLine
	parser := kong.Must(&cli, kong.Name("scrollback"), kong.Description(description), kong.Vars{"version": version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, NoExpandSubcommands: true, WrapUpperBound: 100}))
	parsed, err := parser.Parse(withHelpAsFlag(args))
	if usage, ok := errors.AsType[*kong.ParseError](err); ok {
		parsed = usage.Context
	}
	verb := verbOf(parsed)
	if verb == "grep" {
		failure = exitGrepFailed
	}
	switch {
	case err == nil:
		if err = a.configure(cli.Globals); err == nil {
			err = parsed.Run(a)
		}
	case verb == "" && parsed != nil && parsed.Error == nil:
		if err = a.configure(cli.Globals); err == nil {
			err = a.withoutVerb(func() error { return parsed.PrintUsage(false) })
		}
	default:
		err = usageError(err, verb)
	}
	return a.finish(err, failure)
}

const description = `Keeps every Claude Code, Codex CLI and Gemini CLI transcript, finds anything in them, and puts a session back so that it resumes.

Start with "scrollback install". On a terminal, "scrollback" alone opens a picker.`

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

// tuneMemory trades heap for time, up to a limit. Most runs end before their first collection.
func tuneMemory() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(190 << 20)
	}
}
