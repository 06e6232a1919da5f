package transcript

import "time"

// A Location is what a file's path says about it.
type Location struct {
	Role Role
	// Key names the file wherever it lies: it stays the same when a session
	// moves to another project or machine.
	Key string
	// Session is empty when the file has no session, or when only its
	// records name it.
	Session string
	Agent   string
	Folder  string // the client's name for the project, as found
	Whole   bool   // one document, not a sequence of lines
}

// Role is the part that a file plays.
type Role uint8

// The roles.
const (
	Opaque     Role = iota // kept and restored, never read
	Main                   // a session's transcript
	Subagent               // a subagent's transcript
	Spill                  // a tool's output, too long for the transcript
	Note                   // a plan or memory
	Label                  // says something About a session or subagent
	PromptLog              // all sessions' prompts in one file, which is split up and archived as Prompts
	Prompts                // one session's or project's lines of the PromptLog
	Sidecar                // named after its session: a copy that the client set aside, or notes on it
	Attachment             // pasted text, kept apart from the prompts that name it
)

// IsTranscript reports whether the file holds a conversation.
func (r Role) IsTranscript() bool { return r == Main || r == Subagent }

// A Process is an entry in a client's registry of running sessions.
type Process struct {
	Session string
	PID     int
	Alive   bool
	Busy    bool // was in the middle of a turn
	Started time.Time
	Updated time.Time
	// Unknown says that this system cannot tell whether the process runs, as when it is in a
	// container or on the Windows side of WSL. Alive is then false.
	Unknown bool
	// Entry is the path of the file in which the client noted the process.
	Entry string
	// Booted is about when the system that ran the process started, if the entry tells.
	Booted time.Time
}

// Dead reports whether the process is known to have ended.
func (p Process) Dead() bool { return !p.Alive && !p.Unknown }
