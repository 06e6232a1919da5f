package osutil

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Spelling returns an absolute path with each name that exists as its directory lists it. What was typed may have
// another Unicode form or, on a disk that ignores it, another letter case, and a client records the real name.
func Spelling(path string) string { return realDisk.spelling(path) }

// IgnoresCase reports whether the disk that holds an absolute path, or would hold it, takes names that differ only
// in letter case for the same. That is the default on macOS, and is so for Windows drives in WSL.
func IgnoresCase(path string) bool { return realDisk.ignoresCase(path) }

// A disk answers the two questions on which spelling depends. Tests put a Mac's answers in its place.
type disk struct {
	names  func(dir string) []string // none if it cannot be read
	exists func(path string) bool
}

var realDisk = disk{
	names: func(dir string) []string {
		entries, _ := os.ReadDir(dir)
		names := make([]string, len(entries))
		for i, entry := range entries {
			names[i] = entry.Name()
		}
		return names
	},
	exists: func(path string) bool {
		found, _ := Exists(path)
		return found
	},
}

func (d disk) spelling(path string) string {
	spelled := "/"
	for name := range strings.SplitSeq(path, "/") {
		spelled = filepath.Join(spelled, d.listedName(spelled, name))
	}
	return spelled
}

// listedName returns the entry of dir that name means, or name itself.
func (d disk) listedName(dir, name string) string {
	isASCII := utf8.RuneCountInString(name) == len(name)
	if other := otherCase(name); isASCII && (other == name || !d.exists(filepath.Join(dir, other))) {
		return name // it has no other spelling, so the directory need not be read
	}
	listed := d.names(dir)
	if slices.Contains(listed, name) {
		return name
	}
	wanted := norm.NFC.String(name)
	for _, entry := range listed {
		composed := norm.NFC.String(entry)
		if composed == wanted || strings.EqualFold(composed, wanted) && d.exists(filepath.Join(dir, name)) {
			return entry
		}
	}
	return name
}

// ignoresCase looks for a name in the other case, in the nearest directory on the path that has one with letters.
func (d disk) ignoresCase(path string) bool {
	for dir := path; ; dir = filepath.Dir(dir) {
		listed := d.names(dir)
		for _, name := range listed {
			if other := otherCase(name); other != name {
				return d.exists(filepath.Join(dir, other)) && !slices.Contains(listed, other)
			}
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// otherCase swaps the case of the letters A to Z, on which all disks that ignore case agree.
func otherCase(name string) string {
	swapped := []byte(name)
	for i, c := range swapped {
		if c < utf8.RuneSelf && unicode.IsLetter(rune(c)) {
			swapped[i] ^= 'a' - 'A'
		}
	}
	return string(swapped)
}
