// Package copilot describes GitHub Copilot CLI: its paths, records, locks and hooks.
package copilot

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/hooks"
	"scrollback/internal/osutil"
)

// Client is GitHub Copilot CLI.
type Client struct{}

const (
	dirVariable = "COPILOT_HOME"
	sessions    = "session-state" // which has a directory for each
)

// Name implements clients.Client.
func (Client) Name() string { return "copilot" }

// Title implements clients.Client.
func (Client) Title() string { return "Copilot CLI" }

// Dir implements clients.Client.
func (Client) Dir(home string) string {
	return cmp.Or(os.Getenv(dirVariable), filepath.Join(home, ".copilot"))
}

// DirVariables implements clients.Relocatable.
func (Client) DirVariables() []string { return []string{dirVariable} }

// Roots implements clients.Client. The rest of the directory holds credentials, and an index that the client rebuilds.
func (Client) Roots() []string { return []string{sessions} }

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return sessions }

// MayBeLinkedDir implements source.LinkLayout. A link inside a session's directory is a tool's.
func (Client) MayBeLinkedDir(name string) bool { return strings.Count(name, "/") <= 1 }

// SessionPaths implements source.SessionLayout.
func (Client) SessionPaths(transcript string) []string {
	return []string{strings.TrimSuffix(transcript, "/events.jsonl")}
}

// Resume implements clients.Client.
func (Client) Resume(session, configDir string) (command, env []string) {
	return []string{"copilot", "--resume=" + session}, []string{dirVariable + "=" + configDir}
}

// Start implements source.Starter.
func (Client) Start(prompt string) []string { return []string{"copilot", "-i", prompt} }

// Folder implements clients.Client. Sessions are not filed by project.
func (Client) Folder(string) string { return "" }

// Refile implements clients.Client.
func (Client) Refile(name, _ string) string { return name }

// Locate implements clients.Client. It leaves out a session's locks, and the database that holds its to-do list.
func (Client) Locate(name string) (transcript.Location, bool) {
	inSessions, ok := strings.CutPrefix(name, sessions+"/")
	session, inSession, nested := strings.Cut(inSessions, "/")
	if !ok || session == "" || strings.HasPrefix(session, ".") {
		return transcript.Location{}, false
	}
	at := transcript.Location{Key: name, Session: session}
	dir, _, inDir := strings.Cut(inSession, "/")
	switch {
	case !nested: // early releases kept only ID.jsonl
		at.Role = transcript.Main
		at.Session, ok = strings.CutSuffix(session, ".jsonl")
		at.Key = sessions + "/" + at.Session + "/events.jsonl"
	case inSession == "events.jsonl":
		at.Role = transcript.Main
	case inSession == "workspace.yaml":
		at.Role = transcript.Label
		at.Whole = true
	case inSession == "plan.md":
		at.Role = transcript.Note
	case inDir && (dir == "checkpoints" || dir == "research" || dir == "files" || dir == "rewind-file-snapshots"):
		// The index of checkpoints is the same few words in every session.
		if path.Ext(name) == ".md" && inSession != "checkpoints/index.md" {
			at.Role = transcript.Note
		}
		ok = !strings.HasPrefix(inSession, "rewind-file-snapshots/") || path.Ext(name) != ".lock"
	default:
		ok = false
	}
	return at, ok
}

// Processes implements clients.Registry. A running client keeps inuse.PID.lock in its session's directory.
func (Client) Processes(configDir string) []transcript.Process {
	pattern := filepath.Join(anypath.EscapeGlob(configDir), sessions, "*", "inuse.*.lock")
	locks, _ := filepath.Glob(pattern) // which is valid
	var found []transcript.Process
	for _, lock := range locks {
		pid, pidErr := strconv.Atoi(strings.Split(filepath.Base(lock), ".")[1])
		info, err := os.Stat(lock)
		if pidErr != nil || err != nil {
			continue
		}
		alive, err := osutil.RanSince(pid, info.ModTime())
		found = append(found, transcript.Process{
			Session: filepath.Base(filepath.Dir(lock)),
			PID:     pid, Alive: alive, Unknown: err != nil, Started: info.ModTime(), Entry: lock,
		})
	}
	return found
}

// Hooks implements hooks.Client. Events that are named as Claude Code names them get input in that client's form.
func (Client) Hooks(_, configDir string) hooks.Spec {
	const entries = `[{"type": "command", "bash": ` + hooks.Command + `, "timeoutSec": 10}]`
	return hooks.Spec{
		Path: filepath.Join(configDir, "hooks", "scrollback.json"),
		Template: `{
  "version": 1,
  "hooks": {
    "SessionStart": ` + entries + `,
    "Stop": ` + entries + `,
    "SessionEnd": ` + entries + `
  }
}
`,
		Obstacles: "that came after it was started, nor any if disableAllHooks is set",
	}
}
