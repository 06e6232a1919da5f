package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// buildIndex fills in d's index of the branches in refs. It fails with
// ErrUntrusted unless every commit is signed and no branch has gone back.
func (c *conn) buildIndex(d *download, refs map[string]git.Hash, known *remoteIndex) error {
	d.index = &remoteIndex{}
	least := minCounts{}
	// The root sorts last and is read first, since it is the first to show a newer format.
	for _, ref := range slices.Backward(ourRefs(refs)) {
		b, err := d.readBranch(ref, refs[ref], known.branch(ref), least)
		if err != nil {
			return err
		}
		d.index.set(b)
	}
	if err := c.checkForRollback(d.index, least); err != nil {
		return err
	}
	c.noteFormat(d.index)
	if d.repo != nil || known.branch(rootRef) == nil {
		if err := d.checkRootFiles(); err != nil {
			return err
		}
	}
	if err := c.listBundles(d); err != nil {
		return err
	}
	d.objectSet = d.index.objects(nil)
	return nil
}

// readBranch follows a branch back from tip to a commit that known has. It
// raises least to the counts that the commits demand of other branches.
func (d *download) readBranch(ref string, tip git.Hash, known *branch, least minCounts) (*branch, error) {
	var older, newer []*signedCommit
	lengthAt := map[git.Hash]int{} // of the known branch, up to and including a commit
	if known != nil {
		older = known.commits
		for i, commit := range older {
			lengthAt[commit.hash] = i + 1
		}
	}
	for !tip.IsZero() && lengthAt[tip] == 0 {
		unchecked, err := d.source.Commit(tip)
		if errors.Is(err, git.ErrDamaged) {
			slices.Reverse(newer)
			return d.bridgeLostCommit(ref, tip, newer, least)
		} else if err != nil {
			return nil, err
		}
		commit, demanded, err := d.keys.readCommit(ref, tip, unchecked)
		if err != nil {
			return nil, err
		}
		least.raise(demanded)
		newer = append(newer, commit)
		tip = unchecked.Parent
	}
	slices.Reverse(newer)
	return &branch{ref, slices.Concat(older[:lengthAt[tip]], newer)}, nil
}

// checkForRollback fails if a branch is behind what the root demands, or what this machine has seen.
func (c *conn) checkForRollback(index *remoteIndex, least minCounts) error {
	for ref, seen := range c.state.Heads {
		least[ref] = max(least[ref], seen.Count)
		tip := index.branch(ref).tip()
		if !tip.lost && tip.count == seen.Count && tip.hash.String() != seen.Commit {
			return fmt.Errorf("%w: branch %s was rolled back and written to again", ErrUntrusted, branchName(ref))
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(least)) {
		b := index.branch(ref)
		if b == nil {
			return fmt.Errorf("%w: branch %s is gone", errBehind, branchName(ref))
		}
		tip := b.tip()
		if tip.lost {
			// Its count is unknown, and the branch is reported as damaged. What follows it must count on from here.
			tip.count = max(tip.count, least[ref])
		} else if tip.count < least[ref] {
			return fmt.Errorf("%w: branch %s was rolled back from push %d to push %d",
				errBehind, branchName(ref), least[ref], tip.count)
		}
	}
	return nil
}

// listBundles gives each commit of d's index its entries, from an earlier
// listing of the same bundle or by reading it.
func (c *conn) listBundles(d *download) error {
	listed := map[objects.ID][]entry{}
	for commit := range c.index.commits {
		if commit.damage == nil {
			listed[commit.bundle] = commit.entries
		}
	}
	for commit := range d.index.commits {
		switch {
		case commit.entries != nil || !commit.hasBundle():
			continue
		case c.undecodable[commit.bundle]:
			commit.damage = errUndecodable
			continue
		case listed[commit.bundle] != nil:
			commit.entries = listed[commit.bundle]
			continue
		}
		entries, err := c.keys.listBundle(d.source, commit)
		switch {
		case err == nil:
			commit.entries = entries
		case errors.Is(err, git.ErrDamaged):
			commit.damage = err
		case git.IsFileError(err):
			return err
		default:
			return fmt.Errorf("%w: the bundle in commit %.12s: %w", ErrUntrusted, commit.hash, err)
		}
		if err := context.Cause(c.ctx); err != nil {
			return err
		}
	}
	return nil
}
