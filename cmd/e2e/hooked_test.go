//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"scrollback/cmd/internal/rig"
)

// A fileClient is how to drive one of the clients whose sessions are files.
type fileClient struct {
	name        string
	sessions    string   // the directory under the home that holds them
	credentials []string // the files under the home in which it may keep some, apart from its settings
	oneTurn     []string // the arguments that run one turn, before its prompt
	// work makes the model write pond.txt in dir and edit it, and give a subagent the task "count the frogs".
	work        func(dir string) []rig.Step
	hasSubagent bool
	shell       string // the name of the tool that runs a command
}

var fileClients = []fileClient{
	{
		name: "copilot", sessions: ".copilot/session-state", oneTurn: []string{"--allow-all", "-p"},
		credentials: []string{".copilot/mcp-oauth-config/tokens.json"}, hasSubagent: true, shell: "bash",
		work: func(dir string) []rig.Step {
			return []rig.Step{
				rig.Call("create", `{"path":"`+dir+`/pond.txt","file_text":"one heron\n"}`),
				rig.Call("edit", `{"path":"`+dir+`/pond.txt","old_str":"one","new_str":"a grey"}`),
				rig.Call("task", `{"name":"frogs","description":"Frogs","prompt":"count the frogs",`+
					`"agent_type":"general-purpose","mode":"sync"}`),
			}
		},
	},
	{
		name: "pi", sessions: ".pi/agent/sessions", oneTurn: []string{"-p"},
		credentials: []string{".pi/agent/auth.json"}, shell: "bash",
		work: func(string) []rig.Step {
			return []rig.Step{
				rig.Call("write", `{"path":"pond.txt","content":"one heron\n"}`),
				rig.Call("edit", `{"path":"pond.txt","edits":[{"oldText":"one","newText":"a grey"}]}`),
			}
		},
	},
	{
		name: "qwen", sessions: ".qwen/projects", oneTurn: []string{"--yolo", "-p"},
		credentials: []string{".qwen/oauth_creds.json", ".qwen/mcp-oauth-tokens.json", ".qwen/.env"},
		hasSubagent: true, shell: "run_shell_command",
		work: func(dir string) []rig.Step {
			return []rig.Step{
				rig.Call("write_file", `{"file_path":"`+dir+`/pond.txt","content":"one heron\n"}`),
				rig.Call("edit", `{"file_path":"`+dir+`/pond.txt","old_string":"one","new_string":"a grey"}`),
				rig.Call("agent", `{"description":"Frogs","prompt":"count the frogs",`+
					`"subagent_type":"general-purpose","run_in_background":false}`),
			}
		},
	},
}

// Nothing but the installed hook takes a snapshot before the session is deleted.
func TestHookedSessionResumesAfterRestore(t *testing.T) {
	for _, c := range fileClients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t)
			h.Add(c.name)
			for _, name := range c.credentials {
				h.WriteFile(name, `{"planted":{"type":"api_key","key":"`+rig.Key+`"}}`)
			}
			h.Run("scrollback", "install", "--client", c.name)
			h.Script("first turn", c.work(h.Work)...)
			h.Run(c.name, append(c.oneTurn, "first turn")...)
			awaitHooks(t, h, c.name, "first turn")
			wantNoCredentials(t, h)

			id := findSession(t, h, "first turn")
			wantSame := keepContents(t, transcriptsIn(t, h.Path(c.sessions))...)
			check(t, os.RemoveAll(h.Path(c.sessions)))
			wantAll(t, "log", h.Run("scrollback", "log", "--json"), id, `"on_disk":false`)
			wantAll(t, "cat", h.Run("scrollback", "cat", "pond.txt"), "a grey heron\n")
			history := []string{rig.Reply("first turn"), "a grey"}
			if c.hasSubagent {
				wantAll(t, "the subagents", h.Run("scrollback", "show", id, "--agents"), rig.Reply("count the frogs"))
				history = append(history, rig.Reply("count the frogs"))
			}
			h.Run("scrollback", "restore", id)
			wantSame()
			h.Run("scrollback", append(append([]string{"resume", id, "--"}, c.oneTurn...), "next turn")...)
			wantAll(t, "the request", h.Sent("next turn"), history...)
			awaitHooks(t, h, c.name, "next turn")

			// The old directory is there again, so that a client which goes by that would be seen to use it.
			check(t, os.RemoveAll(h.Path(c.sessions)))
			old := h.Work
			moveProject(t, h)
			check(t, os.Mkdir(old, 0o700))
			h.Script("last turn", rig.Call(c.shell, `{"command":"touch here","description":"Mark the directory"}`))
			h.Run("scrollback", append(append([]string{"resume", id, "--project-dir", h.Work, "--"}, c.oneTurn...), "last turn")...)
			wantAll(t, "the request", h.Sent("last turn"), append(history, rig.Reply("next turn"))...)
			if !exists(filepath.Join(h.Work, "here")) {
				t.Error("the client did not work in the moved project")
			}
		})
	}
}

