// Package opencode describes opencode, and Kilo CLI, which is built on it: their databases and records.
package opencode

import (
	"cmp"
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

// A Client is opencode or Kilo CLI.
type Client struct {
	name  string // also that of its program, its directories and its database
	title string
}

// Opencode returns opencode.
func Opencode() Client { return Client{name: "opencode", title: "opencode"} }

// Kilo returns Kilo CLI.
func Kilo() Client { return Client{name: "kilo", title: "Kilo CLI"} }

// Name implements clients.Client.
func (c Client) Name() string { return c.name }

// Title implements clients.Client.
func (c Client) Title() string { return c.title }

// databaseVariable names the environment variable that chooses another database. A
// relative path in it starts at the client's usual directory.
func (c Client) databaseVariable() string { return strings.ToUpper(c.name) + "_DB" }

// chosenDatabase returns the path that the environment gives for the database, or "".
func (c Client) chosenDatabase() string {
	if chosen := os.Getenv(c.databaseVariable()); chosen != ":memory:" {
		return chosen
	}
	return ""
}

func (c Client) usualDatabase() string { return c.name + ".db" }

// Dir implements clients.Client. It is the directory of the database.
func (c Client) Dir(home string) string {
	chosen := c.chosenDatabase()
	if filepath.IsAbs(chosen) {
		return filepath.Dir(chosen)
	}
	return filepath.Join(decode.DataHome(home), c.name, filepath.Dir(chosen))
}

// DirVariables implements clients.Relocatable.
func (c Client) DirVariables() []string {
	variables := []string{decode.DataHomeVariable}
	if filepath.IsAbs(c.chosenDatabase()) {
		variables = append(variables, c.databaseVariable())
	}
	return variables
}

// Roots implements clients.Client. Databases has the others.
func (c Client) Roots() []string { return []string{c.usualDatabase()} }

// Databases implements rows.Client. A build from a channel other than the usual one has a database of its own.
func (c Client) Databases(configDir string) ([]string, error) {
	names := []string{c.usualDatabase()}
	home, _ := os.UserHomeDir() // without one, only an absolute path in the variable can match
	if chosen := filepath.Base(c.chosenDatabase()); chosen != "." && chosen != names[0] && c.Dir(home) == configDir {
		names = []string{chosen, c.usualDatabase()}
	}
	entries, err := os.ReadDir(configDir)
	if osutil.IsAbsent(err) {
		return names, nil
	}
	hasDatabase := false
	for _, entry := range entries {
		name := entry.Name()
		ofChannel := decode.HasAnyPrefix(name, c.name+"-", "opencode-") && strings.HasSuffix(name, ".db")
		if ofChannel && !slices.Contains(names, name) {
			names = append(names, name)
		}
		hasDatabase = hasDatabase || slices.Contains(names, name)
	}
	if err == nil && !hasDatabase {
		if older, _ := os.ReadDir(filepath.Join(configDir, "storage", "session")); len(older) > 0 {
			err = errors.New("its sessions are in the files of an older release, which scrollback does not read: " +
				"start a current " + c.title + ", which moves them into its database")
		}
	}
	return names, err
}

// Locate implements clients.Client. A session is DATABASE/ID.jsonl, and a subagent DATABASE/SESSION/ID.jsonl.
func (Client) Locate(path string) (transcript.Location, bool) {
	parts := strings.Split(path, "/")
	file := parts[len(parts)-1]
	id, isExport := strings.CutSuffix(file, rows.Extension)
	if !isExport || id == "" || slices.Contains(parts, "") || len(parts) != 2 && len(parts) != 3 {
		return transcript.Location{}, false
	}
	at := transcript.Location{Role: transcript.Main, Key: "*/" + file, Session: id}
	if len(parts) == 3 {
		at.Role = transcript.Subagent
		at.Session = parts[1]
		at.Agent = id
	}
	return at, true
}

// SessionPaths implements source.SessionLayout. In a database, a session's path stands for its subagents too.
func (Client) SessionPaths(transcript string) []string { return []string{transcript} }

// Folder implements clients.Client. A session's project is in its rows, and not in its path.
func (Client) Folder(string) string { return "" }

// Refile implements clients.Client.
func (Client) Refile(path, _ string) string { return path }

// Resume implements clients.Client.
func (c Client) Resume(session, configDir string) (command, env []string) {
	names, _ := c.Databases(configDir) // the first is known even so
	return []string{c.name, "--session", session}, []string{c.databaseVariable() + "=" + filepath.Join(configDir, names[0])}
}

// Start implements source.Starter.
func (c Client) Start(prompt string) []string { return []string{c.name, "--prompt", prompt} }

// configHome returns the directory in which the client's own directory of settings lies.
func configHome(home string) string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
}
