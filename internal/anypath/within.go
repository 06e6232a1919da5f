package anypath

import "strings"

// Within reports whether path is dir or lies below it. Both kinds of slash divide
// names, and the letter case of a Windows path is ignored, as it is there.
func Within(path, dir string) bool {
	windows := IsWindows(dir)
	dir = strings.TrimRight(dir, `/\`)
	if path == "" || len(path) < len(dir) {
		return false
	}
	start, rest := path[:len(dir)], path[len(dir):]
	if windows {
		start, dir = foldWindows(start), foldWindows(dir)
	}
	return start == dir && (rest == "" || rest[0] == '/' || rest[0] == '\\')
}

// foldWindows returns one spelling for all that Windows takes as the same path.
func foldWindows(path string) string { return strings.ToLower(strings.ReplaceAll(path, "/", `\`)) }
