package archive

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"scrollback/objects"
)

// needs lists the objects that some commits refer to. It is what a check reads,
// a rewrite keeps and a push sends.
type needs struct {
	ids       []objects.ID
	lostLists []objects.ID // the chunk lists among ids that are lost, so that their chunks are unknown
}

// addVersion appends the objects of one version: its chunks, and then their list.
func (n *needs) addVersion(key FileKey, content objects.ID, listChunks chunkLister) error {
	chunks, err := listChunks(key, content)
	if errors.Is(err, objects.ErrDamaged) {
		n.lostLists = append(n.lostLists, content)
	} else if err != nil {
		return err
	}
	for _, c := range chunks {
		n.ids = append(n.ids, c.id)
	}
	n.ids = append(n.ids, content)
	return nil
}

// Needs lists the objects of commit's changes that were not removed, and of those
// that it has redacted, each file's chunks before their list. A list that is lost is in unlisted too, and its
// chunks are unknown.
func (a *Archive) Needs(commit *Commit) (ids, unlisted []objects.ID, err error) {
	var n needs
	listChunks := a.chunkLister()
	changes := commit.replacedChanges()
	for i := range commit.Changes {
		changes = append(changes, &commit.Changes[i])
	}
	for _, change := range changes {
		if !change.hasContent() {
			continue
		}
		if err := n.addVersion(change.key(), change.Content, listChunks); err != nil {
			return nil, nil, err
		}
	}
	return n.ids, n.lostLists, nil
}

// neededObjects lists, once each, the commits themselves and the objects of the
// files in scope. A file's objects are together and oldest first, so that bases
// come soon before what rests on them.
func (a *Archive) neededObjects(commits []*Commit, files scope) (needs, error) {
	var all needs
	for _, c := range commits {
		all.ids = append(all.ids, c.ID)
	}
	seen := map[objects.ID]bool{}
	listChunks := a.chunkLister()
	changes := changesByFile(commits, files)
	byName := func(a, b FileKey) int { return strings.Compare(a.Key, b.Key) }
	for _, key := range slices.SortedFunc(maps.Keys(changes), byName) {
		listed := map[objects.ID]bool{}
		for _, change := range changes[key] {
			if listed[change.Content] {
				continue
			}
			listed[change.Content] = true
			var version needs
			if err := version.addVersion(key, change.Content, listChunks); err != nil {
				return needs{}, err
			}
			all.lostLists = append(all.lostLists, version.lostLists...)
			for _, id := range version.ids {
				if !seen[id] {
					seen[id] = true
					all.ids = append(all.ids, id)
				}
			}
		}
	}
	return all, nil
}

// A chunkLister reads the chunk list with the id content, of a version of the file with key.
type chunkLister func(key FileKey, content objects.ID) ([]chunk, error)

// chunkLister returns a chunkLister that is quick on a file's versions in order,
// and turns to the catalog's copy of a list that the store has lost.
func (a *Archive) chunkLister() chunkLister {
	get := a.store.Sequence()
	return func(key FileKey, content objects.ID) ([]chunk, error) {
		list, err := get(content)
		if err == nil {
			return decodeChunkList(list)
		}
		v := a.catalog.file(key).version(content)
		if errors.Is(err, objects.ErrDamaged) && v != nil && v.Err() == nil {
			return v.chunks, nil
		}
		return nil, err
	}
}

// changesByFile lists, for each file in scope, the changes that gave it content and were not removed, oldest first.
func changesByFile(commits []*Commit, files scope) map[FileKey][]datedChange {
	changes := map[FileKey][]datedChange{}
	for _, c := range commits {
		for i := range c.Changes {
			change := &c.Changes[i]
			if !change.hasContent() {
				continue
			}
			if key := change.key(); files.includes(key) {
				changes[key] = append(changes[key], datedChange{change, c})
			}
		}
	}
	return changes
}
