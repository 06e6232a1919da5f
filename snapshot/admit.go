package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
)

// errNotAllRead stands for what a survey has passed over to save time, where that turns out to decide whose a file is.
var errNotAllRead = errors.New("not all of the source was read")

// A verdict says which of a source's changed files and parts of logs may be archived.
type verdict struct {
	admitted  []archive.Found
	refused   map[string]bool // by path
	forgotten []archive.Found
	excluded  int
	undecided []error // each names a file whose owner could not be told
}

// judge applies the policy to changed, and to the parts of logs. The listing's other files help to tell whose they are.
func (s *survey) judge(l listing, changed []archive.Found, logs []dividedLog) verdict {
	var parts []archive.Found
	var unlisted error
	if len(l.unreadable) > 0 {
		unlisted = l.unreadable[0]
	}
	for _, log := range logs {
		parts = append(parts, log.parts...)
		if unlisted == nil && isFailure(log.err) {
			unlisted = log.err
		}
	}
	candidates := append(slices.Clip(changed), parts...)
	if len(candidates) == 0 || s.policy.AdmitsAll() {
		return verdict{admitted: candidates}
	}
	if l.partial || slices.ContainsFunc(logs, func(log dividedLog) bool { return !log.whole && log.err == nil }) {
		unlisted = errNotAllRead
	}
	checker := s.policy.Checker(l.source, slices.Concat(l.files, parts), unlisted)
	v := verdict{refused: map[string]bool{}}
	for _, file := range candidates {
		if l.partial && mayBePlan(file) {
			continue // any session may use it, so it waits for a snapshot that sees them all
		}
		err := checker.Check(file)
		v.refused[file.Path] = err != nil
		switch {
		case err == nil:
			v.admitted = append(v.admitted, file)
		case errors.Is(err, admission.ErrPruned):
		case errors.Is(err, admission.ErrForgotten):
			v.forgotten = append(v.forgotten, checker.Identify(file))
		case errors.Is(err, admission.ErrExcluded):
			v.excluded++
		default:
			v.undecided = append(v.undecided, fmt.Errorf("%s: %w", file.Abs(), err))
		}
	}
	for _, log := range logs {
		s.countWithheld(&v, log)
	}
	return v
}

func mayBePlan(file archive.Found) bool {
	return file.Role == transcript.Note && file.Session == "" && file.Folder == ""
}

// countWithheld adds to v the parts of a log that were left out before, and have not changed.
func (s *survey) countWithheld(v *verdict, log dividedLog) {
	for _, part := range log.withheldBefore() {
		tombstone, barred := s.archive.Barring(part.Client, part.Location)
		switch {
		case barred && !tombstone.Pruned:
			v.forgotten = append(v.forgotten, part)
		case !barred && len(s.config.Exclude) > 0:
			v.excluded++
		}
	}
}

// needsMore reports whether the verdict cannot stand without reading all of the source and of its logs.
func (v verdict) needsMore(logs []dividedLog) bool {
	return slices.ContainsFunc(v.undecided, func(err error) bool { return errors.Is(err, errNotAllRead) }) ||
		slices.ContainsFunc(logs, func(log dividedLog) bool { return log.lacksLinesOf(v.admitted) })
}
