package copilot

import (
	"bytes"
	"strconv"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"scrollback/archive/clients/internal/decode"
	"scrollback/archive/transcript"
)

// maxWorkspaceBytes is far above any real workspace.yaml.
const maxWorkspaceBytes = 1 << 20

// readWorkspace returns what workspace.yaml says of its session. That is nothing, if it is not valid.
func readWorkspace(document []byte) transcript.About {
	var workspace struct {
		Dir       string `yaml:"cwd"`
		Name      string `yaml:"name"`
		Summary   string `yaml:"summary"` // the title, in earlier releases
		UserNamed bool   `yaml:"user_named"`
	}
	if len(document) > maxWorkspaceBytes || yaml.Unmarshal(document, &workspace) != nil {
		return transcript.About{}
	}
	about := transcript.About{Dir: workspace.Dir, Title: workspace.Summary}
	if workspace.UserNamed {
		about.Name = workspace.Name
	} else if workspace.Name != "" {
		about.Title = workspace.Name
	}
	return about
}

// MoveLine implements source.Mover. Wherever it is started, the client resumes in the directory that it has noted.
func (Client) MoveLine(at transcript.Location, line []byte, move func(dir string) string) []byte {
	switch {
	case at.Role == transcript.Label:
		return moveInWorkspace(line, move)
	case at.Role != transcript.Main:
		return line
	}
	switch gjson.GetBytes(line, "type").Str {
	case "session.start", "session.resume":
		return decode.MoveFields(line, move, "data.context.cwd", "data.context.gitRoot")
	case "session.context_changed":
		return decode.MoveFields(line, move, "data.cwd", "data.gitRoot")
	}
	return line
}

// moveInWorkspace is MoveLine for a line of workspace.yaml.
func moveInWorkspace(line []byte, move func(dir string) string) []byte {
	key, value, _ := bytes.Cut(line, []byte(": "))
	var dir string
	if string(key) != "cwd" && string(key) != "git_root" || yaml.Unmarshal(value, &dir) != nil {
		return line
	}
	if dir == "" || move(dir) == dir {
		return line
	}
	return []byte(string(key) + ": " + strconv.Quote(move(dir))) // YAML has all of Go's escapes
}
