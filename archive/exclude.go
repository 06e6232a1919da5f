package archive

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive/clients"
	"scrollback/internal/anypath"
)

// Excluding returns the pattern that keeps a project directory out of
// snapshots, or "". A pattern covers what it matches and all below. One that
// is not absolute matches at any depth. Names match whatever their Unicode
// form and, if the project's disk ignores it, their letter case.
func (c Config) Excluding(project string) string {
	if project == "" {
		return ""
	}
	path := anypath.Slashed(anypath.Composed(project))
	for _, pattern := range c.Exclude {
		glob := anypath.Composed(pattern)
		if anypath.IsWindows(glob) {
			glob = anypath.Slashed(glob)
		}
		if covers(glob, path) || covers(strings.ToLower(glob), strings.ToLower(path)) && anypath.IgnoresCase(project) {
			return pattern
		}
	}
	return ""
}

// covers reports whether a pattern matches path, or a directory above it.
func covers(pattern, path string) bool {
	wanted := strings.Split(strings.TrimSuffix(pattern, "/"), "/")
	if wanted[0] != "" {
		wanted = append([]string{"**"}, wanted...)
	}
	return pattern != "" && matchLeading(wanted, strings.Split(path, "/"))
}

// matchLeading reports whether the elements of a pattern match the leading
// elements of a path, one for one. The element ** matches any number.
func matchLeading(patterns, parts []string) bool {
	switch {
	case len(patterns) == 0:
		return true
	case patterns[0] == "**":
		return matchLeading(patterns[1:], parts) || (len(parts) > 0 && matchLeading(patterns, parts[1:]))
	case len(parts) == 0:
		return false
	}
	matched, _ := filepath.Match(patterns[0], parts[0]) // ReadConfig has checked the pattern
	return (matched || patterns[0] == parts[0]) && matchLeading(patterns[1:], parts[1:])
}

// ExcludesFolder reports whether a pattern excludes a project that is known only
// by the name of its folder in the client's directory. That name does not show
// where the project's path had slashes, so a pattern must match all of it.
func (c Config) ExcludesFolder(client clients.Client, folder string) bool {
	matches := func(pattern string) bool {
		glob := strings.TrimSuffix(pattern, "/")
		place := pattern
		if !anypath.IsAbs(pattern) {
			glob = "*/" + glob
			place, _ = os.UserHomeDir() // the likeliest disk
		}
		// Spell the text between the stars as the client would.
		pieces := strings.Split(glob, "*")
		for i := range pieces {
			pieces[i] = client.Folder(pieces[i])
		}
		glob = strings.Join(pieces, "*")
		exact, _ := filepath.Match(glob, folder) // a folder's name has no special characters
		folded, _ := filepath.Match(strings.ToLower(glob), strings.ToLower(folder))
		return exact || folded && anypath.IgnoresCase(place)
	}
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		return slices.ContainsFunc(anypath.Forms(pattern), matches)
	})
}
