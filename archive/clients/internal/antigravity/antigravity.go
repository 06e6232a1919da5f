// Package antigravity describes the transcripts of Antigravity, from its command line and its editor.
// What is known of them comes from recordings: the client needs an account, and has not been run.
package antigravity

import (
	"path"
	"path/filepath"
	"strings"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
)

// Client is Antigravity.
type Client struct{}

const (
	sessions = "brain" // which has a directory for each
	logs     = ".system_generated/logs/"
)

// Name implements clients.Client.
func (Client) Name() string { return "antigravity" }

// Title implements clients.Client.
func (Client) Title() string { return "Antigravity" }

// Dir implements clients.Client. It is that of the command line.
func (Client) Dir(home string) string { return filepath.Join(home, ".gemini", "antigravity-cli") }

// OtherDirs implements source.Scattered. The editor has a directory of its own.
func (Client) OtherDirs(home string) []string {
	return []string{filepath.Join(anypath.EscapeGlob(home), ".gemini", "antigravity")}
}

// Roots implements clients.Client. The rest of the directory holds credentials and databases.
func (Client) Roots() []string { return []string{sessions} }

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return sessions }

// MayBeLinkedDir implements source.LinkLayout.
func (Client) MayBeLinkedDir(name string) bool { return name == sessions }

// Resume implements clients.Client.
func (Client) Resume(session, _ string) (command, env []string) {
	return []string{"agy", "--conversation", session}, nil
}

// Start implements source.Starter.
func (Client) Start(prompt string) []string { return []string{"agy", "-i", prompt} }

// Caveat implements clients.Adviser.
func (Client) Caveat(session, _ string, _ time.Time) string {
	return "resuming is untested, and Antigravity probably needs its own database, which is not archived; " +
		"`scrollback brief " + session + "` writes a summary for a new session"
}

// Folder implements clients.Client. Sessions are not filed by project.
func (Client) Folder(string) string { return "" }

// Refile implements clients.Client.
func (Client) Refile(name, _ string) string { return name }

// Locate implements clients.Client.
func (Client) Locate(name string) (transcript.Location, bool) {
	inSessions, ok := strings.CutPrefix(name, sessions+"/")
	session, inSession, _ := strings.Cut(inSessions, "/")
	at := transcript.Location{Key: name, Session: session}
	switch {
	case inSession == logs+"transcript.jsonl":
		at.Role = transcript.Main
	case inSession == logs+"transcript_full.jsonl": // the same steps, with long values not cut
		at.Role = transcript.Sidecar
	case inSession == logs+"overview.txt": // the transcript, in earlier releases
		at.Role = transcript.Note
	case path.Ext(inSession) == ".md" && !strings.Contains(inSession, "/"): // plans, tasks and walkthroughs
		at.Role = transcript.Note
	default:
		return at, false
	}
	return at, ok && session != ""
}
