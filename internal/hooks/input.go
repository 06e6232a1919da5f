package hooks

import (
	"encoding/json"
	"io"
)

// The events for which a hook does more than take a snapshot.
const (
	SessionStart = "SessionStart"
	SessionEnd   = "SessionEnd"
)

const maxInputBytes = 16 << 20

// An Input is what a client tells a hook. Either field may be empty.
type Input struct {
	Event      string `json:"hook_event_name"`
	Transcript string `json:"transcript_path"` // the session's, absolute
}

// ReadInput reads no further than the first JSON value. Input that it cannot read is empty.
func ReadInput(r io.Reader) Input {
	var input Input
	if err := json.NewDecoder(io.LimitReader(r, maxInputBytes)).Decode(&input); err != nil {
		return Input{}
	}
	return input
}
