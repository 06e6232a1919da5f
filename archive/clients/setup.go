package clients

import (
	"io"
	"iter"
	"time"

	"scrollback/archive/clients/internal/claude"
	"scrollback/archive/transcript"
)

// Default returns the client that is meant where none is named. It is the one
// whose directory the command line can give, and the one that gets hooks.
func Default() Hooker { return claude.Client{} }

// A Hooker is a Client that runs commands, called hooks, at events such as the
// end of a turn. They are listed in a JSON file, in this shape:
//
//	{"hooks": {"EVENT": [{"hooks": [{"type": "command", "command": "..."}]}]}}
type Hooker interface {
	Client
	// SettingsFile is the path of that file.
	SettingsFile() string
	// HookEvents lists the events at which to take a snapshot. An installation
	// is whole with the required ones, the first of which is the start of a
	// session. The optional ones catch turns that end early.
	HookEvents() (required, optional []string)
	// RejectedEvents lists the optional events that must not be named in the
	// settings, because a release that has lately used configDir would then
	// ignore the whole file. It returns that release too, and starts no program.
	RejectedEvents(configDir string) (events []string, release string)
	// HooksDisabled says why the client would run none of the hooks in settings,
	// which is the valid JSON read from path. It returns nil if it knows no reason.
	HooksDisabled(path string, settings []byte) error
	// ReadHookInput reads a hook's standard input, and reports whether the event
	// is the start or the end of a session. Input that it cannot read is neither.
	// It also returns the absolute path of the session's transcript, or "".
	ReadHookInput(input io.Reader) (starts, ends bool, transcriptPath string)
	// Notice returns what a hook prints at the start of a session to show text
	// to the person, and not to the model.
	Notice(text string) string
	// TurnEnds returns the time of each turn, among consecutive records of a
	// session's transcript, that ended in a way that fires a required event.
	TurnEnds(records iter.Seq[*transcript.Record]) []time.Time
}

// A Retainer is a Client that deletes a session some days after its last use.
type Retainer interface {
	// RetentionDays returns how many days, given the valid JSON of the client's
	// settings, or 0 if they hold a value that it rejects. It also returns the
	// name of the setting that decides, or "" if the client's default does.
	RetentionDays(settings []byte) (days int, setting string)
}

// A Relocatable is a Client whose config directory an environment variable can move.
type Relocatable interface {
	// DirVariable names the variable. Its value is a path, which Dir takes into account.
	DirVariable() string
}
