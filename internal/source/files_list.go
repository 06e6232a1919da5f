package source

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/osutil"
)

// List implements Store. It follows symlinks, except to a directory that it has seen, to the parts of the config
// directory that are not archived, and to any directory that holds the config directory.
func (s fileStore) List() (entries []Entry, unreadable []*fs.PathError) {
	w := walker{fileStore: s, seen: new(sync.Map)}
	w.walk(Roots(s.client, s.dir))
	return w.entries, w.unreadable
}

// ListOnly is the List of a client's store in dir, for the files at some paths and in the directories there. It
// reads no other directory or session. It reports false if List might give these files otherwise.
func ListOnly(client clients.Client, dir string, paths []string) (entries []Entry, ok bool) {
	if store, isDatabase := Open(client, dir).(databaseStore); isDatabase {
		return store.listOnly(paths)
	}
	only := namesOnTheWay(paths)
	w := walker{fileStore: fileStore{client: client, dir: dir}, seen: new(sync.Map), only: only}
	w.walk(slices.DeleteFunc(Roots(client, dir), func(root string) bool { return !slices.Contains(only["."], root) }))
	return w.entries, len(w.unreadable) == 0 && !w.metAlias
}

// namesOnTheWay returns, for each directory above paths, the names in it that lead
// to them. It leaves out the directories that are among paths, or lie in one that is.
func namesOnTheWay(paths []string) map[string][]string {
	names := map[string][]string{}
	wanted := map[string]bool{}
	for _, each := range paths {
		if fs.ValidPath(each) && each != "." { // a record may name any path
			wanted[each] = true
		}
	}
	for each := range wanted {
		dir := "."
		for name := range strings.SplitSeq(each, "/") {
			if wanted[dir] {
				break
			}
			names[dir] = append(names[dir], name)
			dir = path.Join(dir, name)
		}
	}
	return names
}

// A walker gathers a listing.
type walker struct {
	fileStore
	only       map[string][]string // for a directory that is not to be read, the names in it to visit
	seen       *sync.Map           // the directories visited, by dirID
	symlinks   []string            // found, and not yet followed
	metAlias   bool                // a symlink led to a directory that has a name of its own in the listing
	entries    []Entry
	unreadable []*fs.PathError
}

// walk visits some of the client's roots.
func (w *walker) walk(roots []string) {
	for _, root := range roots {
		w.visit(osutil.WorkingDir(), filepath.Join(w.dir, root), root, "")
	}
	// Symlinks come last, so that a directory is found under its real name if it has one here.
	for len(w.symlinks) > 0 {
		next := w.symlinks[0]
		w.symlinks = w.symlinks[1:]
		w.follow(next)
	}
}

type dirID struct{ device, inode uint64 }

// visit lists the entry called name in parent. Path is its place in the listing, and link is for Entry.Link.
func (w *walker) visit(parent osutil.Dir, name, path, link string) {
	info, err := parent.Lstat(name)
	if w.failed(path, err) {
		return
	}
	switch info.Mode.Type() {
	case fs.ModeSymlink:
		w.symlinks = append(w.symlinks, path)
	case fs.ModeDir:
		if _, seen := w.seen.LoadOrStore(dirID{info.Device, info.Inode}, true); !seen {
			w.visitDir(parent, name, path, link)
		}
	case 0:
		// A real file must not pass for a part of a prompt log.
		if at, ok := w.client.Locate(path); ok && at.Role != transcript.Prompts {
			w.entries = append(w.entries, Entry{Location: at, Path: path, Link: link, Stamp: stampOf(info)})
		}
	}
}

