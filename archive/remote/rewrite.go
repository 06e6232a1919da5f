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

func chainedRemovalsDigest(commits []*archive.Commit) (digest objects.ID) {
	for _, c := range commits {
		if c.Removal != nil {
			digest = objects.Sum(slices.Concat(digest[:], c.ID[:]))
		}
	}
	return digest
}

// findObsolete returns the commits that hold an object which no commit needs.
// It notes the spares that will go with them.
func (s *sender) findObsolete() map[*signedCommit]bool {
	obsolete := map[*signedCommit]bool{}
	for each := range s.index.commits {
		if slices.ContainsFunc(each.entries, func(e entry) bool { return !s.needed[e.id] }) {
			obsolete[each] = true
			for _, e := range each.entries {
				if e.kind == kindReplica && s.needed[e.id] {
					s.bases = append(s.bases, e.id)
				}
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
	rewritten := 0
	for _, b := range s.index.branches {
		if b.ref == rootRef {
			continue
		}
		next, err := s.rewrite(out, b, obsolete)
		if err != nil {
			return err
		}
		if branches = append(branches, next); len(next.commits) <= len(b.commits) {
			rewritten++
		}
	}
	if err := s.update(out, true, branches...); errors.Is(err, git.ErrRejected) && !errors.Is(err, errMoved) {
		return fmt.Errorf("what was forgotten stays on the remote until it allows forced pushes: %w", err)
	} else if err != nil {
		return err
	}
	s.result.Rewritten += rewritten
	return s.remember()
}

// rewrite lets each signedCommit keep its count, so that no part of the new branch can pass for a later push than it is.
func (s *sender) rewrite(out *git.Outgoing, b *branch, obsolete map[*signedCommit]bool) (next *branch, err error) {
	next, moved := &branch{ref: b.ref}, false
	for _, each := range b.commits {
		if moved = moved || obsolete[each]; obsolete[each] {
			continue
		}
		if moved {
			if each, err = s.keys.writeCommit(out, b.ref, next.tip().commit, *each, nil); err != nil {
				return nil, err
			}
		}
		next.commits = append(next.commits, each)
	}
	empty, err := out.Tree()
	if err != nil {
		return nil, err
	}
	tip, err := s.keys.writeCommit(out, b.ref, next.tip().commit, signedCommit{tree: empty, count: b.tip().count + 1}, nil)
	next.commits = append(next.commits, tip)
	return next, err
}
