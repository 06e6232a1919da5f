package archive

import (
	"bytes"
	"os"
	"slices"

	"scrollback/objects"
)

// This file has what a push asks of the archive, besides Commits and Needs. Adopt is the way back in.

// Heads returns the number of each machine's last commit.
func (a *Archive) Heads() map[string]uint64 {
	heads := map[string]uint64{}
	for _, h := range a.catalog.heads {
		heads[h.machine] = h.seq
	}
	return heads
}

// Objects returns the archive's store, from which a backup reads objects in their
// stored form. It must not be written to. Close releases it.
func (a *Archive) Objects() *objects.Store { return a.store }

// RecentCommits lists, oldest first, the commits that come after heads, at a
// cost that does not grow with history. It reports false, and the caller must
// turn to Commits, if they are many, hard to find, or remove something.
func (a *Archive) RecentCommits(heads map[string]uint64) (commits []*Commit, ok bool) {
	wanted := 0
	for _, h := range a.catalog.heads {
		wanted += int(h.seq - min(h.seq, heads[h.machine]))
	}
	tail, err := a.journalTail()
	if err != nil {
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

// journalTail returns the end of the journal, which may start in the middle of a line.
func (a *Archive) journalTail() ([]byte, error) {
	const tailSize = 128 << 10
	journal, err := os.Open(journalPath(a.dir))
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	tail := make([]byte, min(a.catalog.journalEnd, tailSize))
	_, err = journal.ReadAt(tail, a.catalog.journalEnd-int64(len(tail)))
	return tail, err
}
