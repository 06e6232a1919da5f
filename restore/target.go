package restore

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
	"scrollback/internal/source"
)

// A target is a config directory, and what it held when the restore was planned.
type target struct {
	archive.Source
	client  clients.Client
	writer  source.Writer
	onDisk  map[string][]archive.Found    // by key
	running map[string]transcript.Process // those that are or may be, by session
	folders map[string]string             // by project directory, as far as they have been needed
	checker *admission.Checker            // made when first needed

	importing sync.Mutex // held while the client imports a session
}

func newTarget(a *archive.Archive, client clients.Client, dir archive.Source) *target {
	t := &target{
		Source:  dir,
		client:  client,
		writer:  source.Open(client, dir.Dir).Writer(linkedDirs(a, dir.Dir)),
		onDisk:  map[string][]archive.Found{},
		folders: map[string]string{},
		running: map[string]transcript.Process{},
	}
	files, _ := dir.Scan() // a write checks again that its place is free
	for _, f := range files {
		t.onDisk[f.Key] = append(t.onDisk[f.Key], f)
	}
	if registry, ok := client.(clients.Registry); ok {
		for _, p := range registry.Processes(dir.Dir) {
			if !p.Dead() && !t.running[p.Session].Alive {
				t.running[p.Session] = p
			}
		}
	}
	return t
}

// isSource reports whether snapshots cover a directory, or would if it existed.
func (r *run) isSource(dir archive.Source) bool {
	return slices.Contains(r.Sources, dir) || slices.ContainsFunc(r.SourcePatterns, func(pattern archive.Source) bool {
		matched, _ := filepath.Match(pattern.Dir, dir.Dir) // a malformed pattern matches nothing
		return matched && pattern.Client == dir.Client
	})
}

// linkedDirs returns the directories outside configDir that snapshots of it reached through a symlink, and which are
// therefore part of it.
func linkedDirs(a *archive.Archive, configDir string) map[string]bool {
	links := map[string]bool{}
	for _, f := range a.Files() {
		for _, p := range f.Places {
			if p.Link != "" && p.Dir == configDir && a.Here(p) {
				links[p.Link] = true
			}
		}
	}
	return links
}

// locate returns what the client says of path, and whether an archived file may be written there.
func (t *target) locate(path string) (transcript.Location, bool) {
	at, ok := t.client.Locate(path)
	return at, ok && isPlain(path) && at.Role != transcript.PromptLog && at.Role != transcript.Prompts
}

// isPlain reports whether path is in its simplest form, and stays within its directory.
func isPlain(path string) bool {
	return filepath.IsLocal(path) && filepath.Clean(path) == path && !strings.ContainsRune(path, 0)
}

func (t *target) folderOf(path string) string {
	at, _ := t.client.Locate(path)
	return at.Folder
}

// copiesOf lists the files on disk that have f's key.
func (t *target) copiesOf(f *archive.File) []archive.Found { return t.onDisk[f.Key] }

// copiesWithKeys lists the files on disk that have either key.
func (t *target) copiesWithKeys(key, otherKey string) []archive.Found {
	if key == otherKey {
		return t.onDisk[key]
	}
	return slices.Concat(t.onDisk[key], t.onDisk[otherKey])
}
