// Package goose describes Goose: its database and records.
package goose

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
	"scrollback/internal/osutil"
	"scrollback/internal/rows"
)

// Client is Goose.
type Client struct{}

const (
	rootVariable = "GOOSE_PATH_ROOT" // the parent of all the client's directories
	database     = "sessions/sessions.db"
	subagents    = "subagents"
)

// Name implements clients.Client.
func (Client) Name() string { return "goose" }

// Title implements clients.Client.
func (Client) Title() string { return "Goose" }

// Dir implements clients.Client. The client's settings and credentials lie elsewhere.
func (Client) Dir(home string) string {
	if root := os.Getenv(rootVariable); root != "" {
		return filepath.Join(root, "data")
	}
	return filepath.Join(decode.DataHome(home), "goose")
}

// DirVariables implements clients.Relocatable.
func (Client) DirVariables() []string { return []string{rootVariable, decode.DataHomeVariable} }

// variableFor returns the NAME=value pair that makes the client use configDir. It reports false if none can.
func variableFor(configDir string) (string, bool) {
	if filepath.Base(configDir) == "data" {
		return rootVariable + "=" + filepath.Dir(configDir), true
	}
	return decode.DataHomeVariable + "=" + filepath.Dir(configDir), filepath.Base(configDir) == "goose"
}

// Roots implements clients.Client.
func (Client) Roots() []string { return []string{database} }

// Databases implements rows.Client.
func (Client) Databases(configDir string) ([]string, error) {
	path := filepath.Join(configDir, database)
	if _, err := os.Stat(path); osutil.IsAbsent(err) {
		entries, _ := os.ReadDir(filepath.Dir(path)) // none, if the client has never run
		if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".jsonl") }) {
			return []string{database}, errors.New("its sessions are in the files of an older release, which scrollback " +
				"does not read: start a current Goose, which moves them into its database")
		}
	}
	return []string{database}, nil
}

// Locate implements clients.Client. Under the database's path, with the ids that identity.go describes:
//
//	ID.jsonl            a session
//	ID/OTHER.jsonl      another copy of that session, which a restore has taken the place of
//	subagents/ID.jsonl  a subagent; its header names its session, which the client may delete before it
func (Client) Locate(path string) (transcript.Location, bool) {
	name, inDatabase := strings.CutPrefix(path, database+"/")
	name, isExport := strings.CutSuffix(name, rows.Extension)
	parts := strings.Split(name, "/")
	if !inDatabase || !isExport || slices.Contains(parts, "") || len(parts) > 2 {
		return transcript.Location{}, false
	}
	switch {
	case len(parts) == 1:
		return transcript.Location{Role: transcript.Main, Key: path, Session: name}, true
	case parts[0] == subagents:
		return transcript.Location{Role: transcript.Subagent, Key: path, Agent: identity(parts[1]).clientID()}, true
	}
	return transcript.Location{Role: transcript.Sidecar, Key: path, Session: parts[0]}, true
}

// SessionPaths implements source.SessionLayout. In a database, a session's path stands for its subagents too.
func (Client) SessionPaths(transcript string) []string { return []string{transcript} }

// Folder implements clients.Client. A session's project is in its rows, and not in its path.
func (Client) Folder(string) string { return "" }

// Refile implements clients.Client.
func (Client) Refile(path, _ string) string { return path }

// Resume implements clients.Client. It looks up the id that the session has in the client now.
func (c Client) Resume(session, configDir string) (command, env []string) {
	if id := c.currentID(configDir, session+rows.Extension); id != "" {
		session = id
	}
	variable, _ := variableFor(configDir)
	return []string{"goose", "session", "--resume", "--session-id", session}, []string{variable}
}

// currentID returns the client's id for the session that has a name, or "" if it has none or cannot be read.
func (c Client) currentID(configDir, name string) string {
	db, err := rows.Open(filepath.Join(configDir, database), c.Tables())
	if err != nil {
		return ""
	}
	defer db.Close()
	sessions, _ := c.Sessions(db)
	if i := slices.IndexFunc(sessions, func(s rows.Session) bool { return s.Name == name }); i >= 0 {
		return sessions[i].ID
	}
	return ""
}

// Start implements source.Starter.
func (Client) Start(prompt string) []string {
	return []string{"goose", "run", "--interactive", "--text", prompt}
}
