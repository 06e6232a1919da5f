package archive

import (
	"slices"
	"strings"
	"time"

	"scrollback/internal/anypath"
)

// A Filter selects sessions. Its zero value selects all.
type Filter struct {
	Projects     []string // any of these directories, or one below
	Client, Host string
	Since, Until time.Time
}

// Match reports whether the filter selects s, which it does if any part of s falls in its times.
func (f Filter) Match(s *Session) bool {
	return f.Overlaps(s.Started, s.Ended) && f.MatchPlace(s.Project, s.Files)
}

// MatchPlace reports whether the filter selects some files of one project, whatever their times.
func (f Filter) MatchPlace(project string, files []*File) bool {
	onHost := func(file *File) bool {
		return slices.ContainsFunc(file.Places, func(p Place) bool { return strings.EqualFold(p.Host, f.Host) })
	}
	holdsProject := func(dir string) bool { return Within(project, dir) }
	return (f.Client == "" || strings.EqualFold(f.Client, files[0].Client)) &&
		(f.Host == "" || slices.ContainsFunc(files, onHost)) &&
		(len(f.Projects) == 0 || slices.ContainsFunc(f.Projects, holdsProject))
}

// Overlaps reports whether a span of time meets the filter's.
// A span whose times are unknown passes only if the filter sets no times.
func (f Filter) Overlaps(started, ended time.Time) bool {
	lateEnough := f.Since.IsZero() || !ended.Before(f.Since)
	earlyEnough := f.Until.IsZero() || !started.IsZero() && !started.After(f.Until)
	return lateEnough && earlyEnough
}

// Within reports whether path is dir or lies below it. Either may come from
// another system, so both kinds of slash divide names.
func Within(path, dir string) bool { return anypath.Within(path, dir) }
