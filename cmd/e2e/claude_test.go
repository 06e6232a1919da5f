//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/cmd/internal/rig"
)

const (
	claudeID         = "5c0ffee0-1111-4111-8111-111111111111"
	claudeTranscript = ".claude/projects/*/" + claudeID + ".jsonl"
	claudeSubagent   = ".claude/projects/*/" + claudeID + "/subagents/*.jsonl"
	claudeSpill      = ".claude/projects/*/" + claudeID + "/tool-results/*"
	claudeTools      = "--allowedTools=Bash,Agent"
)

// scriptBusyTurn gives the turn a subagent and an output too large for the transcript.
func scriptBusyTurn(h *rig.Home, prompt string) {
	h.Script(prompt,
		rig.Call("Bash", `{"command":"seq 100001 120000"}`),
		rig.Call("Agent", `{"subagent_type":"general-purpose","description":"Count","prompt":"count the frogs","run_in_background":false}`))
}

func TestClaudeResumesAfterItsSweep(t *testing.T) {
	for name, moved := range map[string]bool{"in place": false, "project-dir": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t)
			scriptBusyTurn(h, "first turn")
			h.Run("claude", claudeTools, "--session-id", claudeID, "-p", "first turn")
			sessionFiles := func() []string {
				return []string{onlyFile(t, h, claudeTranscript), onlyFile(t, h, claudeSubagent), onlyFile(t, h, claudeSpill)}
			}
			written := sessionFiles()
			var want []string
			for _, name := range written {
				want = append(want, contents(t, name))
			}
			// The archive holds the old mtimes, which a restore must not bring back.
			expire(t, h.Path(".claude/projects"))
			h.Run("scrollback", "snapshot")

			sweep(t, h, "first sweep")
			if slices.ContainsFunc(written, exists) {
				t.Fatal("the sweep kept some of the session")
			}
			wantAll(t, "grep", h.Run("scrollback", "grep", "--json", "^119999$"), claudeID)
			restore := []string{"restore", findSession(t, h, "count the frogs")}
			if moved {
				moveProject(t, h)
				restore = append(restore, "--project-dir", h.Work)
			}
			h.Run("scrollback", restore...)

			sweep(t, h, "second sweep")
			for i, name := range sessionFiles() {
				if contents(t, name) != want[i] || strings.Contains(name, "-moved-here-work/") != moved {
					t.Fatalf("%s is not what the client wrote, or is in the wrong project", name)
				}
			}
			h.Run("claude", "--resume", claudeID, "-p", "next turn")
			wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"), rig.Reply("count the frogs"), "100001")
		})
	}
}

// expire makes a tree older than the client's 30 days.
func expire(t *testing.T, root string) {
	t.Helper()
	old := time.Now().AddDate(0, 0, -40)
	check(t, filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(name, old, old)
	}))
}

// sweep keeps a new session waiting until the client's retention sweep has
// run. Expired decoys in the first and last projects show that it did.
func sweep(t *testing.T, h *rig.Home, prompt string) {
	t.Helper()
	var decoys []string
	for _, project := range []string{"--first", "zz-last"} {
		name := ".claude/projects/" + project + "/decoy.jsonl"
		h.WriteFile(name, "{}\n")
		expire(t, h.Path(name))
		decoys = append(decoys, h.Path(name))
	}
	marker := h.Path(".claude/.last-cleanup")
	check(t, os.RemoveAll(marker))
	h.Script(prompt, rig.Until(func() bool { return exists(marker) && !slices.ContainsFunc(decoys, exists) }))
	h.Run("claude", "-p", prompt)
}

// A liveClaude is a client that stays up between turns.
type liveClaude struct {
	*rig.Process
	t      *testing.T
	h      *rig.Home
	output *bufio.Reader
}

func startClaude(t *testing.T, h *rig.Home) liveClaude {
	p := h.Start("claude", claudeTools, "--session-id", claudeID, "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json")
	return liveClaude{p, t, h, bufio.NewReader(p.Stdout)}
}

// turn returns once the turn has ended and its reply is on disk.
func (c liveClaude) turn(prompt string) {
	c.t.Helper()
	_, err := fmt.Fprintf(c.Stdin, `{"type":"user","message":{"role":"user","content":%q}}`+"\n", prompt)
	check(c.t, err)
	for line := ""; gjson.Get(line, "type").Str != "result"; {
		line, err = c.output.ReadString('\n')
		check(c.t, err)
	}
	c.h.Await("the reply to reach the disk", func() bool {
		names, _ := filepath.Glob(c.h.Path(claudeTranscript)) // the pattern is valid
		return len(names) == 1 && strings.Contains(contents(c.t, names[0]), rig.Reply(prompt))
	})
}

