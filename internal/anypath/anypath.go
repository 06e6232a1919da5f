// Package anypath handles the paths that stand in transcripts. They may have been written on any
// operating system, so the rules of package filepath, which are this machine's, do not apply.
package anypath

import "strings"

// IsAbs reports whether path is absolute on Unix or on Windows.
func IsAbs(path string) bool {
	return strings.HasPrefix(path, "/") || strings.HasPrefix(path, `\`) || IsWindows(path)
}

// IsWindows reports whether path starts with a drive letter or names a network share.
func IsWindows(path string) bool {
	return len(path) > 2 && path[1] == ':' || strings.HasPrefix(path, `\\`)
}

// Relative returns path without its leading dir. A path outside dir is returned as it is.
func Relative(path, dir string) string {
	rest, found := strings.CutPrefix(path, dir)
	if found && dir != "" && len(rest) > 1 && (rest[0] == '/' || rest[0] == '\\') {
		return rest[1:]
	}
	return path
}
