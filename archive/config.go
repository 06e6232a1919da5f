package archive

import (
	"bytes"
	"cmp"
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
	"scrollback/internal/homepath"
)

// Config is the archive's config.toml.
type Config struct {
	Host    string   `toml:"host,omitempty" comment:"This machine's name in listings. The default is its host name."`
	Exclude []string `toml:"exclude,omitempty" comment:"Project directories that snapshots leave out."`
	Sources []Source `toml:"source,omitempty" comment:"A config directory to archive besides the clients' own."`
}

// maxConfigBytes is far above any real config.toml, and keeps a wrong file from holding up a hook.
const maxConfigBytes = 1 << 20

func configPath(dir string) string { return filepath.Join(dir, "config.toml") }

// ReadConfig returns the settings of the archive in dir, which need not exist.
// It refuses a setting that it does not know, since a misspelt one would
// quietly archive too much or too little.
//
// With an error it still returns the host and the sources that it could make
// out, for a caller that only reads or restores. The exclusions are then unknown.
func ReadConfig(dir string) (Config, error) {
	path := configPath(dir)
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxConfigBytes) {
		return Config{}, fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxConfigBytes>>20)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, nil
	} else if err != nil {
		return Config{}, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var config Config
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&config); err != nil {
		return readablePart(data), describeTOMLError(path, err)
	}
	if err := config.normalize(); err != nil {
		return readablePart(data), fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// describeTOMLError adds the file and the line to an error of the decoder.
func describeTOMLError(path string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		const known = "host, exclude and [[source]] with client and dir"
		line, _ := unknown.Errors[0].Position()
		name := strings.Join(unknown.Errors[0].Key(), ".")
		return fmt.Errorf("%s:%d: unknown setting %q; the settings are %s", path, line, name, known)
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		if strings.Contains(err.Error(), "archive.") { // the decoder names a Go type, which would help nobody
			const forms = `host = "NAME", exclude = ["DIR"] and [[source]] with dir = "DIR"`
			return fmt.Errorf("%s:%d: this setting has the wrong form; the forms are %s", path, line, forms)
		}
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// readablePart returns the host and the valid sources of settings that have a mistake.
func readablePart(data []byte) Config {
	var part struct {
		Host    string   `toml:"host"`
		Sources []Source `toml:"source"`
	}
	_ = toml.Unmarshal(data, &part) // it keeps what came before the mistake
	config := Config{Host: part.Host}
	for _, source := range part.Sources {
		if source, err := normalizeSource(source); err == nil {
			config.Sources = append(config.Sources, source)
		}
	}
	return config
}

// normalize expands and checks the sources and the exclusions.
func (c *Config) normalize() error {
	for i, source := range c.Sources {
		source, err := normalizeSource(source)
		if err != nil {
			return err
		}
		c.Sources[i] = source
	}
	for i, pattern := range c.Exclude {
		pattern, err := homepath.Expand(pattern)
		if err != nil {
			return err
		}
		if _, err := filepath.Match(pattern, ""); err != nil {
			return fmt.Errorf("exclude %q: %w", pattern, err)
		}
		c.Exclude[i] = pattern
	}
	return nil
}

// normalizeSource returns source with the name of a known client, and a clean, absolute directory.
func normalizeSource(source Source) (Source, error) {
	client := cmp.Or(strings.ToLower(source.Client), clients.Default().Name())
	if clients.Named(client) == nil {
		return Source{}, fmt.Errorf("source %q names the unknown client %q", source.Dir, client)
	}
	dir, err := homepath.Expand(source.Dir)
	if err != nil {
		return Source{}, err
	}
	if !filepath.IsAbs(dir) {
		return Source{}, fmt.Errorf("source %q must be an absolute path, or start with ~/", dir)
	}
	return Source{Client: client, Dir: filepath.Clean(dir)}, nil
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

// matchLeading reports whether the elements of a pattern match the leading
// elements of a path, one for one. The element ** matches any number.
func matchLeading(patterns, parts []string) bool {
	switch {
	case len(patterns) == 0:
		return true
	case patterns[0] == "**":
		return matchLeading(patterns[1:], parts) || (len(parts) > 0 && matchLeading(patterns, parts[1:]))
	case len(parts) == 0:
		return false
	}
	matched, _ := filepath.Match(patterns[0], parts[0]) // ReadConfig has checked the pattern
	return (matched || patterns[0] == parts[0]) && matchLeading(patterns[1:], parts[1:])
}

// ExcludesFolder reports whether a pattern excludes a project that is known only
// by the name of its folder in the client's directory. That name does not show
// where the project's path had slashes, so a pattern must match all of it.
func (c Config) ExcludesFolder(client clients.Client, folder string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		glob := strings.TrimSuffix(pattern, "/")
		if !filepath.IsAbs(pattern) {
			glob = "*/" + glob
		}
		// Spell the text between the stars as the client would.
		pieces := strings.Split(glob, "*")
		for i := range pieces {
			pieces[i] = client.Folder(pieces[i])
		}
		matched, _ := filepath.Match(strings.Join(pieces, "*"), folder) // a folder's name has no special characters
		return matched
	})
}
