// Package hooks is how a client describes its hooks: the commands that it runs at events such as the end of a turn.
//
// A client's package returns a Spec, and may implement the optional interfaces here. The
// command line does the rest: it installs the hooks, removes them, and checks that they fire.
package hooks

// A Client is a clients.Client that has hooks.
type Client interface {
	// Hooks says where they go for the client that uses configDir, and in what form. It reads no file.
	Hooks(home, configDir string) Spec
}

// A Spec says how to give a client a hook. That is either a file of this program's own, made from Template, or an
// entry for each of Events in the client's settings.
//
// Either way the hook must be given an Input on its standard input.
type Spec struct {
	// Path is the absolute path of the file that holds the hooks.
	Path string

	// Template is the whole text of a file of this program's own, such as a plugin. It has Command at least once.
	Template string
	// Beside lists the other files without which the client would not load that one.
	Beside []File

	// Events lists those that an installation must have. The first is the start of a session. The
	// settings are JSON, in this shape:
	//
	//	{"hooks": {"EVENT": [{"hooks": [{"type": "command", "command": "...", "timeout": 10}]}]}}
	Events []string
	// Optional lists further events, which catch turns that end early.
	Optional []string
	// Timeout is the value for each entry's "timeout", in the client's own unit.
	Timeout int
	// Comments says that the client allows comments in its settings.
	Comments bool

	// Trust says how the person lets a new hook run, if the client asks first. It is one or more sentences.
	Trust string
	// Obstacles completes the sentence "CLIENT runs no hook ...", for when installed hooks do not fire.
	Obstacles string
}

// A File is one with fixed content.
type File struct {
	Path    string // absolute
	Content string
}

// Command stands in a Template for the hook's shell command, as a string literal of JSON or JavaScript.
const Command = "{{command}}"

// Runner starts the Template of a JavaScript plugin. It defines runHook(event, transcriptPath), of
// which the path may be left out. That returns at once and never throws, so it cannot disturb the client.
const Runner = `// Written by "scrollback install", and removed by "scrollback uninstall". It archives the session after each turn.
import { spawn } from "node:child_process"

const command = ` + Command + `

function runHook(event, transcriptPath) {
  try {
    // The input is an argument, since a client that is exiting might not finish writing to a pipe.
    const input = JSON.stringify({ hook_event_name: event, transcript_path: transcriptPath })
    const script = 'printf %s "$1" | ' + command
    const child = spawn("/bin/sh", ["-c", script, "sh", input], { detached: true, stdio: "ignore" })
    child.on("error", () => {})
    child.unref()
  } catch {
    // "scrollback status" notices hooks that do not run.
  }
}
`

// A Switchable is a Client whose settings can turn its hooks off.
type Switchable interface {
	// HooksDisabled says why the client would run none of the hooks in settings,
	// which is the valid JSON read from path. It returns nil if it knows no reason.
	HooksDisabled(path string, settings []byte) error
}

// A Rejecter is a Client of which some releases ignore settings that name an event which they do not know.
type Rejecter interface {
	// RejectedEvents lists the optional events that must not be named, because of a release that has
	// lately used configDir. It returns that release too, and starts no program.
	RejectedEvents(configDir string) (events []string, release string)
}

// A Notifier is a Client whose hook for the start of a session can show text to the person, and not to the model.
type Notifier interface {
	// Notice returns what the hook prints for that.
	Notice(text string) string
}

// A Cohabitant is a Client whose config directory another program uses too.
type Cohabitant interface {
	// IsPresent reports whether configDir, which exists, is this client's and not only the other program's.
	IsPresent(configDir string) bool
}
