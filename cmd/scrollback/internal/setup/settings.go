package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"scrollback/archive/clients"
)

const (
	byteOrderMark    = "\ufeff"
	maxSettingsBytes = 8 << 20
)

// Settings is the file in which a client lists its hooks.
type Settings struct {
	Path string

	client clients.Hooker
	prefix string // the byte order mark, if the file had one
	root   *container
}

// SettingsPath names the settings file in a client's config directory.
func SettingsPath(client clients.Hooker, dir string) string {
	return filepath.Join(dir, client.SettingsFile())
}

// ReadSettings reads the settings in a client's config directory. A missing or blank file has none.
func ReadSettings(client clients.Hooker, dir string) (*Settings, error) {
	s := &Settings{Path: SettingsPath(client, dir), client: client}
	if info, err := os.Stat(s.Path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSettingsBytes) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", s.Path, maxSettingsBytes>>20)
	}
	data, err := os.ReadFile(s.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, hasMark := strings.CutPrefix(string(data), byteOrderMark)
	if hasMark {
		s.prefix = byteOrderMark
	}
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	err = json.Unmarshal([]byte(text), new(json.RawMessage))
	if malformed, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:max(0, malformed.Offset-1)], "\n")
		return nil, fmt.Errorf("%s:%d: not plain JSON in UTF-8: %w", s.Path, line, malformed)
	}
	s.root = parseDocument(text)
	if s.root == nil {
		return nil, fmt.Errorf("%s does not hold a JSON object", s.Path)
	}
	return s, nil
}

// Save writes the settings back.
func (s *Settings) Save() error { return replaceFile(s.Path, s.prefix+s.root.String()) }

// JSON returns the settings as they now stand.
func (s *Settings) JSON() []byte { return []byte(s.root.String()) }

// Disabled says why the client would run none of the file's hooks, or returns nil.
func (s *Settings) Disabled() error { return s.client.HooksDisabled(s.Path, s.JSON()) }
