package archive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"scrollback/archive/clients"
	"scrollback/internal/anypath"
	"scrollback/internal/durable"
	"scrollback/internal/homepath"
)

// Config is the archive's config.toml.
type Config struct {
	Host    string   `toml:"host,omitempty" comment:"This machine's name in listings. The default is its host name."`
	Exclude []string `toml:"exclude,omitempty" comment:"Project directories that snapshots leave out."`
	Sources []Source `toml:"source,omitempty" comment:"A config directory to archive besides the clients' own. It may be a glob."`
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
		if anypath.IsWindows(pattern) {
			pattern = anypath.Slashed(pattern) // a backslash would escape what follows it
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
	if strings.Contains(dir+"/", "/**/") {
		return Source{}, fmt.Errorf("source %q: ** is not supported here; write one * for each level", dir)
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
