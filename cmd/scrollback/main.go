// Command scrollback archives coding-agent transcripts, searches them and puts them back.
//
// cli.go lists the verbs. Each has a file cmd_VERB.go, which declares its flags,
// calls a package and prints the result. The app*.go files hold what verbs share.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/alecthomas/kong"

	"scrollback/cmd/scrollback/internal/hook"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/osutil"
)

// The exit statuses. Grep and search have their own, which are ripgrep's.
const (
	exitDone    = 0
	exitFailed  = 1
	exitPartial = 3 // done, except for files that were named

	exitNoMatch    = 1
	exitGrepFailed = 2
)

// An exitStatus is an error that sets the exit status and prints nothing. A verb
// returns one when it has already reported what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() { os.Exit(run(os.Args[1:])) }

// run runs a command line, and returns the exit status.
func run(args []string) (status int) {
	// Go would end a crash with status 2, which a client takes from a hook as an order to keep the turn going.
	debug.SetTraceback("crash")
	a := &app{out: term.Stdout(), inheritedUmask: osutil.SetUmask(0o077)}
	failure := exitFailed
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "scrollback: internal error: %v\n%s", cause, debug.Stack())
			status = failure
		}
	}()
	if a.runUnparsed(args) {
		return exitDone
	}
	tuneMemory()
	osutil.SurviveClosedPipes()

	var cli commandLine
	args = withHelpAsFlag(args)
	parsed, err := cli.parser(args).Parse(args)
	if usage, ok := errors.AsType[*kong.ParseError](err); ok {
		parsed = usage.Context
	}
	verb := verbOf(parsed)
	if verb == "grep" || verb == "search" {
		failure = exitGrepFailed
	}
	// The parser takes it for an error that there is no verb, but that opens the picker.
	lacksOnlyVerb := verb == "" && parsed != nil && parsed.Error == nil
	if err != nil && !lacksOnlyVerb {
		return a.finish(usageError(err, verb), failure)
	}
	if err := a.prepare(cli.Globals, verb); err != nil {
		return a.finish(err, failure)
	}
	if lacksOnlyVerb {
		printHelp := func() error { return parsed.PrintUsage(false) }
		return a.finish(a.withoutVerb(printHelp), failure)
	}
	return a.finish(parsed.Run(a), failure)
}

// prepare configures the app for a verb, and returns an error if the verb must not run.
func (a *app) prepare(flags globals, verb string) error {
	if err := a.configure(flags); err != nil {
		return err
	}
	if verb == "completion" {
		return nil // it touches no directory, and is often run with sudo
	}
	if err := a.checkUser(); err != nil {
		return err
	}
	a.announceWaits(verb == "snapshot" && !term.IsTerminal(os.Stderr))
	if a.configErr == nil {
		return nil
	}
	switch verb {
	case "install", "exclude", "forget", "prune":
		return a.configErr // they would act on sources or exclusions that are not known
	case "snapshot", "status":
		// They report it themselves.
	default:
		warnf("no snapshot is taken until this is corrected: %v", a.configErr)
	}
	return nil
}

// runUnparsed runs the command lines that must never fail as malformed: a hook,
// its worker, and a shell's request for completions. It reports whether args were one of those.
func (a *app) runUnparsed(args []string) bool {
	if len(args) == 0 {
		return false
	}
	line := skim(args)
	switch {
	case args[0] == hook.WorkerVerb:
		a.workForHook(skim(args[1:]))
	case args[0] == completeVerb:
		a.complete(args[1:])
		_ = a.out.Close() // if this fails, the shell has stopped listening
	case line.verb == "snapshot" && slices.Contains(line.rest, "--hook"):
		a.startHook(line, args)
	default:
		return false
	}
	return true
}

// tuneMemory makes the garbage collector run less often, up to a limit on memory, unless
// the environment sets it. Most runs then end before their first collection.
func tuneMemory() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(800)
		debug.SetMemoryLimit(190 << 20)
	}
}
