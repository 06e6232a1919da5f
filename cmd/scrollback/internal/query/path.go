package query

import (
	"path"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/internal/anypath"
	"scrollback/internal/pathmap"
	"scrollback/internal/worktree"
)

// A Path is a file or directory that was typed, with all the ways in which a transcript may name it.
type Path struct {
	Typed string

	spellings   []string
	mapping     pathmap.Map
	ignoresCase bool // the disk that it lies on does
}

// NewPath returns the Path for what was typed, given its absolute spellings.
func NewPath(a *archive.Archive, typed string, spellings []string) (Path, error) {
	mapping, err := pathmap.Load(a.Dir())
	return Path{Typed: typed, spellings: spellings, mapping: mapping, ignoresCase: anypath.IgnoresCase(spellings[0])}, err
}

// Query returns the search for the calls that touched the path. One that was typed as a relative path
// also means the same file in the checkout's other worktrees.
func (p Path) Query() search.BlameQuery {
	q := search.BlameQuery{Paths: withOtherNames(p.mapping, p.Typed, p.spellings), Suffix: suffixOf(p.Typed)}
	if isRelative(p.Typed) {
		q.Alias = worktree.InMain
	}
	return q
}

// Absolute returns the absolute form of what was typed.
func (p Path) Absolute() string { return p.spellings[0] }

// Local returns where a recorded path is on this machine.
func (p Path) Local(recorded string) string { return p.mapping.Apply(recorded) }

// Identity returns a text that is equal for two recorded paths if they name one file.
func (p Path) Identity(recorded string) string {
	identity := p.normalize(recorded)
	isSpelling := func(spelling string) bool { return p.normalize(spelling) == identity }
	if slices.ContainsFunc(p.spellings[1:], isSpelling) {
		return p.normalize(p.spellings[0])
	}
	return identity
}

// normalize returns the one spelling of a path on this machine, or on the Windows machine that it is from.
func (p Path) normalize(recorded string) string {
	local := anypath.Composed(p.Local(recorded))
	if anypath.IsWindows(local) {
		local = strings.ToLower(anypath.Slashed(local))
	} else if p.ignoresCase {
		local = strings.ToLower(local)
	}
	return path.Clean(local)
}
