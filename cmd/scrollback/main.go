// Command scrollback archives coding-agent transcripts, searches them and puts them back.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"scrollback/cmd/scrollback/internal/hook"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/osutil"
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

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) (status int) {
	// Go ends a crash with status 2, which the client takes from a hook as an order to keep going.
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
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a closed pipe is an error to act on

	var cli commandLine
	args = withHelpAsFlag(args)
	parsed, err := cli.parser(args).Parse(args)
	if usage, ok := errors.AsType[*kong.ParseError](err); ok {
		parsed = usage.Context
	}
	verb := verbOf(parsed)
	if verb == "grep" {
		failure = exitGrepFailed
	}
	switch {
	case err == nil:
		err = a.prepare(cli.Globals, verb)
		if err == nil {
			err = parsed.Run(a)
		}
	case verb == "" && parsed != nil && parsed.Error == nil:
		err = a.prepare(cli.Globals, verb)
		if err == nil {
			err = a.withoutVerb(func() error { return parsed.PrintUsage(false) })
		}
	default:
		err = usageError(err, verb)
	}
	return a.finish(err, failure)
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
	switch line := skim(args); {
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

// tuneMemory trades heap for time, up to a limit. Most runs end before their first collection.
func tuneMemory() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(190 << 20)
	}
}
