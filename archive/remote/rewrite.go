package remote

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// Forgetting takes two steps on the remote. First, what is still needed from
// the bundles that must go is pushed again, like anything that the remote
// lacks. Then one atomic push takes those bundles out of their branches. So an
// interruption loses nothing, and no request is large.

// chainedRemovalsDigest identifies the removals and redactions among commits, or is zero if
// there are none. It is stored in state.json, so it cannot be merged with the
// digest that package archive stores, which is computed differently.
func chainedRemovalsDigest(commits []*archive.Commit) objects.ID {
	var digest objects.ID
	for _, commit := range commits {
		if commit.Erases() {
			digest = objects.Sum(slices.Concat(digest[:], commit.ID[:]))
		}
	}
	return digest
}

// findObsolete returns the commits whose bundles hold an object that nothing
// needs. It notes the replicas that will go with them, to be sent again.
func (s *sender) findObsolete() map[*signedCommit]bool {
	obsolete := map[*signedCommit]bool{}
	for commit := range s.index.commits {
		if !slices.ContainsFunc(commit.entries, func(e entry) bool { return !s.needed[e.id] }) {
			continue
		}
		obsolete[commit] = true
		for _, e := range commit.entries {
			if e.kind == kindReplica && s.needed[e.id] {
				s.bases = append(s.bases, e.id)
			}
		}
	}
	return obsolete
}

// drop rewrites the branches without the obsolete commits. Every branch gets a new
// tip, so that a machine which counted on a dropped object loses its compare-and-swap.
func (s *sender) drop(obsolete map[*signedCommit]bool) error {
	// The remote may have the only sound copy of what is damaged here.
	if slices.ContainsFunc(slices.Concat(s.state.Unsent, s.unlisted), s.held.has) {
		return fmt.Errorf("what was forgotten stays on the remote while the archive is %w", objects.ErrDamaged)
	}
	out := git.NewOutgoing(0)
	var branches []*branch
	shortened := 0
	for _, old := range s.index.branches {
		if old.ref == rootRef {
			continue
		}
		next, err := s.rewrite(out, old, obsolete)
		if err != nil {
			return err
		}
		branches = append(branches, next)
		if len(next.commits) <= len(old.commits) {
			shortened++
		}
	}
	err := s.updateWithRoot(out, branches...)
	if errors.Is(err, git.ErrRejected) && !errors.Is(err, errMoved) {
		return fmt.Errorf("what was forgotten stays on the remote until it allows forced pushes: %w", err)
	} else if err != nil {
		return err
	}
	s.result.Rewritten += shortened
	return s.saveProgress()
}

// rewrite returns a branch without its obsolete commits, and with an empty one at
// its tip. Each commit keeps its count, so that no part of the new branch can
// pass for a later push than it is.
func (s *sender) rewrite(out *git.Outgoing, old *branch, obsolete map[*signedCommit]bool) (*branch, error) {
	emptyTree, err := out.Tree()
	if err != nil {
		return nil, err
	}
	next := &branch{ref: old.ref}
	needsNewParent := old.hasLostCommit()
	for _, commit := range old.commits {
		if obsolete[commit] {
			needsNewParent = true
			continue
		}
		if needsNewParent {
			if commit, err = s.writeCommit(out, old.ref, next.tip().hash, *commit, nil); err != nil {
				return nil, err
			}
		}
		next.commits = append(next.commits, commit)
	}
	empty := signedCommit{tree: emptyTree, count: old.nextCount()}
	tip, err := s.writeCommit(out, old.ref, next.tip().hash, empty, nil)
	if err != nil {
		return nil, err
	}
	next.commits = append(next.commits, tip)
	return next, nil
}
