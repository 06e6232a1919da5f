package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"scrollback/internal/durable"
	"scrollback/internal/osutil"
)

// bareConfig is the configuration of a new repository. Whatever git's defaults
// are, it gives SHA-1 ids and refs in plain files.
const bareConfig = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"

// CreateIfLocal makes a bare repository at a local path that is an empty
// directory, or is missing from a directory that exists. It writes HEAD last,
// without which git sees no repository, and finishes one that a crash cut short.
//
// Even with an error it returns undo, which takes away what was made, unless something has been pushed to it.
func CreateIfLocal(path string) (undo func() error, err error) {
	nothing := func() error { return nil }
	if !filepath.IsAbs(path) {
		return nothing, nil
	}
	err = os.Mkdir(path, 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nothing, err
	}
	madeDir := err == nil
	dir := gitDir(path)
	undo = func() error { return dir.removeIfUnused(madeDir) }
	if vacant, err := dir.isVacant(); !vacant || err != nil {
		return nothing, err
	}
	return undo, dir.create()
}

// removeIfUnused removes the files of a repository that has no branch and, if asked, its directory.
func (d gitDir) removeIfUnused(dirToo bool) error {
	if refs, err := d.readRefs(); len(refs) > 0 || err != nil {
		return err
	}
	for _, name := range append([]string{"HEAD"}, unfinishedNames...) {
		if err := os.RemoveAll(d.path(name)); err != nil {
			return err
		}
	}
	if dirToo {
		return os.Remove(d.path())
	}
	return nil
}

// unfinishedNames are what a new repository may hold before it has its HEAD.
var unfinishedNames = []string{"objects", "refs", "config", "config.tmp", "HEAD.tmp"}

// create writes the files of an empty repository.
func (d gitDir) create() error {
	for _, name := range []string{"objects/pack", "objects/info", "refs/heads", "refs/tags"} {
		if err := durable.MkdirAll(d.path(name)); err != nil {
			return err
		}
	}
	if err := durable.WriteFile(d.path("config"), []byte(bareConfig)); err != nil {
		return err
	}
	return durable.WriteFile(d.path("HEAD"), []byte("ref: refs/heads/main\n"))
}

// isVacant reports whether the directory is empty, or holds only the start of CreateIfLocal's work.
func (d gitDir) isVacant() (bool, error) {
	entries, err := os.ReadDir(d.path())
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		if !slices.Contains(unfinishedNames, entry.Name()) && !osutil.IsFinderFile(entry.Name()) {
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
			if err == nil && !entry.IsDir() && !osutil.IsFinderFile(entry.Name()) {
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
