package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
)

// admit returns those of a source's candidates that may be archived, and counts the others in the result. The
// source's other files help to tell whose they are. Unlisted is why some of the source could not be read, if so.
func (s *survey) admit(source archive.Source, candidates, all []archive.Found, unlisted error) []archive.Found {
	if len(candidates) == 0 || s.policy.AdmitsAll() {
		return candidates
	}
	// The parts of prompt logs are among the candidates only.
	parts := slices.DeleteFunc(slices.Clone(candidates), func(f archive.Found) bool {
		return f.Role != transcript.Prompts
	})
	checker := s.policy.Checker(source, slices.Concat(all, parts), unlisted)
	return slices.DeleteFunc(candidates, func(file archive.Found) bool {
		err := checker.Check(file)
		switch {
		case err == nil || errors.Is(err, admission.ErrPruned):
		case errors.Is(err, admission.ErrForgotten):
			s.Forgotten = append(s.Forgotten, checker.Identify(file))
		case errors.Is(err, admission.ErrExcluded):
			s.Excluded++
		default:
			s.heldBack = true
			s.Unreadable = append(s.Unreadable, fmt.Errorf("%s: %w", file.Abs(), err))
		}
		return err != nil
	})
}