func (c liveClaude) exit() {
	c.t.Helper()
	check(c.t, c.Stdin.Close())
	_, err := io.Copy(io.Discard, c.output)
	check(c.t, err)
	c.Kill()
}

// The client's entry must read as this system's own, or it would be neither alive nor dead.
func TestClaudeCountsAsRunningUntilItIsKilled(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	client := startClaude(t, h)
	client.turn("first turn")
	h.Run("scrollback", "snapshot")
	refusal, _ := h.Command("scrollback", "restore", "--force", claudeID).CombinedOutput()
	wantAll(t, "restore", string(refusal), "it is running in process")
	client.Kill()
	check(t, os.Remove(onlyFile(t, h, claudeTranscript)))
	h.Run("scrollback", "restore", claudeID)
}

// installBesideClaude runs `scrollback install` in a home in which Claude Code is
// present, as it is once it has been started. Only such a client gets hooks.
func installBesideClaude(h *rig.Home, flags ...string) {
	h.WriteFile(".claude/settings.json", "{}\n")
	h.Run("scrollback", append([]string{"install"}, flags...)...)
}

func TestHooksAloneArchiveTheLastByte(t *testing.T) {
	converse := func(t *testing.T, h *rig.Home, end func(liveClaude)) {
		scriptBusyTurn(h, "first turn")
		client := startClaude(t, h)
		client.turn("first turn")
		client.turn("last turn")
		end(client)
	}
	for name, end := range map[string]func(liveClaude){"exit": liveClaude.exit, "killed": liveClaude.Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t)
			installBesideClaude(h, "--no-schedule")
			converse(t, h, end)
			subagent := onlyFile(t, h, claudeSubagent)
			for id, name := range map[string]string{
				claudeID: onlyFile(t, h, claudeTranscript),
				strings.TrimSuffix(filepath.Base(subagent), ".jsonl"): subagent,
			} {
				// Off a terminal, show takes no snapshot of its own.
				h.Await("the archive to hold all of "+name, func() bool {
					archived, err := h.Command("scrollback", "show", "--raw", id).Output()
					return err == nil && string(archived) == contents(t, name)
				})
			}

			bare := rig.NewHome(t)
			converse(t, bare, end)
			if got, want := len(h.Requests()), len(bare.Requests()); got != want {
				t.Errorf("%d requests with the hooks, %d without", got, want)
			}
		})
	}
}

func TestRepairAfterARecordIsDestroyed(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	client := startClaude(t, h)
	client.turn("earliest turn")
	// The client itself bridges a gap between records under 5 seconds apart.
	var asked time.Time
	h.Script("middle turn", rig.Until(func() bool {
		if asked.IsZero() {
			asked = time.Now()
		}
		return time.Since(asked) > 7*time.Second
	}))
	client.turn("middle turn")
	client.exit()

	name := onlyFile(t, h, claudeTranscript)
	lines := strings.Split(contents(t, name), "\n")
	reply := slices.IndexFunc(lines, func(line string) bool {
		return gjson.Get(line, "message.content.0.text").Str == rig.Reply("middle turn")
	})
	parent := gjson.Get(lines[reply], "parentUuid").Str
	victim := slices.IndexFunc(lines, func(line string) bool { return gjson.Get(line, "uuid").Str == parent })
	lines[victim] = strings.Repeat("\x00", len(lines[victim]))
	check(t, os.WriteFile(name, []byte(strings.Join(lines, "\n")), 0o600))

	wantRepairToRecover(t, h, "middle turn")
}

func TestRepairAfterALiveTranscriptIsDeleted(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	client := startClaude(t, h)
	client.turn("earliest turn")
	h.Run("scrollback", "snapshot")
	check(t, os.Remove(onlyFile(t, h, claudeTranscript)))
	client.turn("later turn")
	client.exit()

	wantRepairToRecover(t, h, "later turn")
}

// wantRepairToRecover checks that the client has lost the earliest turn, and
// has it back after a repair, along with every later one.
func wantRepairToRecover(t *testing.T, h *rig.Home, surviving string) {
	t.Helper()
	h.Run("claude", "--resume", claudeID, "-p", "damaged turn")
	if strings.Contains(h.Sent("damaged turn"), "earliest turn") {
		t.Fatal("the damage cost the client nothing")
	}
	h.Run("scrollback", "snapshot")
	h.Run("scrollback", "restore", "--repair", claudeID)
	h.Run("claude", "--resume", claudeID, "-p", "repaired turn")
	wantAll(t, "the request", h.Sent("repaired turn"), rig.Reply("earliest turn"), rig.Reply(surviving), rig.Reply("damaged turn"))
}
