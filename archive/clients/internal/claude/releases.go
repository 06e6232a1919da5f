package claude

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// stopFailureRelease is the first release that knows StopFailure. Those before
// it ignore a settings file that names the event. UserPromptSubmit needs no such
// care: every release that knows SessionEnd knows it too.
const stopFailureRelease = "2.1.78"

// inUseFor is how long a release counts as being in use after it last wrote something.
const inUseFor = 30 * 24 * time.Hour

// RejectedEvents implements hooks.Rejecter.
func (Client) RejectedEvents(configDir string) (events []string, release string) {
	for _, release := range releasesInUse(configDir) {
		if isBefore(release, stopFailureRelease) {
			return []string{stopFailure}, release
		}
	}
	return nil, ""
}

// isBefore compares two releases. It reports false for one that is not of the form 1.2.3.
func isBefore(release, other string) bool {
	var a, b [3]int
	_, errA := fmt.Sscanf(release, "%d.%d.%d", &a[0], &a[1], &a[2])
	_, errB := fmt.Sscanf(other, "%d.%d.%d", &b[0], &b[1], &b[2])
	return errA == nil && errB == nil && slices.Compare(a[:], b[:]) < 0
}

// A sighting is evidence that a release ran at some time.
type sighting struct {
	release string
	time    time.Time
}

// releasesInUse lists the releases that have lately written a transcript or a
// registry entry in configDir. If none has, it returns the last that did.
func releasesInUse(configDir string) []string {
	files := newestFirst(configDir, "projects/*/*.jsonl", "sessions/*.json")
	var recent []string
	var last sighting
	for _, file := range files {
		if time.Since(file.modified) > inUseFor && last.release != "" {
			break
		}
		seen := lastSighting(file)
		if seen.release == "" {
			continue
		}
		if time.Since(seen.time) <= inUseFor {
			recent = append(recent, seen.release)
		}
		if seen.time.After(last.time) {
			last = seen
		}
	}
	if len(recent) == 0 && last.release != "" {
		return []string{last.release}
	}
	return recent
}

type datedFile struct {
	path     string
	size     int64
	modified time.Time
}

// newestFirst lists the regular files in dir that match one of the patterns.
func newestFirst(dir string, patterns ...string) []datedFile {
	var files []datedFile
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
		for _, name := range names {
			path := filepath.Join(dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, datedFile{path, info.Size(), info.ModTime()})
			}
		}
	}
	slices.SortFunc(files, func(a, b datedFile) int { return b.modified.Compare(a.modified) })
	return files
}

// lastSighting finds the last record of a file that names a release. It goes by
// the record's own time if there is one, since a restored file looks new.
func lastSighting(dated datedFile) sighting {
	file, err := os.Open(dated.path)
	if err != nil {
		return sighting{}
	}
	defer file.Close()
	// The last few records usually do, but one of them can be very long.
	for _, tailSize := range []int64{32 << 10, 4 << 20} {
		tail, _ := io.ReadAll(io.NewSectionReader(file, max(0, dated.size-tailSize), tailSize)) // any part will do
		for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))) {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
			release := gjson.GetBytes(line, "version").Str
			if release == "" || !gjson.ValidBytes(line) {
				continue
			}
			if written := gjson.GetBytes(line, "timestamp").Time(); !written.IsZero() {
				return sighting{release, written}
			}
			return sighting{release, dated.modified}
		}
	}
	return sighting{}
}
