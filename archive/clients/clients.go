// Package clients knows what is particular to each coding agent: where it
// keeps its files, what its records mean, and how it resumes a session.
//
// Paths are relative to the client's config directory and use forward slashes.
package clients

import (
	"slices"
	"time"

	"scrollback/archive/clients/internal/antigravity"
	"scrollback/archive/clients/internal/claude"
	"scrollback/archive/clients/internal/codex"
	"scrollback/archive/clients/internal/copilot"
	"scrollback/archive/clients/internal/cursor"
	"scrollback/archive/clients/internal/gemini"
	"scrollback/archive/clients/internal/goose"
	"scrollback/archive/clients/internal/opencode"
	"scrollback/archive/clients/internal/pi"
	"scrollback/archive/clients/internal/qwen"
	"scrollback/archive/transcript"
)

// All lists the supported clients. The first is the default.
func All() []Client { return slices.Clone(all) }

var all = []Client{
	claude.Client{}, codex.Client{}, gemini.Client{}, copilot.Client{}, pi.Client{}, qwen.Client{},
	opencode.Opencode(), opencode.Kilo(), goose.Client{}, cursor.Client{}, antigravity.Client{},
}

// Named returns the client with that Name, or nil.
func Named(name string) Client {
	for _, c := range all {
		if c.Name() == name {
			return c
		}
	}
	return nil
}

// A Client is one coding agent. Its methods are safe for concurrent use.
type Client interface {
	// Name is the lower-case word used in commits, flags and settings.
	Name() string
	// Title is the product's name, for messages.
	Title() string
	// Dir is the config directory that the client would use in this environment.
	Dir(home string) string
	// Roots are the only files and directories that a snapshot looks at.
	Roots() []string
	// Locate says what a path is, or false if it must never be archived or restored.
	// The keys that it gives are part of the archive's format, and can never change.
	Locate(path string) (transcript.Location, bool)
	// Read yields the records in block until yield returns false. A block is
	// any run of whole lines, or all of a file that is Whole. The result must
	// not depend on the blocks before it. In a transcript of lines, each word of
	// an event's text must come from its line: a search skips those that lack it.
	Read(at transcript.Location, block []byte, yield func(*transcript.Record) bool) transcript.Damage
	// Folder is the client's name for an absolute project directory.
	Folder(projectDir string) string
	// Refile returns where the file at path lies when its session is in folder.
	Refile(path, folder string) string
	// Resume returns the command that continues a session from its project
	// directory, and the NAME=value pairs that select configDir.
	Resume(session, configDir string) (command, env []string)
}

// A PromptLogger is a Client that has a file of role PromptLog.
type PromptLogger interface {
	// PromptsPath names the part, of role Prompts, in which a line of the log is kept.
	PromptsPath(line []byte) string
}

// A Registry is a Client that records which sessions are running.
type Registry interface {
	// Processes lists the sessions that the client has noted as running, including those whose process has died.
	Processes(configDir string) []transcript.Process
}

// A Chainer is a Client that resumes by following each record's Parent, and
// so loses all that lies before a broken link.
type Chainer interface {
	// Relink returns record with its parent changed and every other byte kept.
	// An empty parent makes it the first.
	Relink(record []byte, parent string) ([]byte, error)
}

// An Inheritor is a Client whose forks point into the transcript that they
// were ForkedFrom, and so do not resume without it.
type Inheritor interface {
	// ForksNeedParent only marks the client.
	ForksNeedParent()
}

// A Filer is a Client whose name for a project depends on the projects that it
// already knows.
type Filer interface {
	// FolderIn is Folder for the client that uses configDir.
	FolderIn(configDir, projectDir string) string
}

// An Adviser is a Client that may need more than its files to resume a session.
type Adviser interface {
	// Caveat returns advice on resuming a session whose transcript is at path and was last active at ended, or "".
	Caveat(session, path string, ended time.Time) string
}
