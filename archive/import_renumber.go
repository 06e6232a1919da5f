package archive

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// A disk image, or a virtual machine that was rolled back, keeps its machine
// id, and so gives numbers to its commits that others already have.

// forkedAt returns the oldest of ours whose number one of theirs has too, or nil.
func forkedAt(ours, theirs []*Commit) *Commit {
	taken := make(map[string]objects.ID, len(theirs))
	for _, c := range theirs {
		taken[c.refName()] = c.ID
	}
	for _, c := range ours {
		if id, ok := taken[c.refName()]; ok && id != c.ID {
			return c
		}
	}
	return nil
}

// reissue moves from, and its machine's later commits, to a machine id of their
// own, and returns how many there were. The id follows from the commit, so a
// second try, or another copy of the archive, makes the same commits. They are
// stored before the old ones go.
func (w *Writer) reissue(commits []*Commit, from *Commit) (n int, err error) {
	if from.Machine == w.machine {
		if w.machine, err = renewMachine(w.dir); err != nil {
			return 0, err
		}
	}
	var kept, reissued []*Commit
	var cleared []objects.Ref // a ref to no object is passed over
	last := &Commit{Machine: from.ID.String()[:16]}
	for _, c := range commits {
		if c.Machine != from.Machine || c.Seq < from.Seq {
			kept = append(kept, c)
			continue
		}
		if last, err = c.following(last, from); err != nil {
			return 0, err
		}
		cleared = append(cleared, objects.Ref{Name: c.refName()})
		if !slices.ContainsFunc(commits, func(c *Commit) bool { return c.Machine == last.Machine && c.Seq == last.Seq }) {
			reissued = append(reissued, last)
		}
	}
	// A catalog that outlived a crash here would go on counting the old commits.
	if err := os.Remove(catalogPath(w.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if _, err := w.storeCommits(nil, reissued...); err != nil {
		return 0, err
	}
	kept = append(kept, reissued...)
	if err := durable.WriteFile(journalPath(w.dir), journalLines(kept)); err != nil {
		return 0, err
	}
	if _, err := w.store.Put(nil, cleared...); err != nil {
		return 0, err
	}
	w.catalog.heads = nil // the old numbers are free again, not lost
	return len(cleared), w.replayAll()
}

// following returns c as the commit after parent. Removals name commits by
// number, so c loses what they voided, and its own stops short of the fork.
func (c *Commit) following(parent, fork *Commit) (*Commit, error) {
	next, err := decodeCommit(c.encoded)
	if err != nil {
		return nil, err
	}
	next.Machine, next.Seq, next.Parent = parent.Machine, parent.Seq+1, parent.ID
	next.Changes = slices.DeleteFunc(slices.Clone(c.Changes), func(change Change) bool { return change.Removed })
	if r := next.Removal; r != nil && r.Through[fork.Machine] >= fork.Seq {
		r.Through[fork.Machine] = fork.Seq - 1
	}
	return next, next.seal()
}
