package archive

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"scrollback/objects"
)

// A disk image, or a virtual machine that was rolled back, keeps its machine id.
// So it goes on to give its commits numbers that other commits already have. The
// commits on the remote keep those numbers, and the ones here move to a new id.

// firstClash returns the oldest of ours whose number belongs to a different commit among theirs, or nil.
func firstClash(ours, theirs []*Commit) *Commit {
	taken := make(map[commitNumber]objects.ID, len(theirs))
	for _, c := range theirs {
		taken[c.number()] = c.ID
	}
	for _, c := range ours {
		if id, ok := taken[c.number()]; ok && id != c.ID {
			return c
		}
	}
	return nil
}

// renumber moves clash, and its machine's later commits, to a machine id of
// their own. The new commits are stored before the old ones go.
func (im *importer) renumber(commits []*Commit, clash *Commit) (err error) {
	w := im.writer
	if clash.Machine == w.machine {
		if w.machine, err = renewMachine(w.dir); err != nil {
			return err
		}
	}
	var kept, moving []*Commit
	for _, c := range commits {
		if c.Machine == clash.Machine && c.Seq >= clash.Seq {
			moving = append(moving, c)
		} else {
			kept = append(kept, c)
		}
	}
	moved, err := renumbered(moving)
	if err != nil {
		return err
	}
	// An earlier try that was cut short may have stored some of them.
	moved = slices.DeleteFunc(moved, func(c *Commit) bool {
		return slices.ContainsFunc(kept, func(stored *Commit) bool { return stored.number() == c.number() })
	})
	// A catalog that outlived a crash from here on would go on counting the old commits.
	if err := os.Remove(catalogPath(w.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.batch.storeWith(moved...); err != nil {
		return err
	}
	if err := replaceJournal(w.dir, slices.Concat(kept, moved)); err != nil {
		return err
	}
	var cleared []objects.Ref // a ref to the zero id is passed over
	for _, c := range moving {
		cleared = append(cleared, objects.Ref{Name: c.ref().Name})
	}
	if _, err := w.store.Put(nil, cleared...); err != nil {
		return err
	}
	im.done.Reissued += len(moving)
	w.catalog.heads = nil // the old numbers are free again, not lost
	return w.builder.replayAll()
}

// renumbered returns copies of one machine's last commits, numbered from 1 under
// a new machine id. The id follows from the first of them, so a second try, or
// another copy of the archive, makes the same commits.
//
// Removals name commits by number. So each copy leaves out what was removed from
// its original, and its own Removal stops short of the numbers that are given up.
func renumbered(commits []*Commit) ([]*Commit, error) {
	first := commits[0]
	parent := &Commit{Machine: first.ID.String()[:16]}
	var copies []*Commit
	for _, original := range commits {
		c, err := decodeCommit(original.encoded)
		if err != nil {
			return nil, err
		}
		c.Machine = parent.Machine
		c.Seq = parent.Seq + 1
		c.Parent = parent.ID
		c.Changes = slices.DeleteFunc(slices.Clone(original.Changes), func(change Change) bool { return change.Removed })
		if c.Removal != nil && c.Removal.Through[first.Machine] >= first.Seq {
			c.Removal.Through[first.Machine] = first.Seq - 1
		}
		if err := c.seal(); err != nil {
			return nil, err
		}
		copies = append(copies, c)
		parent = c
	}
	return copies, nil
}
