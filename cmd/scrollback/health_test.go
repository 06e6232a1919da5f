package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"scrollback/internal/lockfile"
)

func init() {
	scriptCommands["said"] = cmdSaid
	scriptCommands["redate"] = cmdRedate
	scriptCommands["firehook"] = cmdFireHook
	scriptCommands["runhook"] = cmdRunHook
	scriptCommands["codexturn"] = cmdCodexTurn
	scriptCommands["holdlock"] = cmdHoldLock
	scriptCommands["giveaway"] = cmdGiveAway
}

// fromNow returns the time that lies a Go duration from now.
func fromNow(ts *testscript.TestScript, duration string) time.Time {
	offset, err := time.ParseDuration(duration)
	ts.Check(err)
	return time.Now().Add(offset)
}

// said FILE DURATION KIND... appends a record of each kind to a Claude Code
// transcript, dated that long from now. $RELEASE names the client's release.
func cmdSaid(ts *testscript.TestScript, _ bool, args []string) {
	kinds := map[string]string{
		"prompt":    `"type":"user","message":{"content":"go"}`,
		"reply":     `"type":"assistant","message":{"stop_reason":"end_turn","content":[{"type":"text","text":"done"}]}`,
		"streaming": `"type":"assistant","message":{"stop_reason":null,"content":[{"type":"text","text":"I will look"}]}`,
		"call":      `"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{}}]}`,
		"esc":       `"type":"user","message":{"content":"[Request interrupted by user]"}`,
		"apierror":  `"type":"assistant","isApiErrorMessage":true,"message":{"content":[{"type":"text","text":"API Error"}]}`,
	}
	path := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	for _, kind := range args[2:] {
		if kinds[kind] == "" {
			ts.Fatalf("unknown kind %q", kind)
		}
		at := fromNow(ts, args[1]).UTC()
		ts.Check(appendFile(path, fmt.Sprintf(`{"uuid":"%s-%d","cwd":"/src","version":%q,"timestamp":%q,%s}`+"\n",
			kind, at.UnixNano(), ts.Getenv("RELEASE"), at.Format(time.RFC3339Nano), kinds[kind])))
	}
}

// redate DURATION GLOB... dates every file that matches that long from now.
func cmdRedate(ts *testscript.TestScript, _ bool, args []string) {
	at := fromNow(ts, args[0])
	for _, pattern := range args[1:] {
		paths, err := filepath.Glob(ts.MkAbs(pattern))
		if err != nil || len(paths) == 0 {
			ts.Fatalf("nothing matches %s (%v)", pattern, err)
		}
		for _, path := range paths {
			ts.Check(os.Chtimes(path, at, at))
		}
	}
}

// firehook EVENT runs the hook that is installed for an event, with input that
// never ends, and checks that it exits 0. With -mute, the input is also empty.
//
// It switches off the hook's worker with --dry-run unless -work is given, so that
// a script need not wait for the worker before it changes the archive.
func cmdFireHook(ts *testscript.TestScript, _ bool, args []string) {
	event := args[0]
	command := gjson.Get(ts.ReadFile("home/.claude/settings.json"), "hooks."+event+".0.hooks.0.command").Str
	if command == "" {
		ts.Fatalf("there is no hook for %s", event)
	}
	options := strings.Join(args[1:], " ")
	if !strings.Contains(options, "-work") {
		command += " --dry-run"
	}
	input, feed, err := os.Pipe()
	ts.Check(err)
	defer input.Close()
	ts.Defer(func() { _ = feed.Close() })
	if !strings.Contains(options, "-mute") {
		_, err = fmt.Fprintf(feed, `{"hook_event_name":%q}`, event)
		ts.Check(err)
	}
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env = []string{"HOME=" + ts.Getenv("HOME"), "PATH=" + ts.Getenv("PATH"), "GORACE=" + ts.Getenv("GORACE")}
	cmd.Stdin = input
	cmd.Stdout = ts.Stdout()
	cmd.Stderr = ts.Stderr()
	ts.Check(cmd.Run())
}

// runhook FILE EVENT [TRANSCRIPT] runs the first of this program's commands in a client's FILE, as the client would.
func cmdRunHook(ts *testscript.TestScript, _ bool, args []string) {
	literal := regexp.MustCompile(`"(?:[^"\\\n]|\\.)* snapshot --hook (?:[^"\\\n]|\\.)*"`).FindString(ts.ReadFile(args[0]))
	if literal == "" {
		ts.Fatalf("%s has no hook", args[0])
	}
	var transcript string
	if len(args) > 2 {
		transcript = ts.MkAbs(args[2])
	}
	cmd := exec.Command("/bin/sh", "-c", gjson.Parse(literal).Str)
	cmd.Env = []string{"HOME=" + ts.Getenv("HOME"), "PATH=" + ts.Getenv("PATH"), "GORACE=" + ts.Getenv("GORACE")}
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":%q,"transcript_path":%q}`, args[1], transcript))
	cmd.Stdout = ts.Stdout()
	cmd.Stderr = ts.Stderr()
	ts.Check(cmd.Run())
}

// codexturn FILE DURATION appends a whole turn to a Codex transcript, dated that long from now.
func cmdCodexTurn(ts *testscript.TestScript, _ bool, args []string) {
	at := fromNow(ts, args[1]).UTC().Format(time.RFC3339Nano)
	for _, record := range []string{
		`"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"feed the heron"}]}`,
		`"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"fed"}]}`,
		`"event_msg","payload":{"type":"task_complete"}`,
	} {
		cmdAppend(ts, false, []string{args[0], `{"timestamp":"` + at + `","type":` + record + `}\n`})
	}
}

// holdlock FILE LOG TEXT takes a lock, and releases it once the file LOG holds text, or the script ends.
func cmdHoldLock(ts *testscript.TestScript, _ bool, args []string) {
	lock, err := lockfile.Lock(ts.MkAbs(args[0]))
	ts.Check(err)
	ctx, cancel := context.WithCancel(context.Background())
	ts.Defer(cancel)
	log := ts.MkAbs(args[1])
	go func() {
		defer lock.Close()
		for ctx.Err() == nil {
			if data, _ := os.ReadFile(log); strings.Contains(string(data), args[2]) {
				return
			}
			time.Sleep(50 * time.Millisecond)
		}
	}()
}

// giveaway DIR makes a directory that belongs to another user.
func cmdGiveAway(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.MkdirAll(ts.MkAbs(args[0]), 0o755))
	ts.Check(os.Chown(ts.MkAbs(args[0]), 4711, 4711))
}

func TestScriptsAsRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can write among another user's files")
	}
	runScripts(t, "testdata/root")
}
