//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"scrollback/cmd/internal/rig"
)

// The person's words, each of which reaches the client in a different way.
const (
	pastedRow     = "row 17 has lost its label"
	afterPaste    = "why does the picker stop"
	queuedWords   = "then net the cherries"
	takenBack     = "fell the old pear"
	refusalWords  = "keep the windfalls for cider"
	answeredWords = "sloe from the hedge"
)

// pause gives a client time to take in keys. Each treats keys that come close together as a paste,
// and ignores those that come just after a dialog opens, and none shows when that time is over.
func pause() { time.Sleep(1500 * time.Millisecond) }

// await is see for the real clients, which can be slow on a busy machine.
func (p pane) await(text string) {
	p.t.Helper()
	p.h.Await("the screen to show "+text, func() bool { return strings.Contains(p.tmux("capture-pane", "-p"), text) })
}

// choose presses a key in a dialog that shows text.
func (p pane) choose(text, key string) {
	p.t.Helper()
	p.await(text)
	pause()
	p.press(key)
}

// enter types text and submits it.
func (p pane) enter(text string) {
	p.t.Helper()
	pause()
	p.press("-l", text)
	p.choose(text, "Enter")
}

// awaitSent waits until the client has sent text to its model.
func (p pane) awaitSent(text string) {
	p.t.Helper()
	p.h.Await("a request that holds "+text, func() bool {
		return slices.ContainsFunc(p.h.Requests(), func(r rig.Request) bool { return strings.Contains(r.Body, text) })
	})
}

// openWithPaste runs a first turn, and then one whose prompt is a long paste and a question.
func (p pane) openWithPaste() {
	p.t.Helper()
	p.enter("walk the orchard")
	p.await(rig.Reply("walk the orchard"))
	var rows strings.Builder
	for row := range 60 {
		fmt.Fprintf(&rows, "row %d has lost its label\n", row)
	}
	pause()
	p.tmux("set-buffer", rows.String())
	p.tmux("paste-buffer", "-p")
	p.await("Pasted")
	p.enter(afterPaste)
	p.awaitSent(afterPaste)
}

// closeAndCheck runs a last turn, and checks that each of the person's words is told once.
func (p pane) closeAndCheck() {
	t, h := p.t, p.h
	t.Helper()
	p.awaitSent(answeredWords)
	p.enter("lock the gate")
	p.await(rig.Reply("lock the gate"))
	h.Await("the last turn to be archived", func() bool {
		h.Run("scrollback", "snapshot")
		return h.Command("scrollback", "grep", "-F", rig.Reply("lock the gate")).Run() == nil
	})
	id := findSession(t, h, "walk the orchard")
	shown := h.Run("scrollback", "show", id)
	// The mock's replies quote the prompts, so they are not counted.
	var prompts, others strings.Builder
	for section := range strings.SplitSeq(shown, "\n── ") {
		if strings.HasPrefix(section, "prompt") {
			words, rows, _ := strings.Cut(section, "\n\n  ")
			prompts.WriteString(words)
			others.WriteString(rows)
		}
	}
	brief := h.Run("scrollback", "brief", id)
	for _, words := range []string{pastedRow, afterPaste, queuedWords, refusalWords, answeredWords} {
		if strings.Count(prompts.String(), words) != 1 || strings.Contains(others.String(), words) {
			t.Errorf("show does not have %q once, as a prompt:\n%s", words, shown)
		}
		if strings.Count(brief, words) != 1 {
			t.Errorf("brief does not have %q once:\n%s", words, brief)
		}
		findSession(t, h, words)
	}
	if strings.Contains(shown+brief, takenBack) {
		t.Errorf("a prompt that was taken back is told:\n%s\n%s", shown, brief)
	}
	wantAll(t, "show", shown, "(refused)", "answering: Which rootstock?")
}

