package osutil

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

// fakeDisk has the directories at paths, and takes two paths for the same if key makes them equal.
func fakeDisk(key func(string) string, paths ...string) disk {
	return disk{
		names: func(dir string) (names []string) {
			for _, path := range paths {
				if key(filepath.Dir(path)) == key(dir) {
					names = append(names, filepath.Base(path))
				}
			}
			return names
		},
		exists: func(sought string) bool {
			return slices.ContainsFunc(paths, func(path string) bool { return key(path) == key(sought) })
		},
	}
}

func TestAPathIsSpelledAsTheDiskHasIt(t *testing.T) {
	const composed, decomposed = "Soci\u00e9t\u00e9", "Socie\u0301te\u0301"
	paths := []string{"/Users", "/Users/ada", "/Users/ada/acme", "/Users/ada/" + decomposed, "/Users/ada/acme/2026"}
	apfs := fakeDisk(func(path string) string { return strings.ToLower(norm.NFC.String(path)) }, paths...)
	ext4 := fakeDisk(func(path string) string { return path }, paths...)
	for _, c := range []struct{ typed, onAPFS, onExt4 string }{
		{"/users/ADA/Acme/Gone", "/Users/ada/acme/Gone", "/users/ADA/Acme/Gone"},
		{"/Users/ada/" + composed, "/Users/ada/" + decomposed, "/Users/ada/" + decomposed},
		{"/Users/ada/SOCI\u00c9T\u00c9", "/Users/ada/" + decomposed, "/Users/ada/SOCI\u00c9T\u00c9"},
		{"/Users/ada/acme/2026/gone", "/Users/ada/acme/2026/gone", "/Users/ada/acme/2026/gone"},
		{"/", "/", "/"},
	} {
		if onAPFS, onExt4 := apfs.spelling(c.typed), ext4.spelling(c.typed); onAPFS != c.onAPFS || onExt4 != c.onExt4 {
			t.Errorf("%+q is %+q on APFS and %+q on ext4", c.typed, onAPFS, onExt4)
		}
		if !apfs.ignoresCase(c.typed) || ext4.ignoresCase(c.typed) {
			t.Errorf("%+q: only APFS ignores case", c.typed)
		}
	}
}
