//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"scrollback/cmd/internal/rig"
)

// workAtHome gives the home a project of its own, and makes that the working directory.
func workAtHome(h *rig.Home) {
	h.WriteFile("src/shop/README", "")
	h.Work = h.Path("src/shop")
}

func TestClientsResumeUnderAnotherHome(t *testing.T) {
	t.Parallel()
	old := rig.NewHome(t)
	workAtHome(old)
	old.Run("claude", "--session-id", claudeID, "-p", "claude's turn")
	codexID := codexSession(old, "codex's turn")
	old.Run("gemini", "-p", "gemini's turn")
	for dir, text := range map[string]string{
		filepath.Dir(onlyFile(t, old, claudeTranscript)):              "- the herons prefer tabs",
		filepath.Dir(onlyFile(t, old, ".gemini/tmp/*/.project_root")): "- the frogs prefer spaces",
	} {
		old.WriteFile(strings.TrimPrefix(dir, old.Dir)+"/memory/MEMORY.md", text)
	}
	remote := filepath.Join(t.TempDir(), "remote.git")
	old.Run("scrollback", "remote", "add", "--no-encryption", remote)
	old.Run("scrollback", "push")
	check(t, os.RemoveAll(old.Dir))

	h := rig.NewHome(t)
	workAtHome(h)
	h.Run("scrollback", "clone", "--no-encryption", remote)
	h.Run("scrollback", "restore", "--map", old.Dir+"="+h.Dir)

	// These two find their sessions by themselves.
	h.Run("claude", "--continue", "-p", "claude again")
	wantAll(t, "Claude Code's request", h.Sent("claude again"), rig.Reply("claude's turn"), "the herons prefer tabs")
	h.Run("gemini", "--resume", "latest", "-p", "gemini again")
	wantAll(t, "Gemini CLI's request", h.Sent("gemini again"), rig.Reply("gemini's turn"), "the frogs prefer spaces")

	// The newest session here is Gemini CLI's, which the client has meanwhile filed under a name of its own.
	h.Run("scrollback", "resume", "--", "-p", "once more")
	wantAll(t, "the last request", h.Sent("once more"), rig.Reply("gemini's turn"), rig.Reply("gemini again"))

	// Codex must be told the new directory, or it offers the old one.
	trustWork(t, h)
	newPane(t, h, "cd / && scrollback resume "+codexID+" -- --no-daemon --model=mock 'codex again'")
	wantAll(t, "Codex's request", awaitRequest(h, "codex again"), rig.Reply("codex's turn"), h.Work)
}

// trustWork answers the questions that Claude Code and Codex ask when they first start on a terminal.
func trustWork(t *testing.T, h *rig.Home) {
	h.WriteFile(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%q]},`+
		`"projects":{%q:{"hasTrustDialogAccepted":true}}}`, rig.Key, h.Work))
	config := contents(t, h.Path(".codex/config.toml"))
	h.WriteFile(".codex/config.toml", fmt.Sprintf("%s\n[projects.%q]\ntrust_level = \"trusted\"\n", config, h.Work))
}

// awaitRequest waits for a request whose prompt holds text, and returns it.
func awaitRequest(h *rig.Home, text string) string {
	h.Await("the prompt "+text, func() bool {
		return slices.ContainsFunc(h.Requests(), func(r rig.Request) bool { return strings.Contains(r.Prompt, text) })
	})
	return h.Sent(text)
}

func TestHandoffReachesTheOtherClient(t *testing.T) {
	const task = "study the egret, but never open @private.txt"
	claudeSession := func(h *rig.Home) string {
		h.Run("claude", "--session-id", claudeID, "-p", task)
		return claudeID
	}
	for to, c := range map[string]struct {
		begin func(*rig.Home) string
		args  string
	}{
		"codex":  {claudeSession, "--no-daemon --model=mock"},
		"gemini": {claudeSession, ""},
		"claude": {func(h *rig.Home) string { return codexSession(h, task) }, ""},
	} {
		t.Run(to, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t)
			id := c.begin(h)
			check(t, os.WriteFile(filepath.Join(h.Work, "private.txt"), []byte("the pike's secret"), 0o600))
			trustWork(t, h)
			newPane(t, h, fmt.Sprintf("cd / && scrollback handoff %s --to %s --note 'now the nests' -- %s", id, to, c.args))
			request := awaitRequest(h, "now the nests")
			wantAll(t, "the request", request, "This is a summary", rig.Reply("study the egret"), h.Work)
			if strings.Contains(request, "the pike's secret") {
				t.Error("the client attached a file that the brief names")
			}
		})
	}
}

func TestPickerHandsOffASessionThatWasIdleWhenItsClientDied(t *testing.T) {
	h := rig.NewHome(t)
	trustWork(t, h)
	p := newPane(t, h, "claude 'watch the egret'; stty sane; scrollback")
	p.see(rig.Reply("watch the egret"))
	entry := onlyFile(t, h, ".claude/sessions/*.json")
	h.Await("the turn to end", func() bool {
		return gjson.Get(contents(t, entry), "status").Str == "idle" &&
			strings.Contains(contents(t, onlyFile(t, h, ".claude/projects/*/*.jsonl")), rig.Reply("watch the egret"))
	})
	check(t, syscall.Kill(int(gjson.Get(contents(t, entry), "pid").Int()), syscall.SIGKILL))

	p.see("interrupted")
	wantAll(t, "the commands", h.Run("scrollback", "resume", "--interrupted", "--print"), "claude --resume ")
	p.press("C-g")
	p.see("which client")
	p.press("claude", "Enter")
	wantAll(t, "the request", awaitRequest(h, "Go on from where"), rig.Reply("watch the egret"))
}
