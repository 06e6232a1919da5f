package snapshot

import (
	"encoding/json"
	"os"
	"path/filepath"

	"scrollback/archive"
)

// A leftOut remembers the projects of what was excluded. The client sweeps the
// transcripts that said so, and keeps the memory and plans that went with them.
type leftOut struct {
	projects map[string]string // by session id, folder or a plan's path
	changed  bool
}

func leftOutPath(dir string) string { return filepath.Join(dir, "cache", "excluded") }

func loadLeftOut(dir string, config archive.Config) *leftOut {
	l := &leftOut{projects: map[string]string{}}
	if len(config.Exclude) == 0 {
		return l
	}
	if data, err := os.ReadFile(leftOutPath(dir)); err != nil || json.Unmarshal(data, &l.projects) != nil || l.projects == nil {
		l.projects = map[string]string{} // what is still on disk teaches it again
	}
	return l
}

func (l *leftOut) note(project string, names ...string) {
	for _, name := range names {
		if name != "" && l.projects[name] != project {
			l.projects[name], l.changed = project, true
		}
	}
}

// save needs the writer lock.
func (l *leftOut) save(dir string) error {
	if !l.changed {
		return nil
	}
	data, err := json.Marshal(l.projects)
	if err != nil {
		return err
	}
	path := leftOutPath(dir)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
