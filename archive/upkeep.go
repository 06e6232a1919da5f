package archive

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"scrollback/objects"
)

// rewriteStore replaces the store with one that holds just what the commits need.
func (w *Writer) rewriteStore() error {
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	needs, err := w.neededObjects(h.commits)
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
	return w.store.Rewrite(needs.ids, refs, setAside)
}

// needs is the objects that commits refer to.
type needs struct {
	ids      []objects.ID // each file's in order of time, so that bases come first
	unlisted []objects.ID // chunk lists that could not be read
}

func (a *Archive) neededObjects(commits []*Commit) (needs, error) {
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
	changes, listChunks := changesByFile(commits), a.chunkLister()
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

// chunkLister returns a reader of chunk lists that is quick on a file's
// versions in order, and turns to the catalog's copy of one that the store has lost.
func (a *Archive) chunkLister() func(FileKey, objects.ID) ([]chunk, error) {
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

// changesByFile lists each file's versions that were not removed, oldest first.
func changesByFile(commits []*Commit) map[FileKey][]datedChange {
	changes := map[FileKey][]datedChange{}
	for _, c := range commits {
		for i := range c.Changes {
			if change := &c.Changes[i]; !change.Gone && !change.Removed {
				key := change.key()
				changes[key] = append(changes[key], datedChange{change, c})
			}
		}
	}
	return changes
}
