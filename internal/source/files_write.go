package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"scrollback/internal/durable"
	"scrollback/internal/osutil"
	"scrollback/objects"
)

// TemporaryPrefix starts the name of a file that is still being written. No listing includes one.
const TemporaryPrefix = ".scrollback-"

// A fileWriter is the Writer of a fileStore.
type fileWriter struct {
	fileStore
	links map[string]bool

	mu       sync.Mutex
	unsynced map[string]bool // directories, absolute
}

// Writer implements Store.
func (s fileStore) Writer(links map[string]bool) Writer {
	return &fileWriter{fileStore: s, links: links, unsynced: map[string]bool{}}
}

// Write implements Writer.
func (w *fileWriter) Write(file NewFile, was Stamp) error {
	dir, err := w.openParent(file.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(file.Path)
	// The temporary name is the same each time, so that the next try clears what a crash left.
	temporary := TemporaryPrefix + objects.Sum([]byte(name)).Short()
	_ = dir.Remove(temporary) // usually there is none
	perm := fs.FileMode(0o600)
	if file.Executable {
		perm = 0o700
	}
	return durable.ReplaceIn(dir, name, temporary, perm, func(out *os.File) error {
		if err := file.Fill(out); err != nil {
			return err
		}
		if err := dir.Chtimes(temporary, file.ModTime, file.ModTime); err != nil {
			return err
		}
		if err := out.Sync(); err != nil {
			return err
		}
		return w.checkUnchanged(dir, file.Path, was)
	})
}

// checkUnchanged is checkStamp, but also keeps a new file from taking the place of a dangling symlink or the like.
func (w *fileWriter) checkUnchanged(parent *os.Root, path string, was Stamp) error {
	if was != (Stamp{}) {
		return checkStamp(w.fileStore, path, was)
	}
	_, err := parent.Lstat(filepath.Base(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(errOccupied, err)
}

// Remove implements Writer. It also removes the directories that this leaves empty, up to the project's folder.
func (w *fileWriter) Remove(path string, was Stamp) error {
	dir, err := w.openParent(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := w.checkUnchanged(dir, path, was); err != nil {
		return err
	}
	if err := dir.Remove(filepath.Base(path)); err != nil {
		return err
	}
	at, _ := w.client.Locate(path)
	for parent := filepath.Dir(path); parent != "." && filepath.Base(parent) != at.Folder; parent = filepath.Dir(parent) {
		if osutil.RemoveEmptyDir(filepath.Join(w.dir, parent)) != nil {
			break
		}
	}
	return nil
}

// Sync implements Writer. It syncs each directory once, however many of its entries have changed.
func (w *fileWriter) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(12) // each spends its time waiting for the disk
	for _, dir := range slices.Sorted(maps.Keys(w.unsynced)) {
		group.Go(func() error {
			// A directory that Remove has taken needs only its parent synced, which is on the list too.
			if err := durable.SyncDir(dir); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
	}
	clear(w.unsynced)
	return group.Wait()
}

// openParent creates and opens the directory that holds path, and leaves it and those above it for Sync.
func (w *fileWriter) openParent(path string) (*os.Root, error) {
	base, rest, err := w.resolveParent(path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(base)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(rest, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	w.mu.Lock()
	w.unsynced[base] = true
	for dir := rest; dir != "."; dir = filepath.Dir(dir) {
		w.unsynced[filepath.Join(base, dir)] = true
	}
	w.mu.Unlock()
	return root.OpenRoot(rest)
}

// resolveParent splits the directory that holds path into a real directory and a rest that has no symlink. It follows
// only symlinks that stay in the client's roots, those to w.links, and the client's directory of transcripts itself.
func (w *fileWriter) resolveParent(path string) (base, rest string, err error) {
	if err := durable.MkdirAll(w.dir); err != nil {
		return "", "", err
	}
	configDir, err := filepath.EvalSymlinks(w.dir)
	if err != nil {
		return "", "", err
	}
	var transcriptsDir string
	if layout, ok := w.client.(LinkLayout); ok {
		transcriptsDir = filepath.Join(configDir, layout.TranscriptsRoot())
	}
	base = configDir
	for name := range strings.SplitSeq(filepath.Dir(path), "/") {
		rest = filepath.Join(rest, name)
		next := filepath.Join(base, rest)
		info, err := os.Lstat(next)
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		target, err := filepath.EvalSymlinks(next)
		if err != nil {
			return "", "", err
		}
		if !w.inRoots(target, configDir) && !w.links[target] && next != transcriptsDir {
			return "", "", fmt.Errorf("%s is a symlink out of the config directory, "+
				"which no snapshot has come through: remove it, or use --to", next)
		}
		base = target
		rest = "."
	}
	return base, rest, nil
}
