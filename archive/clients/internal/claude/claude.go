// Package claude describes Claude Code: its paths, records and registry.
package claude

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/clients/internal/filehistory"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
)

// Client is Claude Code.
type Client struct{ filehistory.Backups }

const (
	dirVariable    = "CLAUDE_CONFIG_DIR"
	promptLog      = "history.jsonl"
	sessionPrompts = promptLog + "#session="
	projectPrompts = promptLog + "#project="
)

// Name implements clients.Client.
func (Client) Name() string { return "claude" }

// Title implements clients.Client.
func (Client) Title() string { return "Claude Code" }

// Dir implements clients.Client.
func (Client) Dir(home string) string {
	if dir := os.Getenv(dirVariable); dir != "" {
		return dir
	}
	return filepath.Join(home, ".claude")
}

// DirVariables implements clients.Relocatable.
func (Client) DirVariables() []string { return []string{dirVariable} }

// Roots implements clients.Client. The rest of the directory holds credentials.
func (Client) Roots() []string {
	return []string{"projects", "file-history", "tasks", "todos", "plans", "agent-memory", pasteCache, promptLog}
}

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return "projects" }

// MayBeLinkedDir implements source.LinkLayout. A link deeper than a project's own entries is a tool's.
func (Client) MayBeLinkedDir(name string) bool { return strings.Count(name, "/") <= 2 }

// SessionPaths implements source.SessionLayout.
func (Client) SessionPaths(transcript string) []string {
	dir := strings.TrimSuffix(transcript, ".jsonl")
	session := path.Base(dir)
	return []string{
		transcript, dir, path.Dir(transcript) + "/memory", "file-history/" + session, "tasks/" + session,
		"todos/" + session + "-agent-" + session + ".json", promptLog,
	}
}

// WorktreesDir implements worktree.Maker.
func (Client) WorktreesDir() string { return ".claude/worktrees" }

// SharesMemoryInRepository implements source.RepositoryMemory.
func (Client) SharesMemoryInRepository() {}

// LogOf implements source.LogLayout.
func (Client) LogOf(string) string { return promptLog }

// Resume implements clients.Client.
func (Client) Resume(session, configDir string) (command, env []string) {
	return []string{"claude", "--resume", session}, []string{dirVariable + "=" + configDir}
}

// Start implements source.Starter. The client attaches the file that a word which starts with @ names.
func (Client) Start(prompt string) []string {
	mention := regexp.MustCompile(`([^[:alnum:]])@`)
	return []string{"claude", mention.ReplaceAllString(prompt, `$1\@`)}
}

// Locate implements clients.Client.
func (c Client) Locate(name string) (transcript.Location, bool) {
	at := transcript.Location{Key: name}
	root, rest, nested := strings.Cut(name, "/")
	switch {
	case name == promptLog:
		at.Role = transcript.PromptLog
	case !nested && strings.HasPrefix(name, sessionPrompts):
		at.Role = transcript.Prompts
		at.Session = unescape(name[len(sessionPrompts):])
	case !nested && strings.HasPrefix(name, projectPrompts):
		at.Role = transcript.Prompts
		at.Folder = c.Folder(unescape(name[len(projectPrompts):]))
	case !nested:
		return at, false
	case root == "projects":
		return claimSidecar(locateInProjects(name, rest), rest), true
	case root == "file-history" || root == "tasks":
		if session, _, ok := strings.Cut(rest, "/"); ok {
			at.Session = session
		}
	case root == "todos":
		at.Session, _, _ = strings.Cut(strings.TrimSuffix(rest, ".json"), "-agent-")
	case root == "plans" || root == "agent-memory":
		at.Role = textRole(name, transcript.Note)
	case root == pasteCache && path.Ext(name) == ".txt":
		at.Role = transcript.Attachment
	default:
		return at, false
	}
	return at, true
}

