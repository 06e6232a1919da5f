// Package query turns what was typed into filters and searches, in the same
// way for the command line and the MCP server.
package query

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/when"
)

// Window returns the filter for a window of time, either end of which may be "".
// An error starts with the name of the end that is wrong, "since" or "until".
func Window(since, until string) (filter archive.Filter, err error) {
	now := time.Now()
	if since != "" {
		if filter.Since, _, err = when.Parse(since, now); err != nil {
			return filter, fmt.Errorf("since: %w", err)
		}
	}
	if until != "" {
		if _, filter.Until, err = when.Parse(until, now); err != nil {
			return filter, fmt.Errorf("until: %w", err)
		}
	}
	return filter, nil
}

// Kinds returns the kinds of text with these names, in any letter case.
func Kinds(names []string) ([]transcript.Kind, error) {
	var kinds []transcript.Kind
	for _, name := range names {
		kind := transcript.Kind(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(transcript.Kinds(), kind) {
			return nil, fmt.Errorf("%q is not one of %v", name, transcript.Kinds())
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// suffixOf returns a path that was typed if it may also match the end of a path
// in any project, as "lib/orders.ts" may. For "/src/x", "../x" or "." it returns "".
func suffixOf(path string) string {
	if filepath.IsLocal(path) && filepath.Clean(path) != "." {
		return path
	}
	return ""
}
