//go:build e2e && sessions

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"scrollback/cmd/internal/rig"
)

// TestWriteBenchmarkSessions has the real client write what `make bench` takes
// sizes of, into $SESSIONS: 100 short sessions, a long one that reads the Go
// sources in $SOURCES, and a fork of that.
func TestWriteBenchmarkSessions(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if os.Getenv("SESSIONS") == "" {
		t.Fatal("run this through `make bench`")
	}
	keep := func(h *rig.Home, name string) {
		must(os.CopyFS(filepath.Join(os.Getenv("SESSIONS"), name, "projects"), os.DirFS(h.Path(".claude/projects"))))
	}

	h := rig.NewHome(t)
	sources, err := filepath.Glob(filepath.Join(os.Getenv("SOURCES"), "*.go"))
	must(err)
	for turn := range 10 {
		prompt, steps := fmt.Sprintf("explain part %d of the package", turn), []rig.Step{}
		for _, source := range sources[turn*6 : turn*6+6] {
			path, err := json.Marshal(source)
			must(err)
			steps = append(steps, rig.Call("Read", fmt.Sprintf(`{"file_path":%s,"limit":700}`, path)))
		}
		h.Script(prompt, steps...)
		h.Run("claude", "--allowedTools=Read", []string{"--session-id", "--resume"}[min(turn, 1)], claudeID, "-p", prompt)
	}
	keep(h, "parent")
	parent := onlyFile(t, h, claudeTranscript)
	h.Run("claude", "--resume", claudeID, "--fork-session", "-p", "try it another way")
	if !strings.Contains(h.Sent("try it another way"), "explain part 0") {
		t.Fatal("the fork does not hold its parent's first turn")
	}
	must(os.RemoveAll(strings.TrimSuffix(parent, ".jsonl")))
	must(os.Remove(parent))
	keep(h, "fork")

	h = rig.NewHome(t)
	for i := range 100 {
		h.Work = h.Path(fmt.Sprint("project", i%7))
		must(os.MkdirAll(h.Work, 0o700))
		h.Run("claude", "-p", fmt.Sprintf("a short question, number %d", i))
	}
	keep(h, "short")
}
