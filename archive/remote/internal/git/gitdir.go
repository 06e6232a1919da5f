package git

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
)

// A gitDir is the directory of a repository on this machine: the one that holds objects and refs.
type gitDir string

func (d gitDir) path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

func (d gitDir) loosePath(hash Hash) string {
	name := hash.String()
	return d.path("objects", name[:2], name[2:])
}

// localDir returns the client's repository if it is on this machine and exists, and otherwise "".
func (c *Client) localDir(ctx context.Context) (gitDir, error) {
	if c.isElsewhere {
		return "", nil
	}
	a, _, err := resolve(ctx, c.URL)
	if err != nil || a.dir == "" {
		return "", err
	}
	return findGitDir(a.dir)
}

// findGitDir tries the places where git looks for the repository at path. It returns "" if there is none.
func findGitDir(path string) (gitDir, error) {
	for _, dir := range []string{filepath.Join(path, ".git"), filepath.Clean(path), filepath.Clean(path) + ".git"} {
		hasObjects, err := exists(filepath.Join(dir, "objects"))
		if err != nil {
			return "", err
		}
		hasRefs, err := exists(filepath.Join(dir, "refs"))
		if err != nil {
			return "", err
		}
		if hasObjects && hasRefs {
			return gitDir(dir), nil
		}
	}
	return "", nil
}

func exists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return err == nil, err
}

func readFileIfPresent(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func readDirIfPresent(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// hasPlainLayout reports whether the repository has SHA-1 ids, keeps its refs
// in files, and borrows no objects from another.
func (d gitDir) hasPlainLayout() (bool, error) {
	config, err := readFileIfPresent(d.path("config"))
	if err != nil {
		return false, err
	}
	if bytes.Contains(config, []byte("sha256")) || bytes.Contains(config, []byte("reftable")) {
		return false, nil
	}
	borrows, err := exists(d.path("objects", "info", "alternates"))
	return !borrows, err
}

// garbledRef stands for the value of a ref whose file holds no hash. No object has it.
var garbledRef = Hash(bytes.Repeat([]byte{0xff}, len(Hash{})))

// readRefs returns the branches. It reads the loose refs first, because git
// adds a ref to packed-refs before it deletes the ref's own file.
func (d gitDir) readRefs() (map[string]Hash, error) {
	refs := map[string]Hash{}
	if err := d.readLooseRefs("refs/heads", refs); err != nil {
		return nil, err
	}
	packed, err := readFileIfPresent(d.path("packed-refs"))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(packed)) {
		value, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, loose := refs[name]; !loose && strings.HasPrefix(name, "refs/heads/") {
			refs[name] = parseRef(value)
		}
	}
	return refs, nil
}

// readLooseRefs adds to refs those under prefix that have files of their own.
func (d gitDir) readLooseRefs(prefix string, refs map[string]Hash) error {
	entries, err := readDirIfPresent(d.path(prefix))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := prefix + "/" + entry.Name()
		if strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(name, lockSuffix) {
			continue
		}
		if entry.IsDir() {
			if err := d.readLooseRefs(name, refs); err != nil {
				return err
			}
			continue
		}
		value, err := os.ReadFile(d.path(name))
		if err == nil {
			refs[name] = parseRef(string(value))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// parseRef returns the hash in the text of a ref, or garbledRef.
func parseRef(value string) Hash {
	value = strings.TrimSpace(value)
	if !plumbing.IsHash(value) || plumbing.NewHash(value).IsZero() {
		return garbledRef
	}
	return plumbing.NewHash(value)
}

// looseObjects lists the objects that have files of their own.
func (d gitDir) looseObjects() ([]Hash, error) {
	dirs, err := os.ReadDir(d.path("objects"))
	if err != nil {
		return nil, err
	}
	var hashes []Hash
	for _, dir := range dirs {
		if !dir.IsDir() || len(dir.Name()) != 2 {
			continue
		}
		files, err := readDirIfPresent(d.path("objects", dir.Name()))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			name := dir.Name() + file.Name()
			if plumbing.IsHash(name) {
				hashes = append(hashes, plumbing.NewHash(name))
			}
		}
	}
	return hashes, nil
}
