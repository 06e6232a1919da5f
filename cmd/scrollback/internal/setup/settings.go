package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	byteOrderMark        = "\ufeff"
	defaultRetentionDays = 30
	maxSettingsBytes     = 8 << 20
)

// Settings is Claude Code's settings.json.
type Settings struct {
	Path string
	mark string // the byte order mark, if it had one
	root *container
}

// SettingsPath names the settings of a Claude Code directory.
func SettingsPath(claudeDir string) string { return filepath.Join(claudeDir, "settings.json") }

// ReadSettings reads the settings of a Claude Code directory. A missing or blank file has none.
func ReadSettings(claudeDir string) (*Settings, error) {
	s := &Settings{Path: SettingsPath(claudeDir)}
	if info, err := os.Stat(s.Path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSettingsBytes) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", s.Path, maxSettingsBytes>>20)
	}
	data, err := os.ReadFile(s.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, marked := strings.CutPrefix(string(data), byteOrderMark)
	if marked {
		s.mark = byteOrderMark
	}
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	if malformed, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		line := 1 + strings.Count(text[:max(0, malformed.Offset-1)], "\n")
		return nil, fmt.Errorf("%s:%d: not plain JSON in UTF-8: %w", s.Path, line, malformed)
	}
	if s.root = parseDocument(text); s.root == nil {
		return nil, fmt.Errorf("%s does not hold a JSON object", s.Path)
	}
	return s, nil
}

// Save writes the settings back.
func (s *Settings) Save() error { return replaceFile(s.Path, s.mark+s.root.String()) }

// RetentionDays returns how long the client keeps a transcript, and whether
// the file says so. It returns 0 if the value is one that the client rejects.
func (s *Settings) RetentionDays() (days int, set bool) {
	value := s.root.get("cleanupPeriodDays")
	if !value.Exists() {
		return defaultRetentionDays, false
	}
	if value.Type != gjson.Number || value.Num < 1 || value.Num != math.Trunc(value.Num) {
		return 0, true
	}
	return int(min(value.Num, math.MaxInt32)), true
}

// Disabled says why the client would run none of the file's hooks, or returns nil.
func (s *Settings) Disabled() error {
	if days, _ := s.RetentionDays(); days == 0 {
		return fmt.Errorf("cleanupPeriodDays is %s, so Claude Code ignores all of %s, hooks included: set it to a whole number from 1 up",
			s.root.get("cleanupPeriodDays").Raw, s.Path)
	}
	if s.root.get("disableAllHooks").Type == gjson.True {
		return fmt.Errorf("disableAllHooks is set in %s, so Claude Code runs no hook", s.Path)
	}
	return nil
}
