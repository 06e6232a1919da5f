package goose

import (
	"cmp"
	"os"
	"path/filepath"

	"scrollback/internal/hooks"
	"scrollback/internal/rows"
)

const pluginManifest = `{
  "name": "scrollback",
  "version": "1.0.0",
  "description": "Archives each session after every turn. Written by scrollback install."
}
`

const pluginHooks = `{
  "hooks": {
    "Stop": [{"hooks": [{"type": "command", "command": ` + hooks.Command + `}]}],
    "SessionEnd": [{"hooks": [{"type": "command", "command": ` + hooks.Command + `}]}]
  }
}
`

// Hooks implements hooks.Client.
func (Client) Hooks(home, _ string) hooks.Spec {
	plugin := filepath.Join(cmp.Or(os.Getenv(rootVariable), home), ".agents", "plugins", "scrollback")
	return hooks.Spec{
		Path:      filepath.Join(plugin, "hooks", "hooks.json"),
		Template:  pluginHooks,
		Beside:    []hooks.File{{Path: filepath.Join(plugin, "plugin.json"), Content: pluginManifest}},
		Obstacles: "of a plugin that you have switched off",
	}
}

// TranscriptOf implements hooks.SessionFinder. A hook's listing goes by the client's own id.
func (Client) TranscriptOf(session string) string {
	return database + "/" + rows.Escape(session) + rows.Extension
}
