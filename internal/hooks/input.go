package hooks

import (
	"cmp"
	"encoding/json"
	"io"
)

// The events for which a hook does more than take a snapshot.
const (
	SessionStart = "SessionStart"
	SessionEnd   = "SessionEnd"
)

const maxInputBytes = 16 << 20

// An Input is what a client tells a hook. Any field may be empty.
type Input struct {
	Event      string `json:"hook_event_name"`
	Transcript string `json:"transcript_path"` // the session's, absolute
	Session    string `json:"session_id"`      // the client's own id for it
}

// A SessionFinder is a Client whose hooks name a session only by its id.
type SessionFinder interface {
	// TranscriptOf returns the path in the config directory that stands for the session's transcript.
	TranscriptOf(session string) string
}

// ReadInput reads no further than the first JSON value. Input that it cannot read is empty.
func ReadInput(r io.Reader) Input {
	var input struct {
		Input
		ShortEvent string `json:"event"` // as Goose names it
	}
	if err := json.NewDecoder(io.LimitReader(r, maxInputBytes)).Decode(&input); err != nil {
		return Input{}
	}
	input.Event = cmp.Or(input.Event, input.ShortEvent)
	return input.Input
}
