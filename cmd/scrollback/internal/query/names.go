package query

import (
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/internal/anypath"
	"scrollback/internal/pathmap"
	"scrollback/internal/worktree"
)

// Dirs returns the value of Filter.Projects for a directory as it was typed, given its absolute spellings.
func Dirs(a *archive.Archive, typed string, spellings []string) ([]string, error) {
	mapping, err := pathmap.Load(a.Dir())
	return withOtherNames(mapping, typed, spellings), err
}

// withOtherNames returns the spellings of a path, followed by what it is called on other machines. One
// that was typed as a relative path also means the same place in its repository's other worktrees.
func withOtherNames(mapping pathmap.Map, typed string, spellings []string) []string {
	if isRelative(typed) {
		spellings = withWorktrees(spellings)
	}
	return mapping.WithOthers(spellings)
}

func isRelative(typed string) bool { return !anypath.IsAbs(typed) && !strings.HasPrefix(typed, "~") }

// withWorktrees returns the spellings of a path, followed by the same path in the other checkouts of its repository.
func withWorktrees(spellings []string) []string {
	resolved := spellings[len(spellings)-1] // git records paths with their symlinks resolved
	checkout, found := worktree.Find(resolved)
	if !found {
		return spellings
	}
	return slices.Concat(spellings, checkout.Counterparts(resolved))
}
