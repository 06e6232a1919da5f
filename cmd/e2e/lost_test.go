//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"scrollback/cmd/internal/rig"
)

// Each client's transcript is replaced by one that the client began afresh. After `restore --gone`, the client must
// send the turns of both.
func TestATranscriptThatWasBegunAgainResumesWhole(t *testing.T) {
	for client, test := range map[string]struct {
		transcript string
		start      []string // the prompt is added to these
		resume     func(id string) []string
	}{
		"claude": {".claude/projects/*/*.jsonl", []string{"-p"}, func(id string) []string {
			return []string{"--resume", id, "-p"}
		}},
		"codex": {".codex/sessions/*/*/*/*.jsonl", []string{"exec", "--skip-git-repo-check"}, func(id string) []string {
			return []string{"exec", "--skip-git-repo-check", "resume", id}
		}},
		"gemini": {".gemini/tmp/*/chats/*.jsonl", []string{"-p"}, func(id string) []string {
			return []string{"--resume", id, "-p"}
		}},
	} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t)
			// takeTranscript starts a session, archives it, and deletes its transcript.
			takeTranscript := func(prompt string) (id, path, content string) {
				h.Run(client, append(test.start, prompt)...)
				h.Run("scrollback", "snapshot")
				path = onlyFile(t, h, test.transcript)
				content = contents(t, path)
				check(t, os.Remove(path))
				return findSession(t, h, prompt), path, content
			}
			id, path, _ := takeTranscript("first turn")
			freshID, _, fresh := takeTranscript("fresh turn")
			h.Run("scrollback", "forget", "--yes", freshID)
			check(t, os.WriteFile(path, []byte(strings.ReplaceAll(fresh, freshID, id)), 0o600))

			wantAll(t, "log", h.Run("scrollback", "log", "--gone", "--json"), id)
			h.Run("scrollback", "restore", "--gone")
			h.Run(client, append(test.resume(id), "last turn")...)
			wantAll(t, "the request", h.Sent("last turn"), rig.Reply("first turn"), rig.Reply("fresh turn"))
		})
	}
}
