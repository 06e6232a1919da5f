package main

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/coalesce"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/snapshot"
)

// workerVerb goes before a hook's arguments, in the process that does its work.
const workerVerb = "__hook"

// beforeParsing runs before the command line is parsed, and reports whether it has done all that was asked.
func (a *app) beforeParsing(args []string) bool {
	if len(args) > 0 && args[0] == workerVerb {
		a.workForHook(skim(args[1:]))
		return true
	}
	if len(args) > 0 && args[0] == completeVerb {
		a.complete(args[1:])
		_ = a.out.Close() // the shell has stopped listening
		return true
	}
	if line := skim(args); line.verb == "snapshot" && line.has("--hook") {
		detach(args)
		return true
	}
	return false
}

// A skimmed command line has been read by rules that never refuse one.
type skimmed struct {
	globals
	verb string
	rest []string
}

func skim(args []string) (line skimmed) {
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		switch {
		case name == "--archive" || name == "--claude-dir":
			if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
				i++
				value = args[i]
			}
			if name == "--archive" {
				line.Archive = value
			} else {
				line.ClaudeDir = value
			}
		case line.verb == "" && !strings.HasPrefix(name, "-"):
			line.verb = args[i]
		default:
			line.rest = append(line.rest, strings.TrimSuffix(args[i], "=true"))
		}
	}
	return line
}

func (s skimmed) has(flag string) bool { return slices.Contains(s.rest, flag) }

// detach starts the worker in a session of its own, where the client neither
// waits for it nor kills it. The worker reads the hook's input, which may never end.
func detach(args []string) {
	null, err := syscall.Open(os.DevNull, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	files := []uintptr{0, uintptr(null), uintptr(null)}
	if term.IsTerminal(os.Stdin) {
		files[0] = uintptr(null)
	}
	program, err := os.Executable()
	if err != nil {
		return
	}
	pid, err := syscall.ForkExec(program, append([]string{os.Args[0], workerVerb}, args...),
		&syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, 10) // the client comes first, where that is allowed
	}
}

func (a *app) workForHook(line skimmed) {
	defer a.logPanic()
	tuneMemory()
	if line.has("--dry-run") {
		return
	}
	if err := a.configure(line.globals); err != nil {
		if a.dir != "" {
			a.logSnapshot(snapshot.Result{}, err)
		}
		return
	}
	if archive.Claim(a.dir) != nil {
		return // there is nowhere to log, and `status` will say why
	}
	for _, word := range line.rest {
		if !slices.Contains([]string{"--hook", "--push", "--quiet", "-q", "--json", "--rehash"}, word) {
			a.logFailure(stepHook, fmt.Errorf("ignored the unknown argument %q", word))
		}
	}
	_ = os.Chdir("/") // so as not to hold the project's volume
	take := func() error {
		result, err := snapshot.Take(context.Background(), a.dir, snapshot.Options{Sources: a.sources, Rehash: line.has("--rehash")})
		a.logSnapshot(result, err)
		return err
	}
	// Pushes queue apart from snapshots, so that a slow network delays none.
	var pushing sync.WaitGroup
	defer pushing.Wait()
	pushing.Go(func() {
		defer a.logPanic()
		if event := hookEvent(); event != "SessionEnd" && !line.has("--push") {
			return
		}
		a.request("hook-push", []time.Duration{time.Second}, func() {
			if take() != nil {
				return
			}
			if err := a.syncAfterSnapshot(context.Background()); err != nil {
				a.logFailure(stepPush, err)
			}
		})
	})
	// The client often writes its last reply after the hook, so the worker looks again.
	a.request("hook", []time.Duration{200 * time.Millisecond, time.Second, 3 * time.Second, 8 * time.Second}, func() { _ = take() })
}

// request has job run at each of delays, here or in a worker that reads the same sources.
func (a *app) request(queue string, delays []time.Duration, job func()) {
	name := fmt.Sprintf("%s-%08x", queue, crc32.ChecksumIEEE(fmt.Append(nil, a.sources)))
	lockFile := filepath.Join(a.dir, "locks", name)
	if err := coalesce.Request(lockFile, delays, job); err != nil {
		if _, gone := os.Stat(a.dir); gone == nil {
			a.logFailure(stepHook, err)
			job()
		}
	}
}

// hookEvent returns the event that the client names on standard input, or "".
func hookEvent() string {
	named := make(chan string, 1)
	go func() {
		var input struct {
			Event string `json:"hook_event_name"`
		}
		_ = json.NewDecoder(io.LimitReader(os.Stdin, 16<<20)).Decode(&input) // any input gets a snapshot
		named <- input.Event
	}()
	select {
	case event := <-named:
		return event
	case <-time.After(2 * time.Second):
		return ""
	}
}

// logPanic is deferred in a process whose standard error goes nowhere.
func (a *app) logPanic() {
	if cause := recover(); cause != nil && a.dir != "" {
		a.logSnapshot(snapshot.Result{}, fmt.Errorf("internal error: %v %s", cause, debug.Stack()))
	}
}
