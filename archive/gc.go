package archive

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/internal/durable"
	"scrollback/internal/findings"
	"scrollback/objects"
)

// rewriteStore replaces the store with one that holds just what the commits need.
func (w *Writer) rewriteStore() error {
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	needs, err := w.neededObjects(h.commits, nil)
	if err != nil {
		return err
	}
	var refs []objects.Ref
	for _, c := range h.commits {
		refs = append(refs, objects.Ref{Name: c.refName(), ID: c.ID})
	}
	if digest := removalsDigest(h.commits); digest != (objects.ID{}) {
		refs = append(refs, objects.Ref{Name: purgedRef, ID: digest})
	}
	w.known, w.unsaved = nil, true
	// A chunk list that cannot be read hides which chunks are needed, so the
	// old store must stay. Once is enough, which a ref remembers.
	existing, err := w.store.Refs()
	if err != nil {
		return err
	}
	setAside := false
	for _, id := range needs.unlisted {
		ref := objects.Ref{Name: "lost/" + id.String(), ID: id}
		refs, setAside = append(refs, ref), setAside || !slices.Contains(existing, ref)
	}
	// The new store says that the removals are done, so the caches that a purge
	// has rewritten must be the ones on disk by then, and its losses off the record.
	if err := durable.SyncDir(filepath.Dir(catalogPath(w.dir))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.dropRemovedLosses(); err != nil {
		return err
	}
	setAsideBefore := len(w.SetAside())
	if err := w.store.Rewrite(needs.ids, refs, setAside); err != nil {
		return err
	}
	if len(w.SetAside()) > setAsideBefore {
		findings.Suspect(w.dir, "the store had damage when it was last rewritten")
	}
	return nil
}

// needs is the objects that commits refer to.
type needs struct {
	ids      []objects.ID // each file's in order of time, so that bases come first
	unlisted []objects.ID // chunk lists that could not be read
}

func (a *Archive) neededObjects(commits []*Commit, files scope) (needs, error) {
	var n needs
	seen := map[objects.ID]bool{}
	add := func(id objects.ID) {
		if !seen[id] {
			seen[id], n.ids = true, append(n.ids, id)
		}
	}
	for _, c := range commits {
		add(c.ID)
	}
	changes, listChunks := changesByFile(commits, files), a.chunkLister()
	for _, key := range slices.SortedFunc(maps.Keys(changes), func(a, b FileKey) int { return strings.Compare(a.Key, b.Key) }) {
		listed := map[objects.ID]bool{}
		for _, change := range changes[key] {
			if add(change.Content); listed[change.Content] {
				continue
			}
			listed[change.Content] = true
			chunks, err := listChunks(key, change.Content)
			if errors.Is(err, objects.ErrDamaged) {
				n.unlisted = append(n.unlisted, change.Content)
			} else if err != nil {
				return n, err
			}
			for _, c := range chunks {
				add(c.id)
			}
		}
	}
	return n, nil
}

// A chunkLister reads the chunk list with the id content, of a version of the file with key.
type chunkLister func(key FileKey, content objects.ID) ([]chunk, error)

// chunkLister returns a reader of chunk lists that is quick on a file's
// versions in order, and turns to the catalog's copy of one that the store has lost.
func (a *Archive) chunkLister() chunkLister {
	get := a.store.Sequence()
	return func(key FileKey, content objects.ID) ([]chunk, error) {
		list, err := get(content)
		if err == nil {
			return decodeChunkList(list)
		}
		if v := a.catalog.file(key).version(content); errors.Is(err, objects.ErrDamaged) && v != nil && v.Err() == nil {
			return v.chunks, nil
		}
		return nil, err
	}
}

func (a *Archive) knownChunkList(key FileKey, content objects.ID) ([]chunk, error) {
	return a.chunkLister()(key, content)
}

// changesByFile lists the versions that were not removed of each file in scope, oldest first.
func changesByFile(commits []*Commit, files scope) map[FileKey][]datedChange {
	changes := map[FileKey][]datedChange{}
	for _, c := range commits {
		for i := range c.Changes {
			change := &c.Changes[i]
			if change.Gone || change.Removed {
				continue
			}
			if key := change.key(); files.includes(key) {
				changes[key] = append(changes[key], datedChange{change, c})
			}
		}
	}
	return changes
}
