package snapshot

import (
	"errors"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
)

// A dividedLog is a prompt log, and the parts of it that may have changed.
type dividedLog struct {
	file     archive.Found
	parts    []archive.Found
	whole    bool                // it was divided from its start, so it has no other parts
	progress archive.LogProgress // once the parts are archived or withheld
	err      error               // why it could not be read
}

// divideNew divides the lines that a log has gained. It reports false if that will not do.
func (s *survey) divideNew(log archive.Found) (dividedLog, bool) {
	before := s.archive.Progress(log)
	if s.options.Rehash || !slices.Equal(before.Exclude, s.config.Exclude) {
		return dividedLog{}, false
	}
	parts, progress, err := s.archive.DivideNew(log, before)
	if err != nil {
		return dividedLog{file: log, err: err}, !errors.Is(err, archive.ErrLogChanged)
	}
	return dividedLog{file: log, parts: parts, progress: progress}, true
}

// divideWhole divides a log from its start.
func (s *survey) divideWhole(log archive.Found) dividedLog {
	parts, progress, err := log.Divide()
	progress.Exclude = s.config.Exclude
	return dividedLog{file: log, parts: parts, whole: err == nil, progress: progress, err: err}
}

// withheldBefore returns the parts that earlier snapshots left out, and that this one has not read.
func (log dividedLog) withheldBefore() []archive.Found {
	read := map[string]bool{}
	for _, part := range log.parts {
		read[part.Path] = true
	}
	var unread []archive.Found
	for _, path := range log.progress.Withheld {
		if at, ok := clients.Named(log.file.Client).Locate(path); ok && !read[path] {
			unread = append(unread, archive.Found{Source: log.file.Source, Location: at, Path: path})
		}
	}
	return unread
}

// lacksLinesOf reports whether earlier snapshots left out lines of the log that go with any of
// admitted. A session that was pruned or excluded and has returned needs those lines back.
func (log dividedLog) lacksLinesOf(admitted []archive.Found) bool {
	if len(log.progress.Withheld) == 0 || len(admitted) == 0 {
		return false
	}
	sessions := map[string]bool{}
	for _, file := range admitted {
		if _, withheld := slices.BinarySearch(log.progress.Withheld, file.Path); withheld {
			return true
		}
		sessions[file.Session] = file.Session != ""
	}
	client := clients.Named(log.file.Client)
	return slices.ContainsFunc(log.progress.Withheld, func(path string) bool {
		at, _ := client.Locate(path)
		return sessions[at.Session]
	})
}

// withhold adds to the log's progress, in order, those of its parts that are refused.
func (log *dividedLog) withhold(refused map[string]bool) {
	withheld := slices.Clone(log.progress.Withheld)
	for _, part := range log.parts {
		if refused[part.Path] {
			withheld = append(withheld, part.Path)
		}
	}
	slices.Sort(withheld)
	log.progress.Withheld = slices.Compact(withheld)
}
