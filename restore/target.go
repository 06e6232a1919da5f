package restore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// A target is a config directory, and what it held when the restore was planned.
type target struct {
	archive.Source
	client  clients.Client
	onDisk  map[string][]archive.Found // by key
	running map[string]int             // process ids, or 0 if unknown, by session
	// links are the directories outside the target that snapshots of it
	// reached through a symlink, and which are therefore part of it.
	links map[string]bool
}

func newTarget(a *archive.Archive, client clients.Client, source archive.Source) *target {
	t := &target{Source: source, client: client, onDisk: map[string][]archive.Found{}, running: map[string]int{}, links: map[string]bool{}}
	files, _ := source.Scan() // a write checks again that its place is free
	for _, f := range files {
		t.onDisk[f.Key] = append(t.onDisk[f.Key], f)
	}
	if registry, ok := client.(clients.Registry); ok {
		for _, p := range registry.Processes(source.Dir) {
			if p.Alive {
				t.running[p.Session] = p.PID
			}
		}
	}
	for _, f := range a.Files() {
		for _, p := range f.Places {
			if p.Link != "" && p.Dir == source.Dir && a.Here(p) {
				t.links[p.Link] = true
			}
		}
	}
	return t
}

// locate also refuses a name that would climb out, and one that is never restored.
func (t *target) locate(path string) (transcript.Location, bool) {
	at, ok := t.client.Locate(path)
	plain := filepath.IsLocal(path) && filepath.Clean(path) == path && !strings.ContainsRune(path, 0)
	return at, ok && plain && at.Role != transcript.PromptLog && at.Role != transcript.Prompts
}

func (t *target) folderOf(path string) string {
	at, _ := t.client.Locate(path)
	return at.Folder
}

// copies lists the files on disk that have either key.
func (t *target) copies(key, otherKey string) []archive.Found {
	if key == otherKey {
		return t.onDisk[key]
	}
	return slices.Concat(t.onDisk[key], t.onDisk[otherKey])
}

// openDir creates and opens the directory that holds path. The only symlinks
// that it follows are those that stay inside the target, those in t.links, and
// the client's directory of transcripts itself.
func (t *target) openDir(path string) (*os.Root, error) {
	if err := os.MkdirAll(t.Dir, 0o700); err != nil {
		return nil, err
	}
	top, err := filepath.EvalSymlinks(t.Dir)
	if err != nil {
		return nil, err
	}
	base, rest := top, ""
	for name := range strings.SplitSeq(filepath.Dir(path), "/") {
		rest = filepath.Join(rest, name)
		next := filepath.Join(base, rest)
		if info, err := os.Lstat(next); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		resolved, err := filepath.EvalSymlinks(next)
		if err != nil {
			return nil, err
		}
		inside := slices.ContainsFunc(t.client.Roots(), func(root string) bool { return archive.Within(resolved, filepath.Join(top, root)) })
		if !inside && !t.links[resolved] && next != filepath.Join(top, t.client.Roots()[0]) {
			return nil, fmt.Errorf("%s is a symlink out of the config directory, which no snapshot has come through: remove it, or use --to", next)
		}
		base, rest = resolved, "."
	}
	root, err := os.OpenRoot(base)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(rest, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return root.OpenRoot(rest)
}
