//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"scrollback/cmd/internal/rig"
)

// A pane is an 80-column terminal in a tmux server of the test's own.
type pane struct {
	t *testing.T
	h *rig.Home
}

func newPane(t *testing.T, h *rig.Home, command string) pane {
	p := pane{t, h}
	p.tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", h.Work, command+"; echo EXIT $?; cat")
	t.Cleanup(func() { p.tmux("kill-server") })
	return p
}

func (p pane) tmux(args ...string) string {
	p.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", p.h.Path("tmux")}, args...)...)
	cmd.Env = p.h.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (p pane) press(keys ...string) { p.tmux(append([]string{"send-keys"}, keys...)...) }

// see waits for the screen to show each text, and returns it.
func (p pane) see(texts ...string) (screen string) {
	p.t.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for _, text := range texts {
		for ; !strings.Contains(screen, text); screen = p.tmux("capture-pane", "-p") {
			if time.Now().After(deadline) {
				p.t.Fatalf("the screen lacks %q:\n%s", text, screen)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	return screen
}

// madeUpTurns returns a transcript in which the user and the model take turns to say texts.
func madeUpTurns(session, project string, day int, texts ...string) string {
	var lines strings.Builder
	for i, text := range texts {
		fmt.Fprintf(&lines, `{"type":%q,"uuid":"%s-%d","parentUuid":"%[2]s-%[4]d","sessionId":%[2]q,"cwd":%[5]q,"timestamp":"2026-03-%02[6]dT10:00:00Z","message":{"content":"%[7]s"}}`+"\n",
			[]string{"user", "assistant"}[i%2], session, i+1, i, project, day, text)
	}
	return lines.String()
}

func TestPicker(t *testing.T) {
	h := rig.NewHome(t)
	const folder = ".claude/projects/-p/"
	wide := []string{strings.Repeat("กำลังทำน้ำ", 9), strings.Repeat("주문 처리 ", 9), strings.Repeat("🚀 ship ❤️ 👍🏽 ", 9)}
	for i, project := range []string{"/srv/น้ำทำน้ำทำน้ำทำน้ำทำน้ำทำ", "/srv/한국어", "/srv/🚀"} {
		id := fmt.Sprint("wide000", i)
		h.WriteFile(folder+id+".jsonl", madeUpTurns(id, project, 9-i, wide[i]))
	}
	long := []string{"study the herons"}
	for n := range 30_000 {
		long = append(long, fmt.Sprint("sighting ", n))
	}
	h.WriteFile(folder+"herons01.jsonl", madeUpTurns("herons01", h.Work, 5, long...))
	h.WriteFile(folder+"herons01/subagents/agent-a1.jsonl", madeUpTurns("a1", h.Work, 5, "count the frogs", "Seven of them."))
	h.WriteFile(folder+"herons01/subagents/agent-a2.jsonl", madeUpTurns("a2", h.Work, 5, "count the newts", "One axolotl, no newt."))
	h.WriteFile(folder+"swept001.jsonl", madeUpTurns("swept001", h.Work, 4, "an old chat"))
	h.WriteFile(folder+"crashed1.jsonl", madeUpTurns("crashed1", "/srv/x", 3, "unfinished work")+
		`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"Bash"}]}}`+"\n"+
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c","content":"`+strings.Repeat(`ok\n`, 99)+`a stray pike`+strings.Repeat(`\nok`, 99)+`"}]}}`+"\n")
	h.WriteFile(".claude/sessions/4194000.json", `{"pid":4194000,"sessionId":"crashed1","status":"busy","updatedAt":1772532000000}`)
	h.Run("scrollback", "snapshot")
	check(t, os.Remove(h.Path(folder+"swept001.jsonl")))

	p := newPane(t, h, "scrollback")
	rows := strings.Split(p.see("6 sessions", "gone        an old chat", "cut off     unfinished work", "+2 study the herons", "enter resume"), "\n")
	for i, start := range []string{"กำลังทำน้ำ", "주문 처리", "🚀 ship"} {
		before, _, _ := strings.Cut(rows[1+i], " "+start)
		if ansi.StringWidthWc(before) != 41 || !strings.HasSuffix(rows[1+i], "…") || ansi.StringWidthWc(rows[1+i]) > 80 {
			t.Errorf("this row is out of line, or runs off the screen:\n%s", rows[1+i])
		}
	}
	p.press("처리")
	p.see("1 session", "prompt, line 1 of wide0001")
	p.press("C-u", "C-t")
	p.see("2 sessions in ")
	p.press("C-t", "AXOLOTL")
	p.see("reply, line 2 of herons01/agent-a2", "One axolotl, no newt.")
	p.press("Tab")
	p.see("1 subagent of herons01", "count the newts")
	p.press("C-u")
	p.see("2 subagents of herons01", "Seven of them.")
	p.press("Enter")
	p.see("── reply  line 2", "Seven of them.")
	p.press("q", "Left", "C-u", "sighting 20000")
	p.see("line 20002 of herons01")
	p.press("C-o") // far more rows than the reader holds at once
	p.see("── reply  line 20002")
	p.press("G")
	p.see("sighting 29999")
	p.press("g")
	p.see("session    herons01")
	p.press("q", "C-u", "stray pike")
	p.see("tool-output, line 3 of crashed1")
	p.press("C-o")
	p.see("│ a stray pike")
	p.press("C-c")
	p.see("EXIT 0")
}

func TestPickerShowsClientsAndFoldsEmptySessions(t *testing.T) {
	h := rig.NewHome(t)
	h.WriteFile(".claude/projects/-p/worked01.jsonl", madeUpTurns("worked01", "/srv/shop", 5, "count the stock"))
	h.WriteFile(".claude/projects/-p/nothing1.jsonl", "")
	h.WriteFile(".gemini/tmp/shop/chats/session-1.jsonl", `{"sessionId":"gemini01"}
{"id":"m","type":"user","timestamp":"2026-03-04T10:00:00Z","content":"sweep the floor"}
`)
	p := newPane(t, h, "scrollback")
	screen := p.see("2 sessions, 1 empty hidden", "2026-03-05 claude /srv/shop", "2026-03-04 gemini shop")
	if strings.Contains(screen, "(empty)") {
		t.Errorf("the empty session is listed:\n%s", screen)
	}
	p.press("C-e")
	p.see("3 sessions", "(empty)")
	p.press("gemini")
	p.see("1 session", "sweep the floor")
}

func TestPickerResumesTheRealClient(t *testing.T) {
	h := rig.NewHome(t)
	h.Run("claude", "-p", "remember the egret")
	h.Run("scrollback", "snapshot")
	check(t, os.RemoveAll(h.Path(".claude/projects")))
	h.WriteFile(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, rig.Key, h.Work))
	p := newPane(t, h, "cd / && scrollback")
	p.see("gone        remember the egret")
	p.press("Enter")
	p.see("Claude Code", rig.Reply("remember the egret"))
	p.press("which bird")
	p.see("which bird")
	p.press("Enter")
	p.see(rig.Reply("which bird"))
	wantAll(t, "the resumed request", h.Sent("which bird"), rig.Reply("remember the egret"), h.Work)
}

func TestPickerRanksAsYouType(t *testing.T) {
	h := rig.NewHome(t)
	const folder = ".claude/projects/-p/"
	h.WriteFile(folder+"reinst01.jsonl", madeUpTurns("reinst01", h.Work, 3, "my tool is stale", "Reinstalling it skips the cache of uv."))
	h.WriteFile(folder+"warming1.jsonl", madeUpTurns("warming1", h.Work, 5, "speed up the page", "I added a cache."))
	h.WriteFile(folder+"unrelate.jsonl", madeUpTurns("unrelate", h.Work, 7, "water the ferns"))

	p := newPane(t, h, "scrollback pick cached")
	p.see("search: cached", "2 sessions", "> 2026-03-05", "I added a cache.")
	p.press(" reinsta")
	p.see("2 sessions", "> 2026-03-03", "reply, line 2 of reinst01")
	p.press("Down", "C-o")
	p.see("── reply  line 2", "I added a cache.")
	// A key that chooses waits for the ranking of what was typed before it.
	p.press("q", "C-u", "fern", "C-o")
	p.see("── prompt  line 1", "water the ferns")
}
