package claude

import (
	"path/filepath"
	"strings"

	"scrollback/internal/anypath"
)

// coworkSessions is where Claude Desktop keeps its Cowork sessions. Each has a config directory to itself.
const coworkSessions = "Claude/local-agent-mode-sessions"

// OtherDirs implements source.Scattered, with the places for Linux and for macOS.
func (Client) OtherDirs(home string) []string {
	var patterns []string
	for _, applications := range []string{".config", "Library/Application Support"} {
		// The stars are the organization, the workspace and the session.
		patterns = append(patterns, filepath.Join(anypath.EscapeGlob(home), applications, coworkSessions, "*/*/local_*/.claude"))
	}
	return patterns
}

// RootsIn implements source.RootsLayout. What else Claude Desktop keeps beside the transcripts is not known.
func (c Client) RootsIn(dir string) []string {
	if strings.Contains(dir, "/"+coworkSessions+"/") {
		return []string{"projects"}
	}
	return c.Roots()
}
