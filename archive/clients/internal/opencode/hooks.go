package opencode

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"scrollback/internal/hooks"
)

// plugin takes the start of a session's path, as a string literal. A session is idle once its turn has ended.
const plugin = `
export const Scrollback = async () => ({
  event: async ({ event }) => {
    if (event.type === "session.idle") runHook("Stop", %s + event.properties.sessionID + ".jsonl")
  },
})
`

// Hooks implements hooks.Client. A hook finds its session by the id alone, whichever database has it.
func (c Client) Hooks(home, configDir string) hooks.Spec {
	pathStart, _ := json.Marshal(filepath.Join(configDir, c.usualDatabase()) + "/") // a string always encodes
	return hooks.Spec{
		Path:      filepath.Join(configHome(home), c.name, "plugins", "scrollback-hook.js"),
		Template:  hooks.Runner + fmt.Sprintf(plugin, pathStart),
		Obstacles: "when it is started with --pure, or was started before the hook was installed",
	}
}