// awaitHooks waits until the reply to a prompt is archived and the hooks' workers have left.
// It then checks that status takes the client's hooks to work.
func awaitHooks(t *testing.T, h *rig.Home, client, prompt string) {
	t.Helper()
	h.Await("a hook to archive the reply to "+prompt, func() bool {
		return h.Command("scrollback", "grep", "--in", "reply", "-F", rig.Reply(prompt)).Run() == nil
	})
	h.Await("the hooks' workers to leave", func() bool {
		processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, name := range processes {
			if line, _ := os.ReadFile(name); strings.Contains(string(line), "__hook") && strings.Contains(string(line), h.Dir) {
				return false
			}
		}
		return true
	})
	status := gjson.Get(h.Run("scrollback", "status", "--json"), `clients.#(client=="`+client+`")`)
	wantAll(t, "the client's status", status.Raw, `"archived":"every-turn"`, `"state":"ok"`, `"last_run"`)
}

// wantNoCredentials fails the test if the key that all clients are given is in any archived file.
func wantNoCredentials(t *testing.T, h *rig.Home) {
	t.Helper()
	search := h.Command("scrollback", "grep", "--raw", "-F", rig.Key)
	if hits, _ := search.Output(); search.ProcessState.ExitCode() != 1 {
		t.Fatalf("the key is in the archive, or could not be looked for:\n%s", hits)
	}
}

// transcriptsIn lists the files of JSON lines below dir.
func transcriptsIn(t *testing.T, dir string) []string {
	t.Helper()
	var names []string
	check(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		if filepath.Ext(name) == ".jsonl" {
			names = append(names, name)
		}
		return err
	}))
	if len(names) == 0 {
		t.Fatalf("there is no transcript in %s", dir)
	}
	return names
}

func TestGeminiHooksFire(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	settings := "// The client allows comments.\n" + contents(t, h.Path(".gemini/settings.json"))
	h.WriteFile(".gemini/settings.json", settings)
	h.Run("scrollback", "install", "--client", "gemini")
	h.Run("gemini", "-p", "first turn")
	awaitHooks(t, h, "gemini", "first turn")
	wantNoCredentials(t, h)
	h.Run("scrollback", "uninstall")
	if now := contents(t, h.Path(".gemini/settings.json")); now != settings {
		t.Errorf("uninstall left\n%s", now)
	}
}

// Until the hooks are trusted the client skips them, and status must not take them to work.
func TestCodexHooksFireOnceTrusted(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	wantAll(t, "install", h.Run("scrollback", "install", "--client", "codex"), "Hooks need review")
	h.Run("codex", "exec", "--skip-git-repo-check", "first turn")
	status, _ := h.Command("scrollback", "status").Output()
	wantAll(t, "status", string(status), "NOT PROTECTED", "did not fire", "only once you trust it")

	// The flag stands in for the answer that a person gives in the client's full-screen interface.
	h.Run("codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "next turn")
	awaitHooks(t, h, "codex", "next turn")
	wantNoCredentials(t, h)
}
