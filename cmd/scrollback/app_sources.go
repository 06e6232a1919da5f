package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/internal/anypath"
	"scrollback/internal/source"
)

// findSources lists the directories to archive. ClaudeDir, if given, replaces the default client's.
func (a *app) findSources(claudeDir string) error {
	home := cmp.Or(a.home, os.DevNull) // without a home, a directory that cannot exist
	for _, client := range clients.All() {
		isDefault := client.Name() == clients.Default().Name()
		dir := client.Dir(home)
		if isDefault {
			dir = cmp.Or(claudeDir, dir)
		}
		dir, err := a.absolute(dir)
		if err != nil {
			return err
		}
		if isDefault {
			a.clientDir = dir
		}
		a.addSource(archive.Source{Client: client.Name(), Dir: dir})
		if scattered, ok := client.(source.Scattered); ok {
			for _, pattern := range scattered.OtherDirs(home) {
				if pattern, err = a.absolute(pattern); err != nil {
					return err
				}
				a.addMatches(archive.Source{Client: client.Name(), Dir: pattern})
			}
		}
	}
	a.ownSources = len(a.sources)
	for _, configured := range a.config.Sources {
		// One that matches nothing stays as it is written, so that `status` says that it is missing.
		if pattern, isGlob := a.asPattern(configured); !isGlob || a.addMatches(pattern) == 0 {
			a.addSource(configured)
		}
	}
	return nil
}

func (a *app) addSource(source archive.Source) {
	if !slices.Contains(a.sources, source) {
		a.sources = append(a.sources, source)
	}
}

// addMatches adds a source for each directory that a pattern matches, and returns how many there are.
func (a *app) addMatches(pattern archive.Source) int {
	a.sourcePatterns = append(a.sourcePatterns, pattern)
	matches, _ := filepath.Glob(pattern.Dir) // a malformed pattern matches nothing
	matches = slices.DeleteFunc(matches, func(match string) bool { return !isDir(match) })
	for _, dir := range matches {
		a.addSource(archive.Source{Client: pattern.Client, Dir: dir})
	}
	return len(matches)
}

// asPattern returns a source of config.toml as a pattern, and whether it is one. A directory
// that really has such characters in its name is not, and nor do any in the home's name count.
func (a *app) asPattern(source archive.Source) (pattern archive.Source, isGlob bool) {
	var literal string
	rest := source.Dir
	if inHome, ok := strings.CutPrefix(source.Dir, a.home+"/"); ok {
		literal, rest = a.home+"/", inHome
	}
	pattern = archive.Source{Client: source.Client, Dir: anypath.EscapeGlob(literal) + rest}
	return pattern, strings.ContainsAny(rest, "*?[") && !isDir(source.Dir)
}

// isRelocated reports whether an environment variable names a client's directory.
func isRelocated(client clients.Client) bool { return len(relocatingVariables(client)) > 0 }

// relocatingVariables names the environment variables that are set, of those that move a client's directories.
func relocatingVariables(client clients.Client) []string {
	relocatable, ok := client.(clients.Relocatable)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(relocatable.DirVariables(), func(name string) bool { return os.Getenv(name) == "" })
}
