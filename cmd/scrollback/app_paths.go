package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/anypath"
	"scrollback/internal/homepath"
	"scrollback/internal/osutil"
)

// absolute makes a path that the user typed absolute. It expands ~, which a shell leaves alone in --flag=~/path.
func (a *app) absolute(path string) (string, error) {
	path, err := homepath.Expand(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// spellings returns the ways in which a transcript may spell a path that the
// user typed: absolute, and then as the disk has it, with symlinks resolved, if that
// differs. A Windows path is returned as typed, and with backslashes.
func (a *app) spellings(typed string) ([]string, error) {
	if anypath.IsWindows(typed) {
		return []string{typed, strings.ReplaceAll(typed, "/", `\`)}, nil
	}
	path, err := a.absolute(typed)
	if err != nil {
		return nil, err
	}
	// The end of the path may no longer exist, so resolve as much of it as does.
	var rest string
	for dir := osutil.Spelling(path); dir != "/"; dir = filepath.Dir(dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			return slices.Compact([]string{path, filepath.Join(osutil.Spelling(resolved), rest)}), nil
		}
		rest = filepath.Join(filepath.Base(dir), rest)
	}
	return []string{path}, nil
}

// typedPath returns a file or directory that the user typed, with all the names that transcripts may have for it.
func (a *app) typedPath(opened *archive.Archive, typed string) (query.Path, error) {
	spellings, err := a.spellings(typed)
	if err != nil {
		return query.Path{}, err
	}
	return query.NewPath(opened, typed, spellings)
}

// tilde shortens a path for display.
func (a *app) tilde(path string) string { return homepath.Shorten(path) }

// quote makes text one shell word that is also safe to show.
func quote(text string) string {
	if term.Line(text) == text && !strings.HasPrefix(text, "#") {
		return shellquote.Join(text)
	}
	var out strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&out, `\x%02x`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return "$'" + out.String() + "'"
}

// isDir reports whether path leads to a directory.
func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
