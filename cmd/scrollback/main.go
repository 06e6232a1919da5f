// Command scrollback archives coding-agent transcripts, searches them and puts them back.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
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

// tuneMemory trades heap for time, up to a limit. Most runs end before their first collection.
func tuneMemory() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(190 << 20)
	}
}
