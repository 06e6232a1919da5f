package main

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/internal/anypath"
	"scrollback/internal/pathmap"
	"scrollback/internal/worktree"
)

// loadMapping reads the archive's mapping of paths. If that fails it warns, and paths are shown as they were recorded.
func (a *app) loadMapping() pathmap.Map {
	mapping, err := pathmap.Load(a.dir)
	if err != nil {
		a.notef("%v", err)
	}
	return mapping
}

// projectOf returns the directory of a session's project on this machine, or "".
func (a *app) projectOf(s *archive.Session) string { return a.mapping().Apply(s.Project) }

// noteMissingProjects says which of some sessions' projects do not exist here, and suggests a mapping if their homes differ.
func (a *app) noteMissingProjects(sessions []*archive.Session) {
	exists := map[string]bool{"": true}
	var missing []string
	homes := map[string]bool{}
	for _, s := range sessions {
		project := worktree.InMain(a.projectOf(s))
		if _, checked := exists[project]; checked {
			continue
		}
		if exists[project] = isDir(project); !exists[project] {
			missing = append(missing, a.tilde(project))
			homes[a.otherHome(s)] = true
		}
	}
	if len(missing) == 0 {
		return
	}
	const most = 3
	listed := strings.Join(missing[:min(most, len(missing))], ", ")
	if len(missing) > most {
		listed += ", …"
	}
	a.notef("%s not exist here: %s", english.Plural(len(missing), "project does", "projects do"), listed)
	delete(homes, "")
	if len(homes) > 0 {
		a.notef("this files another home's projects under yours:\n  %s", a.mapCommand(slices.Sorted(maps.Keys(homes))...))
	}
}

// mapCommand returns the command that maps other homes to this one.
func (a *app) mapCommand(homes ...string) string {
	command := "scrollback restore --all"
	for _, home := range homes {
		command += " --map " + quote(home+"="+a.home)
	}
	return command
}

// otherHome returns the home directory in which a session's project lay, if that is not this one and is not mapped.
func (a *app) otherHome(s *archive.Session) string {
	project := a.projectOf(s)
	if a.home == "" || anypath.Within(project, a.home) {
		return ""
	}
	var home string
	// The client's directory lay at the same place in that home as it does in this one.
	if client := clients.Named(s.Client); client != nil {
		inHome := strings.TrimPrefix(client.Dir(a.home), a.home)
		for _, place := range s.Files[0].Places {
			if dir, found := strings.CutSuffix(place.Dir, inHome); found && dir != "" && anypath.Within(project, dir) {
				home = dir
			}
		}
	}
	return cmp.Or(home, usualHome().FindString(project))
}

// usualHome matches the start of a path in a home directory of macOS, Linux or Windows.
var usualHome = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(/Users|/home|[A-Za-z]:[\\/]Users)[\\/][^\\/]+`)
})
