// Package codex describes Codex CLI: its paths, records and locks.
package codex

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"scrollback/archive/transcript"
)

// Client is Codex CLI.
type Client struct{}

const (
	dirVariable = "CODEX_HOME"
	promptLog   = "history.jsonl"
	nameLog     = "session_index.jsonl"
	partOf      = "#session="
)

// Name implements clients.Client.
func (Client) Name() string { return "codex" }

// Title implements clients.Client.
func (Client) Title() string { return "Codex CLI" }

// Dir implements clients.Client.
func (Client) Dir(home string) string {
	return cmp.Or(os.Getenv(dirVariable), filepath.Join(home, ".codex"))
}

// DirVariables implements clients.Relocatable.
func (Client) DirVariables() []string { return []string{dirVariable} }

// Roots implements clients.Client. The rest of the directory holds
// credentials, and databases that the client rebuilds from the transcripts.
func (Client) Roots() []string {
	return []string{"sessions", "archived_sessions", "memories", attachments, promptLog, nameLog}
}

// Caveat implements clients.Adviser.
func (Client) Caveat(session, name string, _ time.Time) string {
	if !strings.HasPrefix(name, "archived_sessions/") {
		return ""
	}
	return "Codex had archived this session; run `codex unarchive " + session + "` first"
}

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return "sessions" }

// MayBeLinkedDir implements source.LinkLayout. People move a root, a year or a month.
func (Client) MayBeLinkedDir(name string) bool { return strings.Count(name, "/") <= 2 }

// LogOf implements source.LogLayout.
func (Client) LogOf(part string) string {
	log, _, _ := strings.Cut(part, "#")
	return log
}

// Resume implements clients.Client.
func (Client) Resume(session, configDir string) (command, env []string) {
	return []string{"codex", "resume", session}, []string{dirVariable + "=" + configDir}
}

// DirArguments implements source.DirChooser.
func (Client) DirArguments(dir string) []string { return []string{"--cd", dir} }

// Start implements source.Starter.
func (Client) Start(prompt string) []string { return []string{"codex", prompt} }

// Folder implements clients.Client. Sessions are filed by date, not by project.
func (Client) Folder(string) string { return "" }

// Refile implements clients.Client.
func (Client) Refile(name, _ string) string { return name }

// ForksNeedParent implements clients.Inheritor.
func (Client) ForksNeedParent() {}

// Locate implements clients.Client.
func (Client) Locate(name string) (transcript.Location, bool) {
	at := transcript.Location{Key: name}
	root, _, nested := strings.Cut(name, "/")
	log, escaped, isPart := strings.Cut(name, partOf)
	switch {
	case nested && (root == "sessions" || root == "archived_sessions"):
		return locateRollout(path.Base(name))
	case nested && root == "memories" && path.Ext(name) == ".md":
		at.Role = transcript.Note
	case root == attachments && isTextAttachment(name):
		at.Role = transcript.Attachment
	case nested || log != promptLog && log != nameLog:
		return at, false
	case isPart:
		session, err := url.QueryUnescape(escaped)
		at.Role = transcript.Prompts
		at.Session = session
		return at, err == nil
	default:
		at.Role = transcript.PromptLog
	}
	return at, true
}

const idSize = len("00000000-0000-0000-0000-000000000000")

// locateRollout reads the name rollout-TIME-SESSION[_PART].jsonl[.zst]. A rewind starts a new part. The key survives
// both compression and a move to archived_sessions.
func locateRollout(base string) (transcript.Location, bool) {
	plain, compressed := strings.CutSuffix(base, ".zst")
	stem, isJSONL := strings.CutSuffix(plain, ".jsonl")
	stem, isRollout := strings.CutPrefix(stem, "rollout-")
	beforePart, _, _ := strings.Cut(stem, "_")
	if !isRollout || !isJSONL || len(beforePart) < idSize {
		return transcript.Location{}, false
	}
	at := transcript.Location{
		Role:    transcript.Main,
		Key:     "sessions/*/" + plain,
		Session: beforePart[len(beforePart)-idSize:],
		Whole:   compressed,
	}
	// A copy has more in its name, such as SESSION.orphaned-1.jsonl or "SESSION (copy).jsonl".
	if strings.ContainsAny(stem, ". ") {
		if session := findID(stem); session != "" {
			at.Role = transcript.Sidecar
			at.Session = session
		}
	}
	return at, true
}

var idPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
})

// findID returns the first session id in text, or "".
func findID(text string) string { return idPattern().FindString(text) }

// SessionHint implements source.SessionNamer. The client's summary of a session may be named after it.
func (Client) SessionHint(key string) string { return findID(key) }

// LinesPath implements source.LineConverter.
func (Client) LinesPath(name string) string { return strings.TrimSuffix(name, ".zst") }

// AsLine implements source.LineConverter. A compressed transcript is made of lines already.
func (Client) AsLine(r *transcript.Record) []byte { return r.Raw }

// ResetsHistory implements source.HistoryResetter. The client reads a transcript from its end, back to the last header.
func (Client) ResetsHistory(r *transcript.Record) bool { return r.Type == "session_meta" }

// Renumber implements source.Numberer. Older releases number nothing.
func (Client) Renumber(record []byte, least int64) (renumbered []byte, next int64, err error) {
	ordinal := gjson.GetBytes(record, "ordinal")
	switch {
	case ordinal.Type != gjson.Number:
		return record, least, nil
	case ordinal.Int() >= least:
		return record, ordinal.Int() + 1, nil
	}
	renumbered, err = sjson.SetBytes(record, "ordinal", least)
	return renumbered, least + 1, err
}

// PromptsPath implements clients.PromptLogger for both logs, whose lines
// differ in the name of their id field.
func (Client) PromptsPath(line []byte) string {
	log, field := promptLog, "session_id"
	if gjson.GetBytes(line, "id").Exists() {
		log, field = nameLog, "id"
	}
	return log + partOf + url.QueryEscape(gjson.GetBytes(line, field).Str)
}
