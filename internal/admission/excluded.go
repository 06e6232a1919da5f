package admission

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"scrollback/archive"
	"scrollback/internal/durable"
)

// An excludedProjects remembers the projects of what was excluded. It is needed because the client deletes the
// transcripts that name a project, and keeps the memory and plans that went with them.
type excludedProjects struct {
	path       string
	projects   map[string]string // by session id, by folder, or by a plan's path
	changed    bool
	unreadable error // why the file could not be read; it is then not written either
}

func loadExcludedProjects(archiveDir string, config archive.Config) *excludedProjects {
	e := &excludedProjects{path: filepath.Join(archiveDir, "cache", "excluded"), projects: map[string]string{}}
	if len(config.Exclude) == 0 || archiveDir == "" {
		return e
	}
	data, err := os.ReadFile(e.path)
	if isFailure(err) {
		e.unreadable = err
	}
	// A file that is missing or damaged is made again from what is still on disk.
	var projects map[string]string
	if json.Unmarshal(data, &projects) == nil && projects != nil {
		e.projects = projects
	}
	return e
}

// projectOf returns the project that was noted for the file, or "".
func (e *excludedProjects) projectOf(file archive.Found) string {
	return e.projects[cmp.Or(file.Session, file.Folder, file.Path)]
}

// note remembers project under each of the names that is not empty.
func (e *excludedProjects) note(project string, names ...string) {
	for _, name := range names {
		if name != "" && e.projects[name] != project {
			e.projects[name] = project
			e.changed = true
		}
	}
}

func (e *excludedProjects) save() error {
	if !e.changed || e.unreadable != nil {
		return nil
	}
	data, err := json.Marshal(e.projects)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(e.path), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(e.path, data)
}
