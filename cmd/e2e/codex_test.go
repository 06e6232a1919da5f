//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/tidwall/gjson"

	"scrollback/cmd/internal/rig"
)

func codexExec(h *rig.Home, args ...string) string {
	return h.Run("codex", append([]string{"exec", "--json", "--skip-git-repo-check"}, args...)...)
}

// codexSession runs a turn and returns the id of its session.
func codexSession(h *rig.Home, args ...string) string {
	return gjson.Get(codexExec(h, args...), "thread_id").Str
}

func codexTranscript(t *testing.T, h *rig.Home, id string) string {
	t.Helper()
	return onlyFile(t, h, ".codex/sessions/*/*/*/*"+id+".jsonl")
}

// reinstallCodex removes all but the login and settings: its databases too.
func reinstallCodex(t *testing.T, h *rig.Home) {
	t.Helper()
	entries, err := os.ReadDir(h.Path(".codex"))
	check(t, err)
	for _, entry := range entries {
		if entry.Name() != "config.toml" && entry.Name() != "auth.json" {
			check(t, os.RemoveAll(h.Path(".codex/"+entry.Name())))
		}
	}
}

func TestCodexResumesAfterRestore(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	h.Script("first turn",
		rig.Call("apply_patch", "*** Begin Patch\n*** Add File: pond.txt\n+heron\n*** End Patch\n"),
		rig.Call("multi_agent_v1.spawn_agent", `{"message":"count the frogs"}`),
		rig.Until(func() bool {
			return slices.ContainsFunc(h.Requests(), func(r rig.Request) bool { return r.Prompt == "count the frogs" })
		}))
	id := codexSession(h, "first turn")
	transcripts, err := filepath.Glob(h.Path(".codex/sessions/*/*/*/*"))
	check(t, err)
	wantSame := keepContents(t, transcripts...)
	h.Run("scrollback", "snapshot")
	reinstallCodex(t, h)

	if first, subagent := findSession(t, h, "first turn"), findSession(t, h, "count the frogs"); first != id || subagent != id {
		t.Fatalf("the prompts of %s are in %s and %s", id, first, subagent)
	}
	wantAll(t, "log", h.Run("scrollback", "log", "--json"), `"title":"first turn"`, `"subagents":1`, `"on_disk":false`)
	wantAll(t, "blame", h.Run("scrollback", "blame", "--json", "pond.txt"), id, `"action":"write"`)
	h.Run("scrollback", "restore", id)
	wantSame()
	codexExec(h, "resume", id, "next turn")
	wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"), "Add File: pond.txt")
}

// The command that resume runs is the interactive one, which needs a terminal.
func TestCodexResumesOnATerminalAfterItsDelete(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	id := codexSession(h, "first turn")
	h.Run("scrollback", "snapshot")
	transcript := codexTranscript(t, h, id)
	h.Run("codex", "delete", "--force", id)
	if exists(transcript) {
		t.Fatal("the client kept the transcript")
	}
	h.WriteFile(".codex/config.toml", contents(t, h.Path(".codex/config.toml"))+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", h.Work))

	// With a model that it knows, the client first asks whether to try a newer one.
	resume := h.Command("scrollback", "resume", id, "--", "--no-daemon", "--model=mock", "next turn")
	terminal, err := pty.StartWithSize(resume, &pty.Winsize{Rows: 40, Cols: 120})
	check(t, err)
	defer terminal.Close()
	screen := make(chan []byte)
	go func() {
		shown, _ := io.ReadAll(terminal) // it ends with EIO
		screen <- shown
	}()
	defer func() {
		_, _ = resume.Cancel(), resume.Wait() // the client never leaves by itself
		if shown := <-screen; t.Failed() {
			t.Log(ansi.Strip(string(shown)))
		}
	}()
	h.Await("the resumed turn", func() bool {
		return slices.ContainsFunc(h.Requests(), func(r rig.Request) bool { return r.Prompt == "next turn" })
	})
	wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"))
}

func TestCodexForkResumesAfterRestore(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	fork := codexSession(h, "fork", codexSession(h, "first turn"), "forked turn")
	h.Run("scrollback", "snapshot")
	reinstallCodex(t, h)
	h.Run("scrollback", "restore", fork)
	codexExec(h, "resume", fork, "next turn")
	wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"), rig.Reply("forked turn"))
}

// A rewind leaves the session in two files. Only the client's server offers
// it without a terminal.
func TestCodexRewoundSessionResumesAfterRestore(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	id := codexSession(h, "first turn")
	codexExec(h, "resume", id, "regretted turn")
	turns := gjson.Get(contents(t, codexTranscript(t, h, id)), `..#(type=="turn_context")#.payload.turn_id`).Array()
	server := h.Start("codex", "app-server")
	replies := bufio.NewReader(server.Stdout)
	call := func(method, params string) {
		_, err := fmt.Fprintf(server.Stdin, `{"id":%q,"method":%[1]q,"params":%s}`+"\n", method, params)
		line := ""
		for err == nil && gjson.Get(line, "id").Str != method {
			line, err = replies.ReadString('\n')
		}
		wantAll(t, method, line, `"result"`)
	}
	call("initialize", `{"clientInfo":{"name":"rig","version":"1"},"capabilities":{"experimentalApi":true}}`)
	call("thread/resume", fmt.Sprintf(`{"threadId":%q}`, id))
	call("thread/name/set", fmt.Sprintf(`{"threadId":%q,"name":"heron hunt"}`, id))
	call("thread/revert", fmt.Sprintf(`{"threadId":%q,"beforeTurnId":%q}`, id, turns[len(turns)-1].Str))
	h.Run("scrollback", "snapshot")
	check(t, os.Remove(codexTranscript(t, h, id)))
	refusal, err := h.Command("scrollback", "restore", id).CombinedOutput()
	if err == nil || !strings.Contains(string(refusal), "running") {
		t.Fatalf("restore under a running client: %v\n%s", err, refusal)
	}
	server.Kill()
	h.Await("the client's lock to be free", func() bool { return h.Command("scrollback", "restore", id).Run() == nil })
	codexExec(h, "resume", id, "better turn")
	h.Run("scrollback", "snapshot")
	reinstallCodex(t, h)

	h.Run("scrollback", "restore", "heron hunt")
	codexExec(h, "resume", id, "next turn")
	wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"), rig.Reply("better turn"))
	if strings.Contains(h.Sent("next turn"), "regretted turn") {
		t.Error("the rewind was undone")
	}
}