func TestClaudeKeepsThePersonsWords(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	const settings = `{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%q]},` +
		`"projects":{%q:{"hasTrustDialogAccepted":true}}}`
	h.WriteFile(".claude.json", fmt.Sprintf(settings, rig.Key, h.Work))
	var queued atomic.Bool
	h.Script("prune the rows", rig.Until(queued.Load), rig.Call("Bash", `{"command":"pwd"}`))
	h.Script("clear the grass", rig.Call("Write", fmt.Sprintf(`{"file_path":%q,"content":"x"}`, h.Work+"/grass")))
	h.Script("plan the grafts", rig.Call("AskUserQuestion", `{"questions":[{"question":"Which rootstock?",`+
		`"header":"Stock","multiSelect":false,`+rootstocks+`}]}`))

	p := newPane(t, h, "claude --permission-mode manual")
	p.await("for shortcuts")
	p.openWithPaste()

	p.enter("prune the rows")
	p.awaitSent("prune the rows")
	p.enter(takenBack)
	p.choose("edit queued", "Up")
	pause()
	p.press("C-u")
	p.enter(queuedWords)
	p.await("edit queued")
	queued.Store(true)
	p.awaitSent(queuedWords)

	p.enter("clear the grass")
	p.choose("❯ 1. Yes", "Down")
	p.choose("❯ 2. Yes", "Down")
	p.choose("❯ 3. No", "Tab")
	p.enter(refusalWords)
	p.awaitSent(refusalWords)

	p.enter("plan the grafts")
	p.choose("Type something", "3")
	p.enter(answeredWords)
	p.closeAndCheck()
}

const rootstocks = `"options":[{"label":"dwarf","description":"small"},{"label":"tall","description":"big"}]`

// Codex takes the words for a refusal as the next prompt, and asks questions only in plan mode.
func TestCodexKeepsThePersonsWords(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	config := contents(t, h.Path(".codex/config.toml"))
	h.WriteFile(".codex/config.toml", config+fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", h.Work))
	var queued atomic.Bool
	h.Script("prune the rows", rig.Until(queued.Load))
	h.Script("clear the grass", rig.Call("apply_patch", "*** Begin Patch\n*** Add File: grass\n+x\n*** End Patch\n"))
	h.Script("plan the grafts", rig.Call("request_user_input",
		`{"questions":[{"id":"stock","question":"Which rootstock?","header":"Stock",`+rootstocks+`}]}`))

	p := newPane(t, h, "codex --sandbox read-only --ask-for-approval on-request")
	p.choose("Use existing model", "Down")
	p.choose("› 2.", "Enter")
	p.await("for shortcuts")
	p.openWithPaste()

	p.enter("prune the rows")
	p.awaitSent("prune the rows")
	p.enter(queuedWords)
	p.await("to be submitted")
	queued.Store(true)
	p.await(rig.Reply(queuedWords))

	p.enter("clear the grass")
	p.choose("Would you like to make", "Escape")
	p.enter(refusalWords)
	p.await(rig.Reply(refusalWords))

	p.enter("/plan plan the grafts")
	p.choose("Which rootstock?", "Tab")
	p.enter(answeredWords)
	p.closeAndCheck()
}

// Gemini takes the words for a refusal as the next prompt.
func TestGeminiKeepsThePersonsWords(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	var queued atomic.Bool
	h.Script("prune the rows", rig.Until(queued.Load))
	h.Script("clear the grass", rig.Call("write_file", `{"file_path":"grass","content":"x"}`))
	h.Script("plan the grafts",
		rig.Call("ask_user", `{"questions":[{"type":"text","question":"Which rootstock?","header":"Stock"}]}`))

	p := newPane(t, h, "gemini")
	p.await("Type your message")
	p.openWithPaste()

	p.enter("prune the rows")
	p.awaitSent("prune the rows")
	p.enter(queuedWords)
	p.await("Queued")
	queued.Store(true)
	p.await(rig.Reply(queuedWords))

	p.enter("clear the grass")
	p.choose("Apply this change", "Escape")
	p.enter(refusalWords)
	p.await(rig.Reply(refusalWords))

	p.enter("plan the grafts")
	p.await("Enter your response")
	p.enter(answeredWords)
	p.closeAndCheck()
}

func TestCodexSubagentDoesNotRetellItsParent(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	h.Script("survey the pond",
		rig.Call("multi_agent_v1.spawn_agent", `{"message":"count the frogs","fork_context":true}`),
		rig.Until(func() bool {
			return slices.ContainsFunc(h.Requests(), func(r rig.Request) bool { return r.Prompt == "count the frogs" })
		}))
	id := codexSession(h, "survey the pond")
	h.Run("scrollback", "snapshot")
	wantAll(t, "the subagent's request", h.Sent("count the frogs"), "survey the pond")
	wantAll(t, "the subagents", h.Run("scrollback", "show", id, "--agents"), "task    count the frogs")
	findSession(t, h, "survey the pond")
}
