// Package homepath converts between a path in the user's home directory and its short form, which starts with ~.
package homepath

import (
	"os"
	"path/filepath"
	"strings"
)

// Expand replaces a leading ~ with the home directory, and leaves any other path as it is.
func Expand(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, path[1:]), nil
}

// Shorten is the reverse of Expand, for display.
func Shorten(path string) string {
	home, _ := os.UserHomeDir() // without one, nothing is shortened
	home = strings.TrimRight(home, "/")
	if home != "" && (path == home || strings.HasPrefix(path, home+"/")) {
		return "~" + path[len(home):]
	}
	return path
}