// visitDir visits the entries of a directory, in order of their names.
func (w *walker) visitDir(parent osutil.Dir, name, path, link string) {
	dir, err := parent.OpenDir(name)
	if w.failed(path, err) {
		return
	}
	defer dir.Close()
	names, known := w.only[path]
	if !known {
		names, err = dir.Names()
		w.failed(path, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.HasPrefix(name, TemporaryPrefix) || osutil.IsFinderFile(name)
	})
	slices.Sort(names)
	names = slices.Compact(names)
	if !strings.Contains(path, "/") && len(names) >= 8 {
		w.visitInParallel(dir, names, path, link)
		return
	}
	for _, name := range names {
		w.visit(dir, name, path+"/"+name, link)
	}
}

// visitInParallel shares out the entries of a root among the cores, since the walk is most of the work of a snapshot
// that finds nothing new.
func (w *walker) visitInParallel(dir osutil.Dir, names []string, path, link string) {
	workers := min(runtime.GOMAXPROCS(0), 8)
	var group errgroup.Group
	group.SetLimit(workers)
	var parts []*walker
	for share := range slices.Chunk(names, 1+len(names)/(4*workers)) {
		part := &walker{fileStore: w.fileStore, only: w.only, seen: w.seen}
		parts = append(parts, part)
		group.Go(func() error {
			for _, name := range share {
				part.visit(dir, name, path+"/"+name, link)
			}
			return nil
		})
	}
	_ = group.Wait() // each part keeps its own errors
	total := 0
	for _, part := range parts {
		total += len(part.entries)
	}
	w.entries = slices.Grow(w.entries, total)
	for _, part := range parts {
		w.entries = append(w.entries, part.entries...)
		w.symlinks = append(w.symlinks, part.symlinks...)
		w.unreadable = append(w.unreadable, part.unreadable...)
	}
}

// follow visits what a symlink leads to, if a person is likely to have made it and it exposes no credentials.
func (w *walker) follow(symlink string) {
	abs := filepath.Join(w.dir, symlink)
	info, err := os.Stat(abs)
	if w.failed(symlink, err) {
		return
	}
	target, err := filepath.EvalSymlinks(abs)
	if w.failed(symlink, err) {
		return
	}
	configDir, err := filepath.EvalSymlinks(w.dir)
	if w.failed(symlink, err) || anypath.Within(configDir, target) {
		return
	}
	if anypath.Within(target, configDir) && !w.inRoots(target, configDir) && !w.holdsTranscripts(symlink, target) {
		return
	}
	if info.IsDir() {
		if layout, ok := w.client.(LinkLayout); ok && layout.MayBeLinkedDir(symlink) {
			w.metAlias = w.metAlias || w.inRoots(target, configDir)
			w.visit(osutil.WorkingDir(), target, symlink, target)
		}
		return
	}
	// A link from a transcript's name to some other kind of file is more likely a tool's doing than a person's.
	at, _ := w.client.Locate(symlink)
	if at.Role != transcript.Opaque && at.Role != transcript.Spill && path.Ext(symlink) == path.Ext(target) {
		w.visit(osutil.WorkingDir(), target, symlink, "")
	}
}

// inRoots reports whether the absolute path target lies in one of the client's roots under configDir.
func (s fileStore) inRoots(target, configDir string) bool {
	return slices.ContainsFunc(Roots(s.client, s.dir), func(root string) bool {
		return anypath.Within(target, filepath.Join(configDir, root))
	})
}

// holdsTranscripts reports whether the directory target, seen through symlink, has a transcript in it. That tells a
// project's directory from those in which the client keeps credentials.
func (w *walker) holdsTranscripts(symlink, target string) bool {
	entries, _ := os.ReadDir(target) // none, for a file
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		at, _ := w.client.Locate(symlink + "/" + entry.Name())
		return at.Role == transcript.Main
	})
}

// failed reports whether there was an error, and notes path as unreadable unless there is simply nothing there.
func (w *walker) failed(path string, err error) bool {
	if err == nil {
		return false
	}
	if osutil.IsAbsent(err) {
		return true
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	w.unreadable = append(w.unreadable, &fs.PathError{Op: "read", Path: filepath.Join(w.dir, path), Err: err})
	return true
}
