package clients_test

import (
	"testing"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// A removal names a file by its key, which each release works out for itself. So no key here may ever change, and a
// path that an earlier release did not know must be its own key. Unlike the golden files, -update leaves this alone.
func TestKeysAreFrozen(t *testing.T) {
	const (
		id      = "aaaaaaaa-0000-4000-8000-000000000001"
		rollout = "rollout-2026-03-01T10-00-00-" + id
		piName  = "2026-03-01T10-00-00-000Z_s_1.jsonl"
		itself  = ""
	)
	for _, test := range []struct {
		client, path, key string
		role              transcript.Role
		session           string
	}{
		{"claude", "projects/-p/" + id + ".jsonl", "projects/*/" + id + ".jsonl", transcript.Main, id},
		{"claude", "projects/-p/v1.2.jsonl", "projects/*/v1.2.jsonl", transcript.Main, "v1.2"},
		{"claude", "projects/-p/s/subagents/agent-a.jsonl", "projects/*/s/subagents/agent-a.jsonl", transcript.Subagent, "s"},
		{"claude", "projects/-p/agent-a.jsonl", itself, transcript.Subagent, ""},
		{"claude", "projects/-p/" + id + ".jsonl.superseded-1", itself, transcript.Sidecar, id},
		{"claude", "projects/-p/" + id + ".anything", itself, transcript.Sidecar, id},
		{"claude", "projects/-p/s.precompact.json", itself, transcript.Sidecar, "s"},
		{"claude", "projects/-p/s.orphaned-1-ab.jsonl", "projects/*/s.orphaned-1-ab.jsonl", transcript.Sidecar, "s"},
		{"claude", "projects/-p/s.superseded-1/tool-results/r", "projects/*/s.superseded-1/tool-results/r", transcript.Sidecar, "s"},
		{"claude", "projects/-p/sessions-index.json", itself, transcript.Opaque, ""},
		{"claude", "paste-cache/0a.txt", itself, transcript.Attachment, ""},
		{"claude", "agent-memory/reviewer/MEMORY.md", itself, transcript.Note, ""},
		{"claude", "history.jsonl#session=s", itself, transcript.Prompts, "s"},
		{"codex", "archived_sessions/" + rollout + ".jsonl.zst", "sessions/*/" + rollout + ".jsonl", transcript.Main, id},
		{"codex", "sessions/" + rollout + "_2.jsonl", "sessions/*/" + rollout + "_2.jsonl", transcript.Main, id},
		{"codex", "sessions/" + rollout + ".old.jsonl", "sessions/*/" + rollout + ".old.jsonl", transcript.Sidecar, id},
		{"codex", "attachments/0b/pasted-text.txt", itself, transcript.Attachment, ""},
		{"gemini", "tmp/p/chats/session-1.json", "tmp/*/chats/session-1.jsonl", transcript.Main, ""},
		{"gemini", "tmp/p/tool-outputs/session-s/r.txt", "tmp/*/tool-outputs/session-s/r.txt", transcript.Spill, "s"},
		{"gemini", "tmp/p/logs.json#session=s", itself, transcript.Prompts, "s"},
		{"opencode", "opencode.db/ses_a.jsonl", "*/ses_a.jsonl", transcript.Main, "ses_a"},
		{"opencode", "opencode-dev.db/ses_a/ses_b.jsonl", "*/ses_b.jsonl", transcript.Subagent, "ses_a"},
		{"kilo", "kilo.db/ses_a.jsonl", "*/ses_a.jsonl", transcript.Main, "ses_a"},
		{"kilo", "kilo.db/ses_a/ses_b.jsonl", "*/ses_b.jsonl", transcript.Subagent, "ses_a"},
		{"goose", "sessions/sessions.db/1@20260301T100000.jsonl", itself, transcript.Main, "1@20260301T100000"},
		{"goose", "sessions/sessions.db/1@20260301T100000/2@20260302T100000.jsonl", itself, transcript.Sidecar, "1@20260301T100000"},
		{"goose", "sessions/sessions.db/subagents/2@20260301T100000.jsonl", itself, transcript.Subagent, ""},
		{"copilot", "session-state/s/events.jsonl", itself, transcript.Main, "s"},
		{"copilot", "session-state/s.jsonl", "session-state/s/events.jsonl", transcript.Main, "s"},
		{"copilot", "session-state/s/workspace.yaml", itself, transcript.Label, "s"},
		{"copilot", "session-state/s/plan.md", itself, transcript.Note, "s"},
		{"copilot", "session-state/s/files/a.bin", itself, transcript.Opaque, "s"},
		{"pi", "sessions/--p--/" + piName, "sessions/*/" + piName, transcript.Main, "s_1"},
		{"pi", piName, "sessions/*/" + piName, transcript.Main, "s_1"},
		{"pi", "sessions/--p--/run-0/session.jsonl", itself, transcript.Main, ""},
		{"qwen", "projects/-p/chats/s.jsonl", "projects/*/chats/s.jsonl", transcript.Main, "s"},
		{"qwen", "projects/-p/chats/archive/s.jsonl", "projects/*/chats/s.jsonl", transcript.Main, "s"},
		{"qwen", "projects/-p/subagents/s/agent-a.jsonl", "projects/*/subagents/s/agent-a.jsonl", transcript.Subagent, "s"},
		{"qwen", "projects/-p/subagents/s/agent-a.meta.json", "projects/*/subagents/s/agent-a.meta.json", transcript.Label, "s"},
		{"qwen", "projects/-p/memory/MEMORY.md", itself, transcript.Note, ""},
		{"qwen", "file-history/s/0a@v1", itself, transcript.Opaque, "s"},
		{"qwen", "todos/s.json", itself, transcript.Opaque, "s"},
		{"qwen", "plans/s.md", itself, transcript.Note, "s"},
		{"cursor", "projects/p/agent-transcripts/s/s.jsonl", "projects/*/agent-transcripts/s/s.jsonl", transcript.Main, "s"},
		{"cursor", "projects/p/agent-transcripts/s.jsonl", "projects/*/agent-transcripts/s/s.jsonl", transcript.Main, "s"},
		{"cursor", "projects/p/agent-transcripts/s.txt", "projects/*/agent-transcripts/s/s.txt", transcript.Note, "s"},
		{"cursor", "projects/p/agent-transcripts/s/subagents/a.jsonl", "projects/*/agent-transcripts/s/subagents/a.jsonl", transcript.Subagent, "s"},
		{"cursor", "chats/0f/s/meta.json", "chats/*/s/meta.json", transcript.Label, "s"},
		{"antigravity", "brain/s/.system_generated/logs/transcript.jsonl", itself, transcript.Main, "s"},
		{"antigravity", "brain/s/.system_generated/logs/transcript_full.jsonl", itself, transcript.Sidecar, "s"},
		{"antigravity", "brain/s/task.md", itself, transcript.Note, "s"},
	} {
		if test.key == itself {
			test.key = test.path
		}
		at, ok := clients.Named(test.client).Locate(test.path)
		if !ok || at.Key != test.key || at.Role != test.role || at.Session != test.session {
			t.Errorf("%s locates %s as %+v, %v", test.client, test.path, at, ok)
		}
	}
}
