package archive

import (
	"bytes"
	"errors"
	"os"
	"slices"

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

// RecentCommits lists, oldest first, the commits that come after heads, at a
// cost that does not grow with history. It gives up, and the caller must turn
// to Commits, if they are many, hard to find, or remove something.
func (a *Archive) RecentCommits(heads map[string]uint64) (commits []*Commit, ok bool) {
	wanted := 0
	for _, h := range a.catalog.heads {
		wanted += int(h.seq - min(h.seq, heads[h.machine]))
	}
	journal, err := os.Open(journalPath(a.dir))
	if err != nil {
		return nil, false
	}
	defer journal.Close()
	tail := make([]byte, min(a.catalog.journalEnd, 128<<10))
	if _, err := journal.ReadAt(tail, a.catalog.journalEnd-int64(len(tail))); err != nil {
		return nil, false
	}
	for _, line := range slices.Backward(slices.Collect(bytes.Lines(tail))) {
		if len(commits) == wanted {
			break
		}
		c := parseJournalLine(line)
		if c == nil || c.removes() || slices.ContainsFunc(commits, func(later *Commit) bool { return later.ID == c.ID }) {
			return nil, false
		}
		if c.Seq > heads[c.Machine] {
			commits = append(commits, c)
		}
	}
	sortCommits(commits)
	return commits, len(commits) == wanted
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
