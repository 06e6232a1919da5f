package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"scrollback/internal/hooks"
)

const (
	byteOrderMark    = "\ufeff"
	maxSettingsBytes = 8 << 20
)

// Settings is a client's own file, in which it lists its hooks.
type Settings struct {
	site   Site
	prefix string // the byte order mark, if the file had one
	root   *container
}

// readSmallFile returns the text of a file that holds hooks, or "" if it does not exist.
func readSmallFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSettingsBytes) {
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxSettingsBytes>>20)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

// ReadSettings reads the settings of a site that has no Template. A missing or blank file has none.
func ReadSettings(site Site) (*Settings, error) {
	s := &Settings{site: site}
	text, err := readSmallFile(site.Path)
	if err != nil {
		return nil, err
	}
	text, hasMark := strings.CutPrefix(text, byteOrderMark)
	if hasMark {
		s.prefix = byteOrderMark
	}
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	plain := text
	if site.Comments {
		plain = blankComments(text)
	}
	err = json.Unmarshal([]byte(plain), new(json.RawMessage))
	if malformed, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:max(0, malformed.Offset-1)], "\n")
		return nil, fmt.Errorf("%s:%d: not plain JSON in UTF-8: %w", s.site.Path, line, malformed)
	}
	s.root = parseDocument(text)
	if s.root == nil {
		return nil, fmt.Errorf("%s does not hold a JSON object", s.site.Path)
	}
	return s, nil
}

// Save implements HookFile.
func (s *Settings) Save() error { return replaceFile(s.site.Path, s.prefix+s.root.String()) }

// JSON returns the settings as they now stand, without their comments.
func (s *Settings) JSON() []byte { return []byte(blankComments(s.root.String())) }

// IsEmpty reports whether the file holds nothing but an empty object.
func (s *Settings) IsEmpty() bool { return s.root.isEmpty() && len(findComments(s.root.head)) == 0 }

// Disabled implements HookFile.
func (s *Settings) Disabled() error {
	if client, ok := s.site.Client.(hooks.Switchable); ok {
		return client.HooksDisabled(s.site.Path, s.JSON())
	}
	return nil
}
