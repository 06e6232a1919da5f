//go:build e2e

package e2e

import (
	"os"
	"testing"

	"scrollback/cmd/internal/rig"
)

// reinstallGemini removes all but the settings: its list of projects too.
func reinstallGemini(t *testing.T, h *rig.Home) {
	t.Helper()
	settings := contents(t, h.Path(".gemini/settings.json"))
	check(t, os.RemoveAll(h.Path(".gemini")))
	h.WriteFile(".gemini/settings.json", settings)
}

func TestGeminiResumesAfterRestore(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	h.Script("first turn",
		rig.Call("write_file", `{"file_path":"pond.txt","content":"heron"}`),
		rig.Call("run_shell_command", `{"command":"seq 100001 120000"}`),
		rig.Call("invoke_agent", `{"agent_name":"generalist","prompt":"count the frogs"}`))
	h.Script("count the frogs", rig.Call("complete_task", `{"result":{"response":"Seven frogs."}}`))
	h.Run("gemini", "--yolo", "-p", "first turn")
	wantSame := keepContents(t,
		onlyFile(t, h, ".gemini/tmp/*/chats/*.jsonl"),
		onlyFile(t, h, ".gemini/tmp/*/chats/*/*.jsonl"),
		onlyFile(t, h, ".gemini/tmp/*/tool-outputs/*/*"))
	h.Run("scrollback", "snapshot")
	reinstallGemini(t, h)

	id := findSession(t, h, "first turn")
	if parent := findSession(t, h, "count the frogs"); parent != id {
		t.Fatalf("the subagent of %s is in %s", id, parent)
	}
	wantAll(t, "log", h.Run("scrollback", "log", "--json"), `"title":"first turn"`, `"subagents":1`, `"on_disk":false`)
	wantAll(t, "blame", h.Run("scrollback", "blame", "--json", "pond.txt"), id, `"action":"write"`)
	h.Run("scrollback", "restore", id)
	wantSame()
	h.Run("scrollback", "resume", id, "--", "-p", "next turn")
	wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"), "Seven frogs.")
}

// The moved project has the same base name, so the client cannot give it the same folder.
func TestGeminiResumesInAMovedProject(t *testing.T) {
	for name, known := range map[string]bool{"new to the client": false, "known to the client": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t)
			h.Run("gemini", "-p", "first turn")
			h.Run("scrollback", "snapshot")
			moveProject(t, h)
			if known {
				h.Run("gemini", "-p", "unrelated turn")
			}
			h.Run("scrollback", "resume", findSession(t, h, "first turn"), "--project-dir", h.Work, "--", "-p", "next turn")
			wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"))
		})
	}
}

// The client's sweep goes by the date inside a transcript, which is long past here.
func TestGeminiResumesAnExpiredDocument(t *testing.T) {
	t.Parallel()
	const id = "9e000003-cccc-4000-8000-00000000000c"
	h := rig.NewHome(t)
	h.WriteFile(".gemini/tmp/work/.project_root", h.Work)
	h.WriteFile(".gemini/tmp/work/chats/session-2025-10-01T09-00-9e000003.json", `{
  "sessionId": "`+id+`", "projectHash": "0f",
  "startTime": "2025-10-01T09:00:00.000Z", "lastUpdated": "2025-10-01T09:00:01.000Z",
  "messages": [
    {"id": "m1", "timestamp": "2025-10-01T09:00:00.000Z", "type": "user", "content": "first turn"},
    {"id": "m2", "timestamp": "2025-10-01T09:00:01.000Z", "type": "gemini", "content": "An old reply."}
  ]
}`)
	h.Run("scrollback", "snapshot")
	reinstallGemini(t, h)
	h.Run("scrollback", "resume", id, "--", "-p", "next turn")
	wantAll(t, "the request", h.Sent("next turn"), "An old reply.")

	// The client has now carried the session into its newer format.
	h.Run("scrollback", "snapshot")
	reinstallGemini(t, h)
	h.Run("scrollback", "resume", findSession(t, h, "first turn"), "--", "-p", "last turn")
	wantAll(t, "the request", h.Sent("last turn"), "An old reply.", rig.Reply("next turn"))
}
