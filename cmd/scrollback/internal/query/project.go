package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/internal/anypath"
	"scrollback/internal/pathmap"
)

// A NoProjectError says that nothing in the archive is in the project that was asked for.
type NoProjectError struct {
	Typed   string
	Path    string   // what was typed, taken as a path and made absolute
	Nearest []string // the projects whose names are most like it; none if the archive has none
}

func (e *NoProjectError) Error() string {
	text := "no sessions in " + e.Path
	if IsName(e.Typed) {
		text += fmt.Sprintf(", and no project is called %q", e.Typed)
	}
	if len(e.Nearest) > 0 {
		text += "; " + e.Suggestion()
	}
	return text
}

// Suggestion names the nearest projects, of which there must be one.
func (e *NoProjectError) Suggestion() string {
	return "the nearest project is " + strings.Join(e.Nearest, ", or ")
}

// Projects returns the value of Filter.Projects for a project as it was typed.
// Spellings are its absolute forms, and are returned with their other names if the
// archive has anything there. Otherwise it is taken as a name, such as "shop" or
// "work/shop". If that matches nothing either, the error is a *NoProjectError.
func Projects(a *archive.Archive, typed string, spellings []string) ([]string, error) {
	mapping, err := pathmap.Load(a.Dir())
	if err != nil {
		return nil, err
	}
	paths := withOtherNames(mapping, typed, spellings)
	atPath := archive.Filter{Projects: paths}
	for s := range a.NewestSessions() {
		if atPath.MatchPlace(s.Project, s.Files) {
			return paths, nil
		}
	}
	known := knownProjects(a, mapping)
	for _, project := range known {
		if atPath.MatchPlace(project, nil) { // it has no sessions, but has files such as memory
			return paths, nil
		}
	}
	if IsName(typed) {
		var dirs []string
		for _, dir := range named(a, known, typed) {
			dirs = append(dirs, withOtherNames(mapping, typed, []string{dir})...)
		}
		if len(dirs) > 0 {
			return dirs, nil
		}
	}
	return nil, &NoProjectError{Typed: typed, Path: paths[0], Nearest: nearest(known, typed)}
}

// IsName reports whether a project as it was typed can be a name, rather than only a path.
func IsName(typed string) bool {
	first, _, _ := strings.Cut(typed, "/")
	return !anypath.IsAbs(typed) && first != "." && first != ".." && first != "~"
}

// knownProjects lists, in order, the directory that each project in the archive has here.
// For one whose directory is unknown it gives the client's folder.
func knownProjects(a *archive.Archive, mapping pathmap.Map) []string {
	known := map[string]bool{}
	for _, s := range a.Sessions() {
		known[cmp.Or(mapping.Apply(s.Project), s.Folder)] = true
	}
	for _, f := range a.Loose() {
		known[mapping.Apply(a.ProjectOf(f))] = true
	}
	delete(known, "")
	return slices.Sorted(maps.Keys(known))
}

// named returns the directories that have a name, in any letter case. A project
// of that name wins over a directory of that name that has projects below it.
func named(a *archive.Archive, known []string, name string) []string {
	wanted := names(name)
	var projects, above []string
	for _, project := range known {
		for dir := project; dir != "" && len(wanted) > 0; dir = parent(dir) {
			own := names(dir)
			if len(own) < len(wanted) || !slices.Equal(own[len(own)-len(wanted):], wanted) {
				continue
			}
			if dir == project {
				projects = append(projects, dir)
			} else if !slices.Contains(above, dir) {
				above = append(above, dir)
			}
		}
	}
	if len(projects) > 0 {
		return projects
	}
	if slices.ContainsFunc(a.Sessions(), func(s *archive.Session) bool { return s.Folder == name }) {
		return append(above, name) // the client's own name for a project, such as a hash
	}
	return above
}

// names splits a path from any system into its names, in lower case and in one Unicode form.
func names(path string) []string {
	return strings.FieldsFunc(strings.ToLower(anypath.Composed(path)), func(r rune) bool { return r == '/' || r == '\\' })
}

// parent returns a path from any system without its last name, or "".
func parent(path string) string {
	return path[:max(0, strings.LastIndexAny(path, `/\`))]
}

// nearest returns the few projects whose last names are most like that of typed.
func nearest(known []string, typed string) []string {
	const most = 3
	lastName := func(path string) string {
		all := append([]string{""}, names(path)...)
		return all[len(all)-1]
	}
	wanted := lastName(typed)
	var best []string
	least := 0
	for _, project := range known {
		name := lastName(project)
		distance := editDistance(wanted, name)
		if distance > 1 && strings.Contains(name, wanted) { // a part of a name is as near as a slip of one letter
			distance = 1
		}
		if best == nil || distance < least {
			best, least = nil, distance
		}
		if distance == least && len(best) < most {
			best = append(best, project)
		}
	}
	return best
}

// editDistance returns how many letters must be added, removed or changed to turn a into b.
func editDistance(a, b string) int {
	target := []rune(b)
	row := make([]int, len(target)+1) // the distances from the part of a seen so far to each start of b
	for i := range row {
		row[i] = i
	}
	for _, letter := range a {
		diagonal := row[0]
		row[0]++
		for i, other := range target {
			changed := diagonal
			if letter != other {
				changed++
			}
			diagonal = row[i+1]
			row[i+1] = min(changed, row[i]+1, row[i+1]+1)
		}
	}
	return row[len(target)]
}
