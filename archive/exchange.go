package archive

import (
	"errors"

	"scrollback/objects"
)

// What a backup needs to read. Adopt is the way back in.

// Heads returns the number of each machine's last commit.
func (a *Archive) Heads() map[string]uint64 {
	heads := map[string]uint64{}
	for _, h := range a.catalog.heads {
		heads[h.machine] = h.seq
	}
	return heads
}

// Object returns the commit in the form in which objects are stored.
func (c *Commit) Object() (objects.Object, error) { return objects.Encode(c.ID, c.encoded) }

// Needs lists the objects of commit's changes that were not removed, each file's
// chunks before their list. A list that is damaged is in unlisted too, and its
// chunks are unknown.
func (a *Archive) Needs(commit *Commit) (ids, unlisted []objects.ID, err error) {
	for i := range commit.Changes {
		change := &commit.Changes[i]
		if change.Gone || change.Removed {
			continue
		}
		chunks, err := a.knownChunkList(change.key(), change.Content)
		if errors.Is(err, objects.ErrDamaged) {
			unlisted = append(unlisted, change.Content)
		} else if err != nil {
			return nil, nil, err
		}
		for _, c := range chunks {
			ids = append(ids, c.id)
		}
		ids = append(ids, change.Content)
	}
	return ids, unlisted, nil
}
