// Package gemini describes Gemini CLI: its paths and records.
package gemini

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
)

// Client is Gemini CLI.
type Client struct{}

const (
	homeVariable = "GEMINI_CLI_HOME" // the parent of .gemini
	projects     = "tmp"
	// sandboxParent lies between the home and .gemini when the client runs in macOS's sandbox.
	sandboxParent = ".cache"
	// marker holds a folder's project directory. The client rebuilds its
	// projects.json from these.
	marker = ".project_root"
)

// Name implements clients.Client.
func (Client) Name() string { return "gemini" }

// Title implements clients.Client.
func (Client) Title() string { return "Gemini CLI" }

// Dir implements clients.Client.
func (Client) Dir(home string) string {
	return filepath.Join(cmp.Or(os.Getenv(homeVariable), home), ".gemini")
}

// DirVariables implements clients.Relocatable.
func (Client) DirVariables() []string { return []string{homeVariable} }

// OtherDirs implements source.Scattered, for the sessions that ran in the sandbox of macOS.
func (Client) OtherDirs(home string) []string {
	return []string{filepath.Join(anypath.EscapeGlob(cmp.Or(os.Getenv(homeVariable), home)), sandboxParent, ".gemini")}
}

// Roots implements clients.Client. The rest of the directory holds credentials.
func (Client) Roots() []string { return []string{projects} }

// Caveat implements clients.Adviser. The client's sweep goes by the date in the transcript.
func (Client) Caveat(_, _ string, ended time.Time) string {
	if ended.IsZero() || time.Since(ended) < 30*24*time.Hour {
		return ""
	}
	return "this session is over 30 days old, so Gemini CLI deletes it again if another is started in its project first"
}

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return projects }

// MayBeLinkedDir implements source.LinkLayout. A link deeper than a project's own entries is a tool's.
func (Client) MayBeLinkedDir(name string) bool { return strings.Count(name, "/") <= 2 }

// WorktreesDir implements worktree.Maker.
func (Client) WorktreesDir() string { return ".gemini/worktrees" }

// Resume implements clients.Client.
func (Client) Resume(session, configDir string) (command, env []string) {
	home := filepath.Dir(configDir)
	if filepath.Base(home) == sandboxParent {
		return []string{"gemini", "--sandbox", "--resume", session}, nil
	}
	return []string{"gemini", "--resume", session}, []string{homeVariable + "=" + home}
}

// Start implements source.Starter. The client looks for a file to attach after any @ that is not escaped.
func (Client) Start(prompt string) []string {
	return []string{"gemini", "-i", strings.ReplaceAll(prompt, "@", `\@`)}
}

// Locate implements clients.Client.
func (Client) Locate(name string) (transcript.Location, bool) {
	folder, inFolder, ok := splitFolder(name)
	if !ok {
		return transcript.Location{}, false
	}
	at := transcript.Location{Key: name, Folder: folder}
	anyFolder := projects + "/*/" + inFolder
	parts := strings.Split(inFolder, "/")
	extension := path.Ext(name)
	switch {
	case inFolder == marker:
		at.Role = transcript.Label
		at.Whole = true
	case inFolder == promptLog:
		at.Role = transcript.PromptLog
	case len(parts) == 1 && strings.HasPrefix(inFolder, promptLog+sessionPrompts):
		return locatePrompts(at, inFolder[len(promptLog+sessionPrompts):])
	case parts[0] == "chats" && (extension == ".json" || extension == ".jsonl"):
		// Resuming a .json copies it to a .jsonl, which is its next version.
		at.Key = strings.TrimSuffix(anyFolder, extension) + ".jsonl"
		at.Whole = extension == ".json"
		if len(parts) == 3 {
			at.Role = transcript.Subagent
			at.Session = parts[1]
			at.Agent = strings.TrimSuffix(parts[2], extension)
			return at, at.Agent != ""
		}
		at.Role = transcript.Main // its name holds only the start of the session id
		return at, len(parts) == 2 && strings.HasPrefix(parts[1], "session-")
	case len(parts) == 3 && parts[0] == "tool-outputs" && strings.HasPrefix(parts[1], "session-"):
		at.Role = transcript.Spill
		at.Key = anyFolder
		at.Session = strings.TrimPrefix(parts[1], "session-")
	case parts[0] == "memory" || parts[0] == "plans":
		at.Role = transcript.Note
		return at, extension == ".md"
	case len(parts) > 2 && (parts[1] == "plans" || parts[1] == "tracker" || parts[1] == "tasks"):
		at.Key = anyFolder
		at.Session = parts[0]
		if extension == ".md" {
			at.Role = transcript.Note
		}
	case len(parts) == 1 && strings.HasPrefix(inFolder, "checkpoint-") && extension == ".json":
		// A copy made by /chat save, which names no session.
	default:
		return at, false
	}
	return at, true
}

// SessionHint implements source.SessionNamer. A transcript's name, session-TIME-ID.jsonl, has the first eight
// characters of the id. A copy may have more after a dot.
func (Client) SessionHint(key string) string {
	stem, _, _ := strings.Cut(path.Base(key), ".")
	if !strings.HasPrefix(stem, "session-") {
		return ""
	}
	return stem[strings.LastIndexByte(stem, '-')+1:]
}

// ResetsHistory implements source.HistoryResetter. A header or a $set that lists messages replaces all earlier ones.
// Read yields each of those messages as a record of its own.
func (Client) ResetsHistory(r *transcript.Record) bool {
	return r.Type == "header" || r.Type == "set" && gjson.GetBytes(r.Raw, "$set.messages").Exists()
}

// LinesPath implements source.LineConverter.
func (Client) LinesPath(name string) string { return strings.TrimSuffix(name, ".json") + ".jsonl" }

// AsLine implements source.LineConverter. A document's header is all that comes before its list of messages.
func (Client) AsLine(r *transcript.Record) []byte {
	record := r.Raw
	if r.Type == "header" {
		record = slices.Concat(bytes.TrimPrefix(record, byteOrderMark), []byte("[]}"))
	}
	if !json.Valid(record) {
		return nil
	}
	return oneLine(record)
}

// splitFolder divides a path under tmp into the project's folder and the rest.
func splitFolder(name string) (folder, inFolder string, ok bool) {
	inProjects, isInProjects := strings.CutPrefix(name, projects+"/")
	folder, inFolder, ok = strings.Cut(inProjects, "/")
	return folder, inFolder, ok && isInProjects
}

// Folder implements clients.Client with the name that older releases use.
// Newer ones adopt such a folder when they first start in its project.
func (Client) Folder(projectDir string) string {
	sum := sha256.Sum256([]byte(projectDir))
	return hex.EncodeToString(sum[:])
}

// FolderIn implements clients.Filer.
func (c Client) FolderIn(configDir, projectDir string) string {
	entries, _ := os.ReadDir(filepath.Join(configDir, projects)) // none, if the client has never run
	for _, entry := range entries {
		name := filepath.Join(configDir, projects, entry.Name(), marker)
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if owner, err := os.ReadFile(name); err == nil && anypath.Same(markedDir(owner), projectDir) {
			return entry.Name()
		}
	}
	return c.Folder(projectDir)
}

// markedDir returns the project directory that a marker file holds.
func markedDir(content []byte) string {
	return strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
}

// Refile implements clients.Client. A marker stays: it would claim the new
// folder for the old project.
func (Client) Refile(name, folder string) string {
	if _, inFolder, ok := splitFolder(name); ok && inFolder != marker {
		return projects + "/" + folder + "/" + inFolder
	}
	return name
}
