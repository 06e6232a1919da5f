package qwen

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"scrollback/internal/hooks"
)

// Hooks implements hooks.Client.
func (Client) Hooks(home, configDir string) hooks.Spec {
	if os.Getenv(runtimeVariable) != "" {
		configDir = cmp.Or(os.Getenv(homeVariable), filepath.Join(home, ".qwen"))
	}
	return hooks.Spec{
		Path:      filepath.Join(configDir, "settings.json"),
		Events:    []string{hooks.SessionStart, "Stop", "SubagentStop", hooks.SessionEnd},
		Timeout:   10_000, // later releases count in seconds, but still take a number this large for milliseconds
		Comments:  true,
		Obstacles: "that came after it was started, nor any with --bare or --safe-mode",
	}
}

// HooksDisabled implements hooks.Switchable.
func (Client) HooksDisabled(path string, settings []byte) error {
	if gjson.GetBytes(settings, "disableAllHooks").Type == gjson.True {
		return fmt.Errorf("disableAllHooks is set in %s, so Qwen Code runs no hook", path)
	}
	return nil
}
