package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"scrollback/archive/clients"
	"scrollback/internal/durable"
)

// Config is the archive's config.toml.
type Config struct {
	Host    string   `toml:"host,omitempty" comment:"This machine's name in listings. The default is its host name."`
	Exclude []string `toml:"exclude,omitempty" comment:"Project directories that snapshots leave out."`
	Sources []Source `toml:"source,omitempty" comment:"A config directory to archive besides the clients' own."`
}

func configPath(dir string) string { return filepath.Join(dir, "config.toml") }

// ReadConfig returns the settings of the archive in dir, which need not exist.
// It refuses a setting that it does not know, since a misspelt one would
// quietly archive too much or too little.
func ReadConfig(dir string) (Config, error) {
	var config Config
	path := configPath(dir)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	} else if err != nil {
		return config, err
	}
	err = toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).DisallowUnknownFields().Decode(&config)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return config, fmt.Errorf("%s:%d: unknown setting %q; the settings are host, exclude and [[source]] with client and dir",
			path, line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return config, fmt.Errorf("%s:%d: %w", path, line, err)
	} else if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	for i := range config.Sources {
		if err := config.Sources[i].normalize(); err != nil {
			return config, fmt.Errorf("%s: %w", path, err)
		}
	}
	for i := range config.Exclude {
		if config.Exclude[i], err = expandHome(config.Exclude[i]); err != nil {
			return config, err
		}
		if _, err := filepath.Match(config.Exclude[i], ""); err != nil {
			return config, fmt.Errorf("%s: exclude %q: %w", path, config.Exclude[i], err)
		}
	}
	return config, nil
}

func (s *Source) normalize() (err error) {
	if s.Client = strings.ToLower(s.Client); s.Client == "" {
		s.Client = clients.All()[0].Name()
	}
	if clients.Named(s.Client) == nil {
		return fmt.Errorf("source %q names the unknown client %q", s.Dir, s.Client)
	}
	if s.Dir, err = expandHome(s.Dir); err == nil && !filepath.IsAbs(s.Dir) {
		return fmt.Errorf("source %q must be an absolute path, or start with ~/", s.Dir)
	}
	s.Dir = filepath.Clean(s.Dir)
	return err
}

func expandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

// WriteConfig replaces the archive's settings.
func (w *Writer) WriteConfig(config Config) error {
	data, err := toml.Marshal(config)
	if err != nil {
		return err
	}
	return durable.WriteFile(configPath(w.dir), data)
}

// Excluding returns the pattern that keeps a project directory out of
// snapshots, or "". A pattern covers what it matches and all below. One that
// is not absolute matches at any depth.
func (c Config) Excluding(project string) string {
	parts := strings.Split(strings.ReplaceAll(project, `\`, "/"), "/")
	for _, pattern := range c.Exclude {
		wanted := strings.Split(strings.TrimSuffix(pattern, "/"), "/")
		if wanted[0] != "" {
			wanted = append([]string{"**"}, wanted...)
		}
		if project != "" && pattern != "" && matchLeading(wanted, parts) {
			return pattern
		}
	}
	return ""
}

// matchLeading reports whether patterns match the first of parts, with ** for any number.
func matchLeading(patterns, parts []string) bool {
	switch {
	case len(patterns) == 0:
		return true
	case patterns[0] == "**":
		return matchLeading(patterns[1:], parts) || len(parts) > 0 && matchLeading(patterns, parts[1:])
	case len(parts) == 0:
		return false
	}
	matched, _ := filepath.Match(patterns[0], parts[0]) // checked when read
	return (matched || patterns[0] == parts[0]) && matchLeading(patterns[1:], parts[1:])
}

// ExcludesFolder is for a project that is known only by the client's name for
// it. That name loses the slashes, so a pattern must match all of it.
func (c Config) ExcludesFolder(client clients.Client, folder string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		pieces := strings.Split(strings.TrimSuffix(pattern, "/"), "*")
		if !filepath.IsAbs(pattern) {
			pieces = slices.Insert(pieces, 0, "")
			pieces[1] = "/" + pieces[1]
		}
		for i := range pieces {
			pieces[i] = client.Folder(pieces[i])
		}
		matched, _ := filepath.Match(strings.Join(pieces, "*"), folder) // a folder's name has no special characters
		return matched
	})
}
