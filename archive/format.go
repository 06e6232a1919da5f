package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// The file "format" holds formatPrefix and a number, which covers all that is not
// a cache. docs/format.md describes each format.
//
// An archive stays at format 1 until it stores a commit that needs format 2, so
// that earlier releases can use it for as long as that is safe.
const (
	formatPrefix = "scrollback archive format "
	firstFormat  = 1
	latestFormat = 2
)

// format1Clients are the clients that every release knows. A release that does
// not know a file's client learns the file's key from a commit of format 2.
var format1Clients = []string{"claude", "codex", "gemini"}

var errFormatDamaged = fmt.Errorf("belongs to another program, or is %w", objects.ErrDamaged)

// needsFormat2 reports whether a release that knows only format 1 would misread the commit.
func (c *Commit) needsFormat2() bool {
	isNewer := func(change Change) bool { return !slices.Contains(format1Clients, change.Client) }
	return c.Redaction != nil || slices.ContainsFunc(c.Changes, isNewer)
}

// setFormat gives a new commit the archive's format, or a later one if it needs that.
func (c *Commit) setFormat(archiveFormat int) {
	if archiveFormat > firstFormat || c.needsFormat2() {
		c.Format = latestFormat
		return
	}
	for i := range c.Changes {
		c.Changes[i].Key = ""
		c.Changes[i].Session = ""
	}
}

// formatOf returns the format of an archive that holds commits.
func formatOf(commits []*Commit) int {
	format := firstFormat
	for _, c := range commits {
		format = max(format, c.Format)
	}
	return format
}

// raiseFormat gives the archive the format that commits need, if it has an earlier
// one. The caller holds the writer lock, and stores the commits afterwards.
func (a *Archive) raiseFormat(commits []*Commit) error {
	needed := formatOf(commits)
	if needed <= a.format {
		return nil
	}
	if err := writeFormat(a.dir, needed); err != nil {
		return err
	}
	a.format = needed
	a.formatRaised = true
	return nil
}

func formatPath(dir string) string { return filepath.Join(dir, "format") }

func writeFormat(dir string, format int) error {
	return durable.WriteFile(formatPath(dir), fmt.Appendf(nil, "%s%d\n", formatPrefix, format))
}

// Format returns the number of the format that the archive in dir has. It fails if this release does not know that.
func Format(dir string) (int, error) {
	data, err := os.ReadFile(formatPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, missingFormat(dir)
	} else if err != nil {
		return 0, err
	}
	number, ours := strings.CutPrefix(strings.TrimSpace(string(data)), formatPrefix)
	format, err := strconv.Atoi(number)
	if !ours || err != nil || format < firstFormat {
		return 0, fmt.Errorf("%s %w", formatPath(dir), errFormatDamaged)
	}
	if format > latestFormat {
		return 0, fmt.Errorf("the archive in %s has format %d, and this release knows only up to %d: upgrade scrollback",
			dir, format, latestFormat)
	}
	return format, nil
}

func checkFormat(dir string) error {
	_, err := Format(dir)
	return err
}

// missingFormat returns the error for a directory with no format file. That is
// ErrNoArchive, so that a writer may make the file. If the directory has
// commits it is an archive all the same, and the error is ErrDamaged too.
func missingFormat(dir string) error {
	committed, err := hasCommits(dir)
	if err != nil {
		return err
	}
	if committed {
		return fmt.Errorf("%w in %s, or it is %w: its file \"format\" is missing", ErrNoArchive, dir, objects.ErrDamaged)
	}
	return fmt.Errorf("%w in %s", ErrNoArchive, dir)
}
