package anypath

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"scrollback/internal/osutil"
)

// Within reports whether path is dir or lies below it. Both kinds of slash divide names.
// The Unicode form of a name does not matter, and nor does its letter case where IgnoresCase says so.
func Within(path, dir string) bool {
	_, within := Below(path, dir)
	return within
}

// Below returns what follows dir in path, which is empty or starts with a slash, and whether path is Within dir.
func Below(path, dir string) (rest string, within bool) {
	windows := IsWindows(dir)
	dir = strings.TrimRight(dir, `/\`)
	end := endOfNames(path, 1+strings.Count(dir, "/")+strings.Count(dir, `\`))
	start, rest := path[:end], path[end:]
	if path == "" || start == dir {
		return rest, path != ""
	}
	composedStart, composedDir := Composed(start), Composed(dir)
	if windows {
		return rest, strings.EqualFold(Slashed(composedStart), Slashed(composedDir))
	}
	// The disk is asked last, and so only about the rare paths that differ in nothing but case.
	return rest, composedStart == composedDir || strings.EqualFold(composedStart, composedDir) && IgnoresCase(start)
}

// endOfNames returns where the first n names of path end. An absolute path starts with an empty one.
func endOfNames(path string, n int) int {
	for i := range len(path) {
		if path[i] != '/' && path[i] != '\\' {
			continue
		}
		n--
		if n == 0 {
			return i
		}
	}
	return len(path)
}

// Same reports whether two paths name the same place, by the rules of Within.
func Same(a, b string) bool { return Within(a, b) && Within(b, a) }

// Slashed returns path with forward slashes only.
func Slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }

// Composed returns text in the Unicode form NFC, in which é is one character. Finder
// writes it as e and an accent, a keyboard mostly does not, and macOS takes either.
func Composed(text string) string { return norm.NFC.String(text) }

// Forms returns text, followed by its other Unicode forms if it has any.
func Forms(text string) []string {
	forms := []string{text}
	for _, form := range []string{norm.NFC.String(text), norm.NFD.String(text)} {
		if !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
	}
	return forms
}

// IgnoresCase reports whether letter case makes no difference where an absolute path lies. For a path of
// this machine the disk is asked. One from Windows or from a Mac's usual disks is taken to ignore it.
func IgnoresCase(path string) bool {
	if IsWindows(path) {
		return true
	}
	for _, onMac := range []string{"/Users/", "/Volumes/"} {
		if strings.HasPrefix(path, onMac) {
			if here, _ := osutil.Exists(onMac); !here {
				return true
			}
		}
	}
	return strings.HasPrefix(path, "/") && osutil.IgnoresCase(path)
}
