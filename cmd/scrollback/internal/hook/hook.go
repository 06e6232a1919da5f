// Package hook is `snapshot --hook`, which a client runs at events such as the end of a turn.
//
// It takes two processes. The one that the client starts calls Start, which
// returns at once. It leaves the snapshot to a detached one, which calls Work.
package hook

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/health"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/hooks"
	"scrollback/internal/osutil"
)

// WorkerVerb goes before a hook's arguments, in the process that does its work.
const WorkerVerb = "__hook"

// Start waits only so long for each of these, since the client is waiting for it.
const (
	checkTime = 2 * time.Second // for a disk that hangs
	inputTime = 500 * time.Millisecond
)

// A Hook is one run of `snapshot --hook`.
type Hook struct {
	health.Subject
	// Site is that of the client that runs the hook.
	Site setup.Site
	// Installed says that it was started as `install` spells it, with both
	// directories. It then never creates the archive, whose disk may not be mounted.
	Installed bool
	// Refusal says why this user may take no snapshot of the subject, or is nil.
	Refusal error
}

// Start starts the worker with args. If a session is starting and the
// protection is broken, it writes a notice to out, at most once a day.
// It has no way to report a failure: `status` notices hooks that leave no mark.
func (h Hook) Start(args []string, out io.Writer) {
	args = slices.Concat([]string{WorkerVerb}, args)
	hasInput := !term.IsTerminal(os.Stdin)
	var warning string
	if _, canWarn := h.Site.Client.(hooks.Notifier); canWarn && hasInput {
		warning, _ = within(checkTime, h.dueWarning)
	}
	if warning == "" {
		// The usual case leaves the input to the worker, and so cannot be held up by it.
		_ = osutil.Detach(args, hasInput)
		return
	}
	event, wasRead := within(inputTime, h.readEvent)
	if event.ends {
		args = append(args, "--push")
	}
	_ = osutil.Detach(args, !wasRead)
	if event.starts {
		osutil.SurviveClosedPipes() // a hook exits 0, even if nobody is listening
		h.tell(warning, out)
	}
}

// dueWarning returns what is wrong with the protection, or "" if nothing is or the person has been told today.
func (h Hook) dueWarning() string {
	if !h.Installed && errors.Is(archive.Exists(h.Archive), archive.ErrNoArchive) {
		return "" // the worker will create it
	}
	warning := health.Warning(h.Subject)
	if h.Refusal != nil {
		if archive.Exists(h.Archive) != nil {
			return "" // it is somebody else's installation
		}
		warning = "No snapshot is taken: " + h.Refusal.Error()
	}
	if warning == "" || h.toldToday() {
		return ""
	}
	return warning
}

// An event is what a hook needs to know of why it was run.
type event struct {
	starts, ends bool // the session
	// transcript is the path of the session's. If that is unknown it is the client's
	// directory, which stands for all of that client's sessions, or else it is empty.
	transcript string
}

func (h Hook) readEvent() event {
	input := hooks.ReadInput(os.Stdin)
	e := event{starts: input.Event == hooks.SessionStart, ends: input.Event == hooks.SessionEnd, transcript: input.Transcript}
	if finder, ok := h.Site.Client.(hooks.SessionFinder); ok && input.Session != "" {
		e.transcript = filepath.Join(h.Site.Source.Dir, finder.TranscriptOf(input.Session))
	}
	// A command without --client may be one that a person has given to any client.
	if !h.Site.IsDefault() {
		e.transcript = cmp.Or(e.transcript, h.Site.Source.Dir)
	}
	return e
}

// within returns the result of get. It reports false, and leaves get running, if that takes longer than limit.
func within[T any](limit time.Duration, get func() T) (result T, ok bool) {
	done := make(chan T, 1)
	go func() {
		defer func() {
			if recover() != nil { // a crash would disturb the client, and cost the snapshot
				close(done)
			}
		}()
		done <- get()
	}()
	select {
	case result, ok = <-done:
		return result, ok
	case <-time.After(limit):
		return result, false
	}
}
