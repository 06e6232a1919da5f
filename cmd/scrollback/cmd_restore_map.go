package main

import (
	"errors"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/internal/anypath"
	"scrollback/internal/homepath"
	"scrollback/internal/pathmap"
	"scrollback/restore"
)

// parseMapping reads OLD=NEW. Where a directory's name has an equals sign, NEW starts with / or ~.
func (a *app) parseMapping(typed string) (restore.Mapping, error) {
	at := strings.Index(typed, "=")
	if strings.Count(typed, "=") > 1 {
		if strings.Count(typed, "=/")+strings.Count(typed, "=~") != 1 {
			return restore.Mapping{}, errors.New("it is not clear which = divides the two; give one mapping for each --map, " +
				"with NEW as an absolute path")
		}
		at = max(strings.Index(typed, "=/"), strings.Index(typed, "=~"))
	}
	if at <= 0 || at == len(typed)-1 {
		return restore.Mapping{}, errors.New("give OLD=NEW, such as /Users/me=/home/me")
	}
	old, err := homepath.Expand(strings.TrimSpace(typed[:at]))
	if err != nil {
		return restore.Mapping{}, err
	}
	if !anypath.IsAbs(old) {
		return restore.Mapping{}, errors.New("OLD must be an absolute path, as `scrollback log --all` shows it")
	}
	if trimmed := strings.TrimRight(old, `/\`); anypath.IsAbs(trimmed) {
		old = trimmed
	}
	local := strings.TrimSpace(typed[at+1:])
	if local == strings.TrimSpace(typed[:at]) {
		return restore.Mapping{Old: old, New: old}, nil // it removes a mapping, which may be from any system
	}
	if anypath.IsWindows(local) {
		return restore.Mapping{}, errors.New("NEW must be a directory on this machine")
	}
	spellings, err := a.spellings(local)
	if err != nil {
		return restore.Mapping{}, err
	}
	return restore.Mapping{Old: old, New: spellings[len(spellings)-1]}, nil // clients resolve symlinks too
}

// noteProjects says, after a restore of many sessions, which mappings matched none of them and which projects are missing.
func (c *restoreCmd) noteProjects(a *app, added []restore.Mapping, outcomes []*restore.Outcome) {
	if len(c.IDs) > 0 {
		return
	}
	var sessions []*archive.Session
	for _, outcome := range outcomes {
		if outcome.Session != nil {
			sessions = append(sessions, outcome.Session)
		}
	}
	for _, mapping := range added {
		matches := func(s *archive.Session) bool { return anypath.Within(s.Project, mapping.Old) }
		if !c.Gone && mapping.Old != mapping.New && !slices.ContainsFunc(sessions, matches) {
			a.notef("no session's project is under %s; `scrollback restore --map %s` removes that mapping",
				mapping.Old, quote(mapping.Old+"="+mapping.Old))
		}
	}
	if c.DryRun { // the mappings have not been kept
		mapping := a.mapping()
		for _, each := range added {
			mapping = mapping.With(pathmap.Rule(each))
		}
		a.mapping = func() pathmap.Map { return mapping }
	}
	a.noteMissingProjects(sessions)
}
