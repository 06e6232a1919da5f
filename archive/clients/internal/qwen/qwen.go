// Package qwen describes Qwen Code: its paths, records, running sessions and hooks.
package qwen

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/filehistory"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
)

// Client is Qwen Code.
type Client struct{ filehistory.Backups }

const (
	homeVariable    = "QWEN_HOME"
	runtimeVariable = "QWEN_RUNTIME_DIR" // moves the sessions, and not the settings
	projects        = "projects"
)

// Name implements clients.Client.
func (Client) Name() string { return "qwen" }

// Title implements clients.Client.
func (Client) Title() string { return "Qwen Code" }

// Dir implements clients.Client.
func (Client) Dir(home string) string {
	return cmp.Or(os.Getenv(runtimeVariable), os.Getenv(homeVariable), filepath.Join(home, ".qwen"))
}

// DirVariables implements clients.Relocatable.
func (Client) DirVariables() []string { return []string{homeVariable, runtimeVariable} }

// Roots implements clients.Client. The rest of the directory holds credentials.
func (Client) Roots() []string { return []string{projects, "file-history", "todos", "plans"} }

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return projects }

// MayBeLinkedDir implements source.LinkLayout. A link deeper than a project's own entries is a tool's.
func (Client) MayBeLinkedDir(name string) bool { return strings.Count(name, "/") <= 2 }

// SessionPaths implements source.SessionLayout.
func (c Client) SessionPaths(transcript string) []string {
	at, _ := c.Locate(transcript)
	folder := projects + "/" + at.Folder
	return []string{
		transcript, folder + "/subagents/" + at.Session, folder + "/memory",
		"file-history/" + at.Session, "todos/" + at.Session + ".json", "plans/" + at.Session + ".md",
	}
}

// Resume implements clients.Client.
func (Client) Resume(session, configDir string) (command, env []string) {
	return []string{"qwen", "--resume", session}, []string{runtimeVariable + "=" + configDir}
}

// Start implements source.Starter. The client would take a word that starts with @ for a file to attach.
func (Client) Start(prompt string) []string {
	return []string{"qwen", "-i", strings.ReplaceAll(prompt, "@", `\@`)}
}

// Caveat implements clients.Adviser.
func (Client) Caveat(_, name string, _ time.Time) string {
	if !strings.Contains(name, "/chats/archive/") {
		return ""
	}
	return "Qwen Code had archived this session; move its file up from chats/archive to chats first"
}

// Locate implements clients.Client.
func (Client) Locate(name string) (transcript.Location, bool) {
	at := transcript.Location{Key: name}
	root, rest, _ := strings.Cut(name, "/")
	var ok bool
	switch root {
	case projects:
		return locateInProjects(name, rest)
	case "file-history":
		at.Session, _, ok = strings.Cut(rest, "/")
	case "todos":
		at.Session, ok = strings.CutSuffix(rest, ".json")
	case "plans":
		at.Role = transcript.Note
		at.Session, ok = strings.CutSuffix(rest, ".md")
	}
	return at, ok && at.Session != "" && !strings.Contains(at.Session, "/")
}

// locateInProjects reads the path name, of which inProjects is the part after "projects/".
func locateInProjects(name, inProjects string) (transcript.Location, bool) {
	folder, inFolder, _ := strings.Cut(inProjects, "/")
	at := transcript.Location{Key: projects + "/*/" + inFolder, Folder: folder}
	dir, base := path.Split(inFolder)
	stem, extension, _ := strings.Cut(base, ".")
	switch {
	case strings.HasPrefix(dir, "memory/"):
		at.Role = transcript.Note
		at.Key = name
		return at, path.Ext(base) == ".md"
	case (dir == "chats/" || dir == "chats/archive/") && extension == "jsonl":
		at.Role = transcript.Main
		at.Session = stem
		at.Key = projects + "/*/chats/" + base // the same once the client has archived it
	case strings.HasPrefix(dir, "subagents/") && strings.Count(dir, "/") == 2 && strings.HasPrefix(base, "agent-"):
		at.Session = path.Base(dir)
		agent := strings.TrimPrefix(base, "agent-")
		if id, isTranscript := strings.CutSuffix(agent, ".jsonl"); isTranscript {
			at.Role, at.Agent = transcript.Subagent, id
		} else if id, isLabel := strings.CutSuffix(agent, ".meta.json"); isLabel {
			at.Role, at.Agent = transcript.Label, id
			at.Whole = true
		}
		return at, at.Agent != ""
	}
	return at, at.Session != ""
}

// Folder implements clients.Client.
func (Client) Folder(projectDir string) string {
	if anypath.IsWindows(projectDir) {
		projectDir = strings.ToLower(projectDir)
	}
	return decode.Dashed(projectDir)
}

// Refile implements clients.Client.
func (Client) Refile(name, folder string) string {
	return decode.Refile(name, projects, folder)
}

// MoveLine implements source.Mover. The client ignores a transcript whose records name another project.
func (Client) MoveLine(at transcript.Location, line []byte, move func(dir string) string) []byte {
	if !at.Role.IsTranscript() {
		return line
	}
	return decode.MoveFields(line, move, "cwd")
}

// Relink implements clients.Chainer.
func (Client) Relink(record []byte, parent string) ([]byte, error) {
	return decode.Relink(record, "parentUuid", parent)
}
