//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"scrollback/cmd/internal/rig"
	"scrollback/internal/lockfile"
)

const (
	claudeSettings = ".claude/settings.json"
	archiveConfig  = ".local/share/scrollback/config.toml"
)

// status returns the output of `status --json`, and checks that its exit status agrees.
func status(t *testing.T, h *rig.Home) gjson.Result {
	t.Helper()
	output, err := h.Command("scrollback", "status", "--json").Output()
	report := gjson.ParseBytes(output)
	if !report.Get("protected").Exists() || report.Get("protected").Bool() != (err == nil) {
		t.Fatalf("status ended with %v:\n%s", err, output)
	}
	return report
}

func wantProtected(t *testing.T, h *rig.Home) {
	t.Helper()
	if report := status(t, h); !report.Get("protected").Bool() {
		t.Fatalf("not protected: %s", report.Get("problems"))
	}
}

// skipOnboarding answers the questions that the client asks before its first interactive session.
func skipOnboarding(h *rig.Home) {
	h.WriteFile(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"theme":"dark",
		"customApiKeyResponses":{"approved":[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, rig.Key, h.Work))
}

func TestAMistypedSettingTurnsStatusRed(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	installBesideClaude(h)
	h.Run("claude", "-p", "hooked turn")
	wantProtected(t, h)

	sound := contents(t, h.Path(claudeSettings))
	mistyped, err := sjson.Set(sound, "statusLine", "x")
	check(t, err)
	h.WriteFile(claudeSettings, mistyped)
	h.Run("claude", "-p", "unhooked turn")
	wantAll(t, "the problems", status(t, h).Get("problems").Raw, "The hooks did not fire", "settings.json")
	h.Run("scrollback", "snapshot", "--push")
	wantAll(t, "the problems after an hourly run", status(t, h).Get("problems").Raw, "The hooks did not fire")

	h.WriteFile(claudeSettings, sound)
	h.Run("claude", "-p", "hooked again")
	h.Await("status to clear", func() bool { return status(t, h).Get("protected").Bool() })
}

func TestTheWarningIsShownToThePersonAndNotToTheModel(t *testing.T) {
	t.Parallel()
	const warning = "No snapshot is taken"
	h := rig.NewHome(t)
	skipOnboarding(h)
	installBesideClaude(h)
	h.WriteFile(archiveConfig, `exclude = "~/work"`)

	screen := newPane(t, h, "claude --session-id "+claudeID)
	h.Await("the warning", func() bool { return strings.Contains(screen.tmux("capture-pane", "-p"), warning) })
	screen.press("-l", "first turn")
	screen.see("first turn")
	screen.press("Enter")
	screen.see(rig.Reply("first turn"))
	screen.press("-l", "/exit")
	screen.see("/exit")
	screen.press("Enter")
	screen.see("EXIT 0")

	// The transcript keeps the warning, and a resumed session must not send it either.
	wantAll(t, "the transcript", contents(t, onlyFile(t, h, claudeTranscript)), warning)
	h.Run("claude", "--resume", claudeID, "-p", "second turn")
	wantAll(t, "the request", h.Sent("second turn"), rig.Reply("first turn"))
	for _, request := range h.Requests() {
		for _, text := range []string{warning, "config.toml", "UserPromptSubmit hook"} {
			if strings.Contains(request.Body, text) {
				t.Errorf("a request holds %q", text)
			}
		}
	}
}

// keepOnlyHook removes every hook but that of one event, so that no other can take the snapshot.
func keepOnlyHook(t *testing.T, h *rig.Home, event string) {
	t.Helper()
	entry := gjson.Get(contents(t, h.Path(claudeSettings)), "hooks."+event)
	if !entry.Exists() {
		t.Fatalf("there is no hook for %s", event)
	}
	check(t, os.WriteFile(h.Path(claudeSettings), fmt.Appendf(nil, `{"hooks":{%q:%s}}`, event, entry.Raw), 0o600))
}

func awaitArchived(h *rig.Home, text string) {
	h.Await(text+" to be archived", func() bool { return h.Command("scrollback", "grep", "--raw", "-F", text).Run() == nil })
}

func TestATurnThatEndsInAnAPIErrorIsArchived(t *testing.T) {
	t.Parallel()
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"type":"error","error":{"type":"invalid_request_error","message":"made-up fault"}}`, http.StatusBadRequest)
	}))
	defer refusing.Close()
	h := rig.NewHome(t)
	h.Env = append(h.Env, "ANTHROPIC_BASE_URL="+refusing.URL)
	installBesideClaude(h, "--no-schedule")
	keepOnlyHook(t, h, "StopFailure")

	client := startClaude(t, h)
	_, err := fmt.Fprintln(client.Stdin, `{"type":"user","message":{"role":"user","content":"failing turn"}}`)
	check(t, err)
	awaitArchived(h, "made-up fault")
}

func TestAnInterruptedTurnIsArchivedAtTheNextPrompt(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	skipOnboarding(h)
	installBesideClaude(h, "--no-schedule")
	keepOnlyHook(t, h, "UserPromptSubmit")
	h.Script("slow turn", rig.Call("Bash", `{"command":"touch started; tail -f /dev/null"}`))

	screen := newPane(t, h, "claude 'slow turn' --permission-mode=default "+claudeTools)
	h.Await("the tool to start", func() bool { return exists(filepath.Join(h.Work, "started")) })
	awaitArchived(h, "slow turn")
	h.Await("the first prompt's worker to leave", func() bool {
		lock, err := lockfile.TryLock(onlyFile(t, h, ".local/share/scrollback/locks/hook-????????"))
		check(t, errors.Join(err, lock.Close()))
		return lock != nil
	})
	screen.press("Escape")
	screen.see("Interrupted")
	screen.press("-l", "next turn")
	screen.see("next turn")
	screen.press("Enter")
	awaitArchived(h, "Request interrupted by user")
}
