package codex

import (
	"iter"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/archive/transcript"
	"scrollback/internal/hooks"
)

// Hooks implements hooks.Client. The client remembers its trust in a hook by the hook's position and content,
// so it asks again if either changes.
func (Client) Hooks(_, configDir string) hooks.Spec {
	return hooks.Spec{
		Path:    filepath.Join(configDir, "hooks.json"),
		Events:  []string{hooks.SessionStart, "Stop", hooks.SessionEnd},
		Timeout: 3, // seconds; given more for the end of a session, the client warns at every start
		Trust: `Codex CLI runs a hook only once you trust it: start ` + "`codex`" +
			`, and trust these when it says "Hooks need review".`,
		Obstacles: "that you have not trusted, or have switched off in /hooks",
	}
}

// TurnEnds implements hooks.TurnFinder. The client notes the end of a turn only after its hooks have run, so
// the time is that of the turn's last message.
func (Client) TurnEnds(records iter.Seq[*transcript.Record]) []time.Time {
	var ends []time.Time
	var reply time.Time
	for record := range records {
		switch {
		case record.Aside:
			return nil // it is the header of a subagent's transcript
		case record.Message && hooks.IsPlainReply(record):
			reply = record.Time
		case record.Message:
			reply = time.Time{}
		case record.Type == "event_msg" && !reply.IsZero() && len(record.Events) == 0:
			if kind := gjson.GetBytes(record.Raw, "payload.type").Str; kind == "task_complete" || kind == "turn_complete" {
				ends = append(ends, reply)
			}
		}
	}
	return ends
}
