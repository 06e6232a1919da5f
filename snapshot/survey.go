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

// A survey is the difference between the sources and the archive, as far as
// can be told without reading the files. It gathers the snapshot's Result.
type survey struct {
	Result
	archive *archive.Archive
	options Options
	config  archive.Config
	policy  *admission.Policy

	candidates []archive.Found // may have changed, and may be archived
	vanished   []vanishedFile
	logs       []dividedLog // whose progress is to be recorded
	needsAll   bool         // a partial listing has turned out not to be enough
}

// A vanishedFile is a place at which a file no longer is. The file is looked up only when
// that is recorded, since a client may have deleted more than fit in memory together.
type vanishedFile struct {
	source archive.Source
	path   string
}

func newSurvey(a *archive.Archive, listings []listing, config archive.Config, options Options) *survey {
	s := &survey{archive: a, options: options, config: config, policy: admission.NewPolicy(a, config)}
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
	var logFiles []archive.Found
	for _, file := range l.files {
		if file.Role == transcript.PromptLog {
			logFiles = append(logFiles, file)
		}
	}
	lastSeen := s.lastSeen(l, logFiles)
	var changed []archive.Found
	for _, file := range l.files {
		unchanged := file.Stamp != archive.Stamp{} && lastSeen[file.Path] == file.Stamp
		if file.Role != transcript.PromptLog && (s.options.Rehash || !unchanged) {
			changed = append(changed, file)
		}
	}
	logs, v, ok := s.decide(l, changed, logFiles)
	if !ok {
		s.needsAll = true
		return
	}
	s.accept(l, logs, v)
	if !l.partial {
		s.findVanished(l, logs, lastSeen)
	}
}

// lastSeen returns the stamps that this machine has for the files that a listing covers, by
// their paths. It leaves out the parts of logs, which are many and have no stamps.
func (s *survey) lastSeen(l listing, logs []archive.Found) map[string]archive.Stamp {
	if l.partial {
		stamps := map[string]archive.Stamp{}
		for _, file := range l.files {
			if s.archive.Unchanged(file.Source, file.Path, file.Stamp) {
				stamps[file.Path] = file.Stamp
			}
		}
		return stamps
	}
	logPaths := make([]string, len(logs))
	for i, log := range logs {
		logPaths[i] = log.Path
	}
	return s.archive.Stamps(l.source, "", logPaths...)
}

// decide divides a listing's logs, and judges their parts and the changed files. It reads only
// the logs' new lines if that is enough. It reports false if it is not, and the listing is partial.
func (s *survey) decide(l listing, changed, logFiles []archive.Found) (logs []dividedLog, v verdict, ok bool) {
	for _, file := range logFiles {
		log, ok := s.divideNew(file)
		if !ok && l.partial {
			return nil, v, false
		}
		if !ok {
			log = s.divideWhole(file)
		}
		logs = append(logs, log)
	}
	if v = s.judge(l, changed, logs); !v.needsMore(logs) {
		return logs, v, true
	}
	if l.partial {
		return nil, v, false
	}
	for i, log := range logs {
		if !log.whole {
			logs[i] = s.divideWhole(log.file)
		}
	}
	return logs, s.judge(l, changed, logs), true
}

// accept adds to the survey what was decided for a listing.
func (s *survey) accept(l listing, logs []dividedLog, v verdict) {
	for _, err := range l.unreadable {
		s.Unreadable = append(s.Unreadable, err)
	}
	for _, log := range logs {
		s.noteUnreadable(log.err)
		// A log whose lines may have been held back by a fault must be read again once that has passed.
		if log.err == nil && len(v.undecided) == 0 {
			log.withhold(v.refused)
			s.logs = append(s.logs, log)
		}
	}
	s.Unreadable = append(s.Unreadable, v.undecided...)
	s.Forgotten = append(s.Forgotten, v.forgotten...)
	s.Excluded += v.excluded
	s.candidates = append(s.candidates, v.admitted...)
}

// findVanished notes the files that a listing lacks, of those that this machine last saw in its source.
func (s *survey) findVanished(l listing, logs []dividedLog, lastSeen map[string]archive.Stamp) {
	paths := &presence{found: make(map[string]bool, len(l.files))}
	for _, file := range l.files {
		paths.found[file.Path] = true
	}
	for _, err := range l.unreadable {
		paths.unknown = append(paths.unknown, strings.TrimPrefix(err.Path, l.source.Dir+"/"))
	}
	for _, log := range logs {
		if !log.whole {
			continue
		}
		maps.Copy(lastSeen, s.archive.Stamps(l.source, log.file.Path))
		for _, part := range log.parts {
			paths.found[part.Path] = true
		}
	}
	var absent []string
	for path := range lastSeen {
		if paths.absent(path) {
			absent = append(absent, path)
		}
	}
	slices.Sort(absent)
	for _, path := range absent {
		s.vanished = append(s.vanished, vanishedFile{l.source, path})
	}
}

// isFailure reports whether err is more than the news that a file has just gone.
func isFailure(err error) bool { return err != nil && !errors.Is(err, fs.ErrNotExist) }

// noteUnreadable adds err to the result, if it is a failure.
func (s *survey) noteUnreadable(err error) {
	if isFailure(err) {
		s.Unreadable = append(s.Unreadable, err)
	}
}