// locateInProjects reads the path name, of which inProjects is the part after "projects/".
func locateInProjects(name, inProjects string) transcript.Location {
	at := transcript.Location{Key: name}
	folder, inFolder, ok := strings.Cut(inProjects, "/")
	if !ok {
		return at
	}
	at.Folder = folder
	first, inSession, nested := strings.Cut(inFolder, "/")
	stem, isJSONL := strings.CutSuffix(path.Base(name), ".jsonl")
	agent, isAgent := strings.CutPrefix(stem, "agent-")
	switch {
	case nested && first == "memory":
		at.Role = textRole(name, transcript.Note)
		return at
	case !nested && (!isJSONL || stem == ""):
		return at
	case !nested && isAgent:
		// Older clients' short agent ids are unique only within a project, so the key keeps the folder.
		// Only the records name the session.
		at.Role = transcript.Subagent
		at.Agent = agent
		return at
	case !nested:
		at.Role = transcript.Main
		first = stem
	case isAgent && isJSONL:
		at.Role = transcript.Subagent
		at.Agent = agent
	case isAgent && strings.HasSuffix(agent, ".meta.json"):
		at.Role = transcript.Label
		at.Whole = true
		at.Agent = strings.TrimSuffix(agent, ".meta.json")
	case inSession == "custom-title.json":
		at.Role = transcript.Label
		at.Whole = true
	case strings.HasPrefix(inSession, "tool-results/"):
		at.Role = textRole(name, transcript.Spill)
	}
	at.Session = first
	// A session's files keep their key when it moves. Any other folder, such as "notes", may have a namesake in
	// another project.
	if at.Role != transcript.Opaque || isUUID(first) || strings.HasPrefix(inSession, "tool-results/") {
		at.Key = "projects/*/" + inFolder
	}
	return at
}

// claimSidecar gives a file to a session if its name in the project's folder, or its directory's, is that session's
// id, a dot and something more. The client sets transcripts aside as ID.jsonl.superseded-TIME and
// ID.orphaned-TIME.jsonl, and keeps notes such as ID.precompact.json. The key is left as it is.
func claimSidecar(at transcript.Location, inProjects string) transcript.Location {
	_, inFolder, _ := strings.Cut(inProjects, "/")
	first, _, _ := strings.Cut(inFolder, "/")
	session, suffix, _ := strings.Cut(first, ".")
	if session == "" || suffix == "" || suffix == "jsonl" || strings.HasPrefix(session, "agent-") {
		return at
	}
	known := []string{"jsonl.", "orphaned-", "superseded-", "precompact.", "ccr-tip.", "desktop-released."}
	isKnown := slices.ContainsFunc(known, func(start string) bool { return strings.HasPrefix(suffix, start) })
	if isKnown || isUUID(session) {
		return transcript.Location{Role: transcript.Sidecar, Key: at.Key, Session: session, Folder: at.Folder}
	}
	return at
}

func isUUID(name string) bool { return len(name) == 36 && strings.Count(name, "-") == 4 }

// textRole returns role, unless the name is that of an image or the like, which is not read.
func textRole(name string, role transcript.Role) transcript.Role {
	binary := []string{".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".bin"}
	if slices.Contains(binary, strings.ToLower(path.Ext(name))) {
		return transcript.Opaque
	}
	return role
}

// unescape undoes url.QueryEscape. Text that is not validly escaped is returned as it is.
func unescape(escaped string) string {
	if text, err := url.QueryUnescape(escaped); err == nil {
		return text
	}
	return escaped
}

// PromptsPath implements clients.PromptLogger.
func (Client) PromptsPath(line []byte) string {
	if session := gjson.GetBytes(line, "sessionId").Str; session != "" {
		return sessionPrompts + url.QueryEscape(session)
	}
	return projectPrompts + url.QueryEscape(gjson.GetBytes(line, "project").Str)
}

// Folder implements clients.Client with the client's own rule, which works on
// UTF-16 code units and shortens long names with a JavaScript string hash.
func (Client) Folder(projectDir string) string { return folderOn(runtime.GOOS, projectDir) }

// folderOn is Folder for the client's build for one system. That for macOS composes the directory's name first.
func folderOn(system, projectDir string) string {
	if system == "darwin" {
		projectDir = anypath.Composed(projectDir)
	}
	const longest = 200
	slug := decode.Dashed(projectDir)
	if len(slug) <= longest {
		return slug
	}
	var hash int32
	for _, unit := range utf16.Encode([]rune(projectDir)) {
		hash = hash*31 + int32(unit)
	}
	return slug[:longest] + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// Refile implements clients.Client.
func (Client) Refile(name, folder string) string {
	return decode.Refile(name, "projects", folder)
}

// Relink implements clients.Chainer.
func (Client) Relink(record []byte, parent string) ([]byte, error) {
	return decode.Relink(record, "parentUuid", parent)
}
