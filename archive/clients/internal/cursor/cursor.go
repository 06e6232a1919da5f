// Package cursor describes the transcripts that Cursor's agent writes, in its editor and on the command line.
// What is known of them comes from samples: the client needs an account, and has not been run.
package cursor

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// Client is Cursor.
type Client struct{}

const (
	projects    = "projects"
	chats       = "chats"
	transcripts = "agent-transcripts"
)

// Name implements clients.Client.
func (Client) Name() string { return "cursor" }

// Title implements clients.Client.
func (Client) Title() string { return "Cursor" }

// Dir implements clients.Client.
func (Client) Dir(home string) string { return filepath.Join(home, ".cursor") }

// Roots implements clients.Client. Both hold much else, credentials included, which Locate leaves out.
func (Client) Roots() []string { return []string{projects, chats} }

// TranscriptsRoot implements source.LinkLayout.
func (Client) TranscriptsRoot() string { return projects }

// MayBeLinkedDir implements source.LinkLayout.
func (Client) MayBeLinkedDir(name string) bool { return strings.Count(name, "/") <= 1 }

// Resume implements clients.Client.
func (Client) Resume(session, _ string) (command, env []string) {
	return []string{"cursor-agent", "--resume", session}, nil
}

// Start implements source.Starter.
func (Client) Start(prompt string) []string { return []string{"cursor-agent", prompt} }

// Caveat implements clients.Adviser.
func (Client) Caveat(session, _ string, _ time.Time) string {
	return "resuming is untested, and Cursor probably needs its own database, which is not archived; " +
		"`scrollback brief " + session + "` writes a summary for a new session"
}

// RecordsAreUndated implements source.Undated.
func (Client) RecordsAreUndated() {}

// Locate implements clients.Client.
func (Client) Locate(name string) (transcript.Location, bool) {
	parts := strings.Split(name, "/")
	if len(parts) == 4 && parts[0] == chats && parts[3] == "meta.json" {
		key := chats + "/*/" + parts[2] + "/meta.json"
		return transcript.Location{Role: transcript.Label, Key: key, Session: parts[2], Whole: true}, parts[2] != ""
	}
	if len(parts) < 4 || parts[0] != projects || parts[2] != transcripts {
		return transcript.Location{}, false
	}
	// A transcript is ID/ID.jsonl, or in earlier releases ID.jsonl or ID.txt.
	rest := parts[3:]
	extension := path.Ext(name)
	stem := strings.TrimSuffix(path.Base(name), extension)
	at := transcript.Location{Key: projects + "/*/" + strings.Join(parts[2:], "/"), Folder: parts[1], Session: rest[0]}
	switch {
	case len(rest) == 1 || len(rest) == 2 && rest[0] == stem:
		at.Role = transcript.Main
		at.Session = stem
		at.Key = projects + "/*/" + transcripts + "/" + stem + "/" + stem + extension
	case len(rest) == 3 && rest[1] == "subagents":
		at.Role = transcript.Subagent
		at.Agent = stem
	default:
		return at, false
	}
	if extension == ".txt" {
		at.Role = transcript.Note
		at.Agent = ""
	}
	return at, stem != "" && (extension == ".jsonl" || extension == ".txt")
}

// Folder implements clients.Client. It has one dash for each run of other characters than letters and digits.
func (Client) Folder(projectDir string) string {
	return strings.Join(strings.FieldsFunc(decode.Dashed(projectDir), func(r rune) bool { return r == '-' }), "-")
}

// FindProject implements source.ProjectFinder.
func (c Client) FindProject(folder string) string { return c.findBelow("/", folder) }

// findBelow returns the directory below dir whose path from there has the folder name rest, or "".
func (c Client) findBelow(dir, rest string) string {
	entries, _ := os.ReadDir(dir) // none, for a file
	for _, entry := range entries {
		name := c.Folder(entry.Name())
		below := filepath.Join(dir, entry.Name())
		if name == rest && !entry.Type().IsRegular() {
			return below
		}
		if after, matches := strings.CutPrefix(rest, name+"-"); matches {
			if found := c.findBelow(below, after); found != "" {
				return found
			}
		}
	}
	return ""
}

// Refile implements clients.Client.
func (Client) Refile(name, folder string) string {
	return decode.Refile(name, projects, folder)
}
