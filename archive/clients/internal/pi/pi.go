// Package pi describes the coding agent pi: its paths, records and hooks.
package pi

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/hooks"
)

// Client is pi.
type Client struct{}

const (
	dirVariable = "PI_CODING_AGENT_DIR"
	// sessionDirVariable names a directory that holds the transcripts of all projects, with no folders.
	sessionDirVariable = "PI_CODING_AGENT_SESSION_DIR"
	sessions           = "sessions"
)

// Name implements clients.Client.
func (Client) Name() string { return "pi" }

// Title implements clients.Client.
func (Client) Title() string { return "pi" }

// Dir implements clients.Client.
func (Client) Dir(home string) string {
	return cmp.Or(os.Getenv(dirVariable), filepath.Join(home, ".pi", "agent"))
}

// DirVariables implements clients.Relocatable.
func (Client) DirVariables() []string { return []string{dirVariable, sessionDirVariable} }

// OtherDirs implements source.Scattered.
func (Client) OtherDirs(string) []string {
	if dir := os.Getenv(sessionDirVariable); dir != "" {
		return []string{anypath.EscapeGlob(dir)}
	}
	return nil
}

// Roots implements clients.Client. The rest of the directory holds credentials.
func (Client) Roots() []string { return []string{sessions} }

// RootsIn implements source.RootsLayout. A directory that was named for sessions has the transcripts at its top.
func (c Client) RootsIn(dir string) []string {
	roots := c.Roots()
	entries, _ := os.ReadDir(dir) // if it cannot be read, the listing says so of the other root
	for _, entry := range entries {
		if _, ok := c.Locate(entry.Name()); ok {
			roots = append(roots, entry.Name())
		}
	}
	return roots
}

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return sessions }

// MayBeLinkedDir implements source.LinkLayout.
func (Client) MayBeLinkedDir(name string) bool { return strings.Count(name, "/") <= 1 }

// SessionPaths implements source.SessionLayout.
func (Client) SessionPaths(transcript string) []string { return []string{transcript} }

// Resume implements clients.Client. A directory with transcripts at its top is no config directory.
func (c Client) Resume(session, configDir string) (command, env []string) {
	isTranscript := func(root string) bool { return strings.HasSuffix(root, session+".jsonl") }
	if slices.ContainsFunc(c.RootsIn(configDir), isTranscript) {
		return []string{"pi", "--session-dir", configDir, "--session", session}, nil
	}
	return []string{"pi", "--session", session}, []string{dirVariable + "=" + configDir}
}

// Start implements source.Starter.
func (Client) Start(prompt string) []string { return []string{"pi", prompt} }

// Locate implements clients.Client. A transcript is sessions/FOLDER/TIME_ID.jsonl, or TIME_ID.jsonl at the top.
// Extensions keep others further down, which are sessions too.
func (Client) Locate(name string) (transcript.Location, bool) {
	stem, isJSONL := strings.CutSuffix(path.Base(name), ".jsonl")
	started, session, _ := strings.Cut(stem, "_")
	if _, err := time.Parse("2006-01-02T15-04-05", started[:min(len(started), len("2006-01-02T15-04-05"))]); err != nil {
		session = "" // another name is left to the records
	}
	at := transcript.Location{Role: transcript.Main, Key: sessions + "/*/" + path.Base(name), Session: session}
	inSessions, nested := strings.CutPrefix(name, sessions+"/")
	if !nested {
		return at, isJSONL && session != "" && !strings.Contains(name, "/")
	}
	if folder, inFolder, ok := strings.Cut(inSessions, "/"); ok {
		at.Folder = folder
		at.Key = sessions + "/*/" + inFolder
	}
	if session == "" {
		at.Key = name // it may have a namesake in another project
	}
	return at, isJSONL
}

// Folder implements clients.Client.
func (Client) Folder(projectDir string) string {
	if strings.HasPrefix(projectDir, "/") || strings.HasPrefix(projectDir, `\`) {
		projectDir = projectDir[1:]
	}
	return "--" + strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(projectDir) + "--"
}

// Refile implements clients.Client.
func (Client) Refile(name, folder string) string {
	return decode.Refile(name, sessions, folder)
}

// MoveLine implements source.Mover. The client works in the directory that the header names.
func (Client) MoveLine(_ transcript.Location, line []byte, move func(dir string) string) []byte {
	if gjson.GetBytes(line, "type").Str != "session" {
		return line
	}
	return decode.MoveFields(line, move, "cwd")
}

// Relink implements clients.Chainer.
func (Client) Relink(record []byte, parent string) ([]byte, error) {
	return decode.Relink(record, "parentId", parent)
}

// ResetsHistory implements source.HistoryResetter. A transcript has one header, which comes first.
func (Client) ResetsHistory(r *transcript.Record) bool { return r.Type == "session" }

// Hooks implements hooks.Client. Earlier releases lack agent_settled, and agent_end may come before a retry.
func (Client) Hooks(_, configDir string) hooks.Spec {
	return hooks.Spec{
		Path: filepath.Join(configDir, "extensions", "scrollback-hook.js"),
		Template: hooks.Runner + `
const events = { session_start: "SessionStart", agent_end: "Stop", agent_settled: "Stop", session_shutdown: "SessionEnd" }

export default function (pi) {
  for (const [name, event] of Object.entries(events)) {
    pi.on(name, (_, context) => runHook(event, context.sessionManager.getSessionFile()))
  }
}
`,
		Obstacles: "that came after it was started, nor any with --no-extensions",
	}
}
