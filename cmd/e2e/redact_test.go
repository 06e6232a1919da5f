//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"scrollback/cmd/internal/rig"
)

// A leak is a made-up token that is pasted into a session of a real client.
type leak struct {
	*rig.Home
	t     *testing.T
	token string
}

func newLeak(t *testing.T) leak {
	t.Parallel()
	return leak{rig.NewHome(t), t, "gh" + "p_" + (rand.Text() + rand.Text())[:36]}
}

// spill returns a command whose output is too long for a transcript, with the token in its middle.
func (l leak) spill() string { return "seq 100001 110000; echo " + l.token + "; seq 110001 120000" }

// holders lists the files below dir that hold the token.
func (l leak) holders(dir string) (paths []string) {
	check(l.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(contents(l.t, path), l.token) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// redact archives and pushes the session, redacts the finding, and pushes again. It fails if the archive or a fresh
// clone holds the token then, or a file in the home does that redact has not named. It returns those that it has.
func (l leak) redact(wantIn ...string) (named []string) {
	l.t.Helper()
	remote := filepath.Join(l.t.TempDir(), "backup.git")
	l.Run("scrollback", "remote", "add", "--no-encryption", remote)
	l.Run("scrollback", "push")
	findings, _ := l.Command("scrollback", "secrets", "--json").Output() // its status is 3
	finding := gjson.GetBytes(findings, `..#(kind=="github-token")`)
	wantAll(l.t, "the finding", finding.Raw, wantIn...)

	redact := l.Command("scrollback", "redact", "--yes", "--json", finding.Get("id").Str)
	rows, _ := redact.Output()
	for _, row := range gjson.GetBytes(rows, "..#(problem)#.path").Array() {
		named = append(named, row.Str)
	}
	if status := redact.ProcessState.ExitCode(); status != 3*min(len(named), 1) {
		l.t.Fatalf("redact: exit status %d\n%s", status, rows)
	}
	l.Run("scrollback", "push")
	l.Run("scrollback", "clone", "--no-encryption", remote, "--archive", l.Path("clone"))
	for _, archive := range []string{l.Path(".local/share/scrollback"), l.Path("clone")} {
		l.Run("scrollback", "verify", "--archive", archive)
		l.Run("scrollback", "grep", "--raw", "-F", "[redacted]", "--archive", archive)
		if grep := l.Command("scrollback", "grep", "--raw", "-F", l.token, "--archive", archive); grep.Run() == nil {
			l.t.Fatalf("%s holds the token", archive)
		}
	}
	for _, path := range l.holders(l.Dir) {
		if !slices.Contains(named, path) {
			l.t.Fatalf("%s holds the token, and redact did not name it:\n%s", path, rows)
		}
	}
	return named
}

// wantResumed fails unless the request for the next turn has the earlier one, without the token.
func (l leak) wantResumed(more ...string) {
	l.t.Helper()
	request := l.Sent("next turn")
	wantAll(l.t, "the request", request, append(more, rig.Reply("first turn, with [redacted]"))...)
	if strings.Contains(request, l.token) {
		l.t.Fatal("the request has the token")
	}
}

func TestClaudeResumesAfterRedact(t *testing.T) {
	l := newLeak(t)
	l.Script("first turn",
		rig.Call("Bash", fmt.Sprintf(`{"command":%q}`, l.spill())),
		rig.Call("Agent", `{"subagent_type":"general-purpose","description":"Count","prompt":"count the frogs with `+l.token+`","run_in_background":false}`))
	l.Run("claude", claudeTools, "--session-id", claudeID, "-p", "first turn, with "+l.token)
	// The mock does not think, so the reply is given a signed block here.
	transcript := onlyFile(t, l.Home, claudeTranscript)
	const reply = `{"type":"text","text":"Mock reply to: first turn`
	thought := `{"type":"thinking","thinking":"I keep ` + l.token + `","signature":"EqSigned"},`
	check(t, os.WriteFile(transcript, []byte(strings.ReplaceAll(contents(t, transcript), reply, thought+reply)), 0o600))

	if named := l.redact("/subagents/", "/tool-results/"); len(named) > 0 {
		t.Fatalf("not cleaned: %q", named)
	}
	l.Run("claude", "--resume", claudeID, "-p", "next turn")
	l.wantResumed(rig.Reply("count the frogs with [redacted]"), "I keep [redacted]")
	if strings.Contains(l.Sent("next turn"), "EqSigned") {
		t.Fatal("the request has the signature of a block that has changed")
	}
}

func TestGeminiResumesAfterRedact(t *testing.T) {
	l := newLeak(t)
	l.Script("first turn",
		rig.Call("run_shell_command", fmt.Sprintf(`{"command":%q}`, l.spill())),
		rig.Call("invoke_agent", `{"agent_name":"generalist","prompt":"count the frogs with `+l.token+`"}`))
	l.Script("count the frogs", rig.Call("complete_task", `{"result":{"response":"Seven frogs."}}`))
	l.Run("gemini", "--yolo", "-p", "first turn, with "+l.token)
	if named := l.redact("/tool-outputs/"); len(named) > 0 {
		t.Fatalf("not cleaned: %q", named)
	}
	l.Run("scrollback", "resume", findSession(t, l.Home, "first turn"), "--", "-p", "next turn")
	l.wantResumed("Seven frogs.")
}

// Codex also keeps a session's text in databases of its own, which are named.
func TestCodexResumesAfterRedact(t *testing.T) {
	l := newLeak(t)
	id := codexSession(l.Home, "first turn, with "+l.token)
	named := l.redact("rollout-")
	t.Logf("named: %q", named)
	if slices.ContainsFunc(named, func(path string) bool { return !strings.Contains(path, ".sqlite") }) {
		t.Fatalf("not cleaned: %q", named)
	}
	codexExec(l.Home, "resume", id, "next turn")
	l.wantResumed()
}

func TestOpencodeResumesAfterRedact(t *testing.T) {
	l := newLeak(t)
	l.Add("opencode")
	l.Run("opencode", "run", "first turn, with "+l.token)
	wantAll(t, "what is not cleaned", strings.Join(l.redact("opencode.db"), " "), "opencode.db")
	id := findSession(t, l.Home, "first turn")
	l.Run("opencode", "session", "delete", id)
	l.Run("scrollback", "restore", id)
	l.Run("opencode", "run", "--session", id, "next turn")
	wantAll(t, "the request", l.Sent("next turn"), "Mock reply to:", "first turn, with [redacted]")
	if strings.Contains(l.Sent("next turn"), l.token) {
		t.Fatal("the request has the token")
	}
}

func TestTheRecoveryScriptAppliesRedactions(t *testing.T) {
	t.Parallel()
	const frozen, transcript = "../../testdata/format-2", "/projects/-src-shop/aaaaaaaa-0000-4000-8000-000000000001.jsonl"
	dir := t.TempDir()
	for _, args := range [][]string{
		{"git", "clone", "--quiet", "--mirror", frozen + "/remote.bundle", dir + "/mirror"},
		{"python3", "../../docs/recover.py", dir + "/mirror", "none", dir + "/out"},
	} {
		if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, output)
		}
	}
	for host, want := range map[string]string{"desk": "/session-before.jsonl", "laptop": "/want/claude" + transcript} {
		recovered, _ := filepath.Glob(dir + "/out/" + host + "-*/claude" + transcript + "*") // the pattern is valid
		if len(recovered) != 1 || contents(t, recovered[0]) != contents(t, frozen+want) {
			t.Errorf("%s: %q is not the redacted transcript", host, recovered)
		}
	}
}
