package snapshot

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
)

// A listing is what one source holds.
type listing struct {
	source     archive.Source
	files      []archive.Found
	unreadable []*fs.PathError
}

func list(sources []archive.Source) []listing {
	var listings []listing
	for _, source := range sources {
		files, unreadable := source.Scan()
		listings = append(listings, listing{source, files, unreadable})
	}
	return listings
}

// A survey is the difference between the sources and the archive, as far as
// can be told without reading the files. It gathers the snapshot's Result.
type survey struct {
	Result
	archive *archive.Archive
	options Options
	policy  *admission.Policy

	candidates []archive.Found // may have changed, and may be archived
	vanished   []vanishedFile
	logs       []dividedLog
	heldBack   bool // some file was left out because its owner could not be told
}

// A dividedLog is a prompt log, and the parts into which it was divided.
type dividedLog struct {
	file  archive.Found
	parts []archive.Found
}

// A vanishedFile is a file that is no longer at one of its places.
type vanishedFile struct {
	file  *archive.File
	place archive.Place
}

func newSurvey(a *archive.Archive, listings []listing, config archive.Config, options Options) *survey {
	s := &survey{archive: a, options: options, policy: admission.NewPolicy(a, config)}
	for _, l := range listings {
		s.compare(l)
	}
	sortOldestFirst(s.candidates)
	return s
}

// sortOldestFirst orders files by when their sessions last changed. The oldest
// are the next that the client deletes, and a fork then follows its parent. A
// session's files stay together, to land in one commit.
func sortOldestFirst(files []archive.Found) {
	type session struct{ client, id string }
	lastChange := map[session]int64{}
	for _, f := range files {
		key := session{f.Client, f.Session}
		lastChange[key] = max(lastChange[key], f.Stamp.Modified)
	}
	slices.SortStableFunc(files, func(a, b archive.Found) int {
		return cmp.Or(
			cmp.Compare(lastChange[session{a.Client, a.Session}], lastChange[session{b.Client, b.Session}]),
			cmp.Compare(a.Session, b.Session),
			cmp.Compare(a.Stamp.Modified, b.Stamp.Modified))
	})
}

// A presence says which of a source's paths are there.
type presence struct {
	found   map[string]bool
	unknown []string // the paths with these prefixes were not looked at, and may or may not be there
}

// absent reports whether path is certainly not there.
func (p *presence) absent(path string) bool {
	return !p.found[path] && !slices.ContainsFunc(p.unknown, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// compare adds one source's candidates and vanished files to the survey.
func (s *survey) compare(l listing) {
	s.Files += len(l.files)
	earlierFailures := len(s.Unreadable)
	paths := &presence{found: make(map[string]bool, len(l.files))}
	for _, err := range l.unreadable {
		s.Unreadable = append(s.Unreadable, err)
		paths.unknown = append(paths.unknown, strings.TrimPrefix(err.Path, l.source.Dir+"/"))
	}
	var candidates, logs []archive.Found
	var logPaths []string
	for _, file := range l.files {
		if file.Role == transcript.PromptLog {
			logs = append(logs, file)
			logPaths = append(logPaths, file.Path)
		}
	}
	// The parts of a log are many, and are looked at only if it is divided.
	stamps := s.archive.Stamps(l.source, "", logPaths...)
	for _, file := range l.files {
		if file.Role == transcript.PromptLog {
			continue
		}
		paths.found[file.Path] = true
		if s.options.Rehash || file.Stamp == (archive.Stamp{}) || stamps[file.Path] != file.Stamp {
			candidates = append(candidates, file)
		}
	}
	// Even a log that has not changed is divided when something else has: its lines
	// say whose the other files are, and a session that returns needs its own lines back.
	othersChanged := len(candidates) > 0
	for _, log := range logs {
		if othersChanged || s.mayHaveChanged(log) {
			candidates = append(candidates, s.divide(log, paths)...)
			maps.Copy(stamps, s.archive.Stamps(l.source, log.Path))
		}
	}
	var unlisted error
	if len(s.Unreadable) > earlierFailures {
		unlisted = s.Unreadable[earlierFailures]
	}
	s.candidates = append(s.candidates, s.admit(l.source, candidates, l.files, unlisted)...)
	s.findVanished(l.source, stamps, paths)
}

func (s *survey) mayHaveChanged(file archive.Found) bool {
	return s.options.Rehash || !s.archive.Unchanged(file.Source, file.Path, file.Stamp)
}

// divide reads a prompt log and returns its parts, which it notes in paths.
func (s *survey) divide(log archive.Found, paths *presence) []archive.Found {
	parts, err := log.Parts()
	if err != nil {
		s.noteUnreadable(err)
		paths.unknown = append(paths.unknown, log.Path)
	}
	for _, part := range parts {
		paths.found[part.Path] = true
	}
	s.logs = append(s.logs, dividedLog{log, parts})
	return parts
}

// findVanished notes the files that are no longer in source, of those that this machine last saw there.
func (s *survey) findVanished(source archive.Source, lastSeen map[string]archive.Stamp, paths *presence) {
	var absent []string
	for path := range lastSeen {
		if paths.absent(path) {
			absent = append(absent, path)
		}
	}
	slices.Sort(absent)
	for _, path := range absent {
		if f := s.archive.FileAt(source, path); f != nil {
			s.vanished = append(s.vanished, vanishedFile{f, archive.Place{Dir: source.Dir, Path: path}})
		}
	}
}

// noteUnreadable adds err, which may be nil, to the result. A file that has just gone is no failure.
func (s *survey) noteUnreadable(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Unreadable = append(s.Unreadable, err)
	}
}
