package archive

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/internal/durable"
	"scrollback/internal/findings"
	"scrollback/internal/osutil"
	"scrollback/objects"
)

// ErrNoArchive means that no snapshot has been taken yet.
var ErrNoArchive = errors.New("there is no archive")

// Exists returns nil if dir holds an archive that this release and this user
// can use. It returns ErrNoArchive if there is none, and writes nothing.
func Exists(dir string) error {
	if err := osutil.CheckOwner(dir); err != nil {
		return err
	}
	return checkFormat(dir)
}

// Claim makes sure that dir is an archive that this release can write to, or
// may become one. It creates the directory if need be, and refuses one that
// holds anyone else's files. Call it before keeping files in log/ or locks/.
func Claim(dir string) error {
	err := Exists(dir)
	if !errors.Is(err, ErrNoArchive) {
		return err
	}
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	foreign, err := foreignEntry(dir)
	if err != nil {
		return err
	}
	if foreign != "" {
		return fmt.Errorf("%s is not an archive, and holds other files, such as %q: choose an empty or new directory", dir, foreign)
	}
	if err := os.Chmod(dir, 0o700); err != nil { //nolint:gosec // a directory needs its search bit
		return err
	}
	// The lock file marks the directory as ours until the archive is complete.
	if err := os.MkdirAll(filepath.Dir(writerLockPath(dir)), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(writerLockPath(dir), nil, 0o600); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(writerLockPath(dir)))
}

// hasCommits reports whether dir has a journal that starts with a commit.
func hasCommits(dir string) (bool, error) {
	info, err := os.Stat(journalPath(dir))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return false, nil
	}
	journal, err := os.Open(journalPath(dir))
	if err != nil {
		return false, err
	}
	defer journal.Close()
	line, err := bufio.NewReader(io.LimitReader(journal, 2*objects.MaxSize)).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	return parseJournalLine(line) != nil, nil
}

// What a directory may hold and still be claimed, as patterns for filepath.Match.
var (
	// harmlessNames are the settings, which a person may write first, and what
	// systems and tools leave in an empty directory or volume.
	harmlessNames = []string{
		"config.toml", "lost+found", ".DS_Store", "._*", ".fseventsd", ".Spotlight-V100", ".TemporaryItems", ".Trash*",
		".keep", ".gitkeep", ".stfolder",
	}
	// archiveNames are an archive's own. Other programs use such names too, so
	// they pass only where there is other evidence of an archive.
	archiveNames = []string{
		"format", "machine", "commits", "commits.damaged-*", "store", "store.*", "cache", "locks", "log", "remote", "harmless",
		findings.FileName, "paths.json", "*.tmp",
	}
)

// foreignEntry returns the name of something in dir that is not scrollback's, or "".
func foreignEntry(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	begun, err := wasBegun(dir)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case matchesAny(harmlessNames, name):
		case begun && matchesAny(archiveNames, name):
		case (name == "log" || name == "locks") && holdsOnlyMarks(filepath.Join(dir, name)):
		default:
			return name, nil
		}
	}
	return "", nil
}

// wasBegun reports whether an earlier run has claimed dir, or committed to it.
func wasBegun(dir string) (bool, error) {
	if info, err := os.Lstat(writerLockPath(dir)); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return true, nil
	}
	return hasCommits(dir)
}

// holdsOnlyMarks reports whether dir holds just what runs leave that fail
// before there is an archive: empty files, and their failure log.
func holdsOnlyMarks(dir string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if osutil.IsFinderFile(entry.Name()) {
			return false
		}
		info, err := entry.Info()
		return err != nil || !info.Mode().IsRegular() || info.Size() > 0 && !strings.HasPrefix(entry.Name(), "failures.log")
	})
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are well formed
		return matched
	})
}

// create finishes a new archive. The caller holds the writer lock.
func (a *Archive) create() error {
	if err := a.store.Create(); err != nil {
		return err
	}
	if err := durable.SyncDir(filepath.Dir(a.dir)); err != nil {
		return err
	}
	h, err := readJournal(a.dir) // which has commits if only the format file was lost
	if err != nil {
		return err
	}
	a.format = formatOf(h.commits)
	return writeFormat(a.dir, a.format)
}
