package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive/internal/index"
	"scrollback/internal/durable"
	"scrollback/internal/findings"
	"scrollback/objects"
)

// A collector takes out of the store all that no commit needs. Deleted values
// stay in Badger's files, so it does that by rewriting the store. The caller
// holds the writer lock.
type collector struct {
	archive *Archive
	builder *catalogBuilder
}

// A rewrite leaves these refs beside those of the commits.
const (
	// purgedRef holds the digest of the removals that the store was rewritten for.
	purgedRef = "purged"
	// lostRefPrefix, and an id, name a chunk list that was lost already.
	lostRefPrefix = "lost/"
)

// purge erases removed bytes from every file of the archive, if that is still
// to be done. The caches go first, since the new store is what says that it is done.
func (gc *collector) purge() error {
	a := gc.archive
	if !a.catalog.purgeDue {
		return nil
	}
	if err := gc.builder.compactIndex(); err != nil {
		return err
	}
	if err := gc.builder.blocks.words.purge(); err != nil {
		return err
	}
	if err := gc.builder.saveAndRelease(); err != nil {
		return err
	}
	if err := removeOtherCaches(a.dir); err != nil {
		return err
	}
	// Caches are not synced as a rule, but a power cut must not bring the old ones back.
	if err := durable.SyncDir(cacheDir(a.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := a.dropRemovedLosses(); err != nil {
		return err
	}
	if err := gc.rewriteStore(); err != nil {
		return err
	}
	a.catalog.purgeDue = false
	return gc.builder.save()
}

// removeOtherCaches deletes every cache but those that purge has just written afresh, and the list of excluded files,
// which holds only paths. So no cache, nor a temporary file that a crash left, keeps a trace of what was removed.
func removeOtherCaches(dir string) error {
	entries, err := os.ReadDir(cacheDir(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	kept := []string{catalogPath(dir), index.Path(dir), wordIndexPath(dir), filepath.Join(cacheDir(dir), "excluded")}
	for _, entry := range entries {
		path := filepath.Join(cacheDir(dir), entry.Name())
		if slices.Contains(kept, path) {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// rewriteStore replaces the store with one that holds just what the commits need.
func (gc *collector) rewriteStore() error {
	a := gc.archive
	h, err := a.readHistory()
	if err != nil {
		return err
	}
	needed, err := a.neededObjects(h.commits, nil)
	if err != nil {
		return err
	}
	existing, err := a.store.Refs()
	if err != nil {
		return err
	}
	var refs []objects.Ref
	for _, c := range h.commits {
		refs = append(refs, c.ref())
	}
	if digest := removalsDigest(h.commits); digest != (objects.ID{}) {
		refs = append(refs, objects.Ref{Name: purgedRef, ID: digest})
	}
	// A lost chunk list hides which chunks are needed, so the old store is set
	// aside. Once for each list is enough, which a ref remembers.
	setAside := false
	for _, id := range needed.lostLists {
		ref := objects.Ref{Name: lostRefPrefix + id.String(), ID: id}
		refs = append(refs, ref)
		setAside = setAside || !slices.Contains(existing, ref)
	}
	gc.builder.unsaved = true
	setAsideBefore := len(a.SetAside())
	if err := a.store.Rewrite(needed.ids, refs, setAside); err != nil {
		return err
	}
	if len(a.SetAside()) > setAsideBefore {
		findings.Suspect(a.dir, "the store had damage when it was last rewritten")
	}
	return nil
}

// removalsDigest returns a hash of the removals and redactions in commits, or the zero ID if there are none.
func removalsDigest(commits []*Commit) objects.ID {
	var ids []string
	for _, c := range commits {
		if c.Erases() {
			ids = append(ids, c.ID.String())
		}
	}
	if len(ids) == 0 {
		return objects.ID{}
	}
	slices.Sort(ids)
	return objects.Sum([]byte(strings.Join(ids, "")))
}

// purgeOutstanding reports whether the store has yet to be rewritten for a removal in commits.
func (a *Archive) purgeOutstanding(commits []*Commit) (bool, error) {
	digest := removalsDigest(commits)
	if digest == (objects.ID{}) {
		return false, nil
	}
	refs, err := a.store.Refs()
	return !slices.Contains(refs, objects.Ref{Name: purgedRef, ID: digest}), err
}
