package claude

import (
	"fmt"
	"math"

	"github.com/tidwall/gjson"
)

const (
	retentionSetting     = "cleanupPeriodDays"
	defaultRetentionDays = 30
)

// RetentionDays implements clients.Retainer.
func (Client) RetentionDays(settings []byte) (days int, setting string) {
	value := lookUp(settings, retentionSetting)
	if !value.Exists() {
		return defaultRetentionDays, ""
	}
	if value.Type != gjson.Number || value.Num < 1 || value.Num != math.Trunc(value.Num) {
		return 0, retentionSetting
	}
	return int(min(value.Num, math.MaxInt32)), retentionSetting
}

// HooksDisabled implements hooks.Switchable. Any setting of the wrong type has the
// same effect as these two, but only the client knows all its settings.
func (c Client) HooksDisabled(path string, settings []byte) error {
	if days, _ := c.RetentionDays(settings); days == 0 {
		const advice = "set it to a whole number from 1 up"
		return fmt.Errorf("%s is %s, so Claude Code ignores all of %s, hooks included: %s",
			retentionSetting, lookUp(settings, retentionSetting).Raw, path, advice)
	}
	if lookUp(settings, "disableAllHooks").Type == gjson.True {
		return fmt.Errorf("disableAllHooks is set in %s, so Claude Code runs no hook", path)
	}
	return nil
}

// lookUp returns a top-level setting. Of two with one name it takes the last, as JavaScript does.
func lookUp(settings []byte, name string) gjson.Result {
	var found gjson.Result
	gjson.ParseBytes(settings).ForEach(func(key, value gjson.Result) bool {
		if key.Str == name {
			found = value
		}
		return true
	})
	return found
}
