package gemini

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/archive/transcript"
	"scrollback/internal/hooks"
)

// Hooks implements hooks.Client. BeforeAgent fires at each prompt, and so catches a turn that was interrupted.
func (Client) Hooks(_, configDir string) hooks.Spec {
	return hooks.Spec{
		Path:      filepath.Join(configDir, "settings.json"),
		Events:    []string{hooks.SessionStart, "BeforeAgent", "AfterAgent", hooks.SessionEnd},
		Timeout:   10_000, // milliseconds
		Comments:  true,
		Obstacles: "in a folder that you have not trusted, or that you have switched off in /hooks",
	}
}

// HooksDisabled implements hooks.Switchable.
func (Client) HooksDisabled(path string, settings []byte) error {
	if gjson.GetBytes(settings, "hooksConfig.enabled").Type == gjson.False {
		return fmt.Errorf("hooksConfig.enabled is false in %s, so Gemini CLI runs no hook", path)
	}
	return nil
}

// IsPresent implements hooks.Cohabitant. Antigravity keeps its files in .gemini too.
func (Client) IsPresent(configDir string) bool {
	entries, _ := os.ReadDir(configDir) // what cannot be read is reported when the settings are
	isAntigravity := func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), "antigravity") }
	isOwn := func(entry os.DirEntry) bool { return entry.Name() == projects || entry.Name() == "settings.json" }
	return slices.ContainsFunc(entries, isOwn) || !slices.ContainsFunc(entries, isAntigravity)
}

// promptDelay is how long after the hook for a prompt the client may record that prompt.
const promptDelay = time.Second

// TurnEnds implements hooks.TurnFinder. The client adds a reply's tool calls to it only later, so the last reply may
// not have ended its turn. That turn is dated by its prompt, for which a hook has fired in any case.
func (Client) TurnEnds(records iter.Seq[*transcript.Record]) []time.Time {
	var ends []time.Time
	var prompt, reply time.Time
	for record := range records {
		switch {
		case !record.Message || record.Restated:
		case hooks.IsPlainReply(record):
			reply = record.Time
		case record.Type == "user" && hooks.HasEvent(record, transcript.Prompt):
			if !reply.IsZero() {
				ends = append(ends, reply)
			}
			prompt, reply = record.Time, time.Time{}
		default:
			reply = time.Time{}
		}
	}
	if !reply.IsZero() && !prompt.IsZero() {
		ends = append(ends, prompt.Add(-promptDelay))
	}
	return ends
}
