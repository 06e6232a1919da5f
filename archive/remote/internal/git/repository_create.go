package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"scrollback/internal/durable"
)

// bareConfig is the configuration of a new repository. Whatever git's defaults
// are, it gives SHA-1 ids and refs in plain files.
const bareConfig = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"

// CreateIfLocal makes a bare repository at a local path that is an empty
// directory, or is missing from a directory that exists. It writes HEAD last,
// without which git sees no repository, and finishes one that a crash cut short.
func CreateIfLocal(path string) error {
	if !filepath.IsAbs(path) {
		return nil
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir := gitDir(path)
	if vacant, err := dir.isVacant(); !vacant || err != nil {
		return err
	}
	for _, name := range []string{"objects/pack", "objects/info", "refs/heads", "refs/tags"} {
		if err := durable.MkdirAll(dir.path(name)); err != nil {
			return err
		}
	}
	if err := durable.WriteFile(dir.path("config"), []byte(bareConfig)); err != nil {
		return err
	}
	return durable.WriteFile(dir.path("HEAD"), []byte("ref: refs/heads/main\n"))
}

// isVacant reports whether the directory is empty, or holds only the start of CreateIfLocal's work.
func (d gitDir) isVacant() (bool, error) {
	entries, err := os.ReadDir(d.path())
	if err != nil {
		return false, err
	}
	ours := []string{".DS_Store", "objects", "refs", "config", "config.tmp", "HEAD.tmp"}
	for _, entry := range entries {
		if !slices.Contains(ours, entry.Name()) {
			return false, nil
		}
	}
	config, err := readFileIfPresent(d.path("config"))
	if err != nil || config != nil && string(config) != bareConfig {
		return false, err
	}
	vacant := true
	for _, name := range []string{"objects", "refs"} {
		err := filepath.WalkDir(d.path(name), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				vacant = false
				return fs.SkipAll
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return vacant, nil
}
