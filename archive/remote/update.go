package remote

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"scrollback/archive/remote/internal/git"
)

// A serverError is a failure of git's server to take a push.
type serverError struct{ error }

func (e serverError) Unwrap() error { return e.error }

// extend signs commit as the next on the branch ref, adds it to a pack, and
// returns the branch as it will be. The index does not change.
func (c *conn) extend(out *git.Outgoing, ref string, commit signedCommit, least minCounts) (*branch, error) {
	old := c.index.branch(ref)
	commit.count = old.nextCount()
	signed, err := c.writeCommit(out, ref, old.tip().hash, commit, least)
	if err != nil {
		return nil, err
	}
	if old == nil {
		return &branch{ref, []*signedCommit{signed}}, nil
	}
	return &branch{ref, append(slices.Clip(old.commits), signed)}, nil
}

// updateWithRoot is update, with a new commit on the root that demands the new tips.
// The root moves last, so that a crash never leaves it demanding too much.
func (c *conn) updateWithRoot(out *git.Outgoing, branches ...*branch) error {
	least := c.index.counts()
	for _, b := range branches {
		least[b.ref] = b.tip().count
	}
	root, err := c.extend(out, rootRef, signedCommit{tree: c.index.branch(rootRef).tip().tree}, least)
	if err != nil {
		return err
	}
	return c.update(out, append(branches, root)...)
}

// update pushes a pack, and moves branches from where the index has them, all
// or none. It then notes them in the index.
func (c *conn) update(out *git.Outgoing, branches ...*branch) error {
	var updates []git.Update
	for _, b := range branches {
		updates = append(updates, git.Update{Ref: b.ref, Old: c.index.branch(b.ref).tip().hash, New: b.tip().hash})
	}
	if err := c.compareAndSwap(updates, out); err != nil {
		return err
	}
	c.result.BytesSent += int64(out.Size())
	for _, b := range branches {
		c.index.set(b)
	}
	return nil
}

// compareAndSwap pushes. It returns errMoved for a race that was lost, and
// another error for a push that the server will not take.
func (c *conn) compareAndSwap(updates []git.Update, out *git.Outgoing) error {
	defer c.closeSession()
	if c.damagedRepo != nil {
		err := c.damagedRepo.Push(updates, out)
		if errors.Is(err, git.ErrRefMoved) {
			return errMoved
		}
		return err
	}
	if err := c.dialForPush(updates); err != nil {
		return err
	}
	if err := c.keepPace(updates); err != nil {
		return err
	}
	err := c.session.Push(updates, out)
	if c.session.IsGitHub() {
		c.state.notePush()
	}
	if err == nil {
		return nil
	}
	c.closeSession()
	// A rejection looks the same either way, so see whether the refs have moved.
	if errors.Is(err, git.ErrRejected) && c.pause(400*time.Millisecond) == nil {
		if errors.Is(c.dialForPush(updates), errMoved) {
			return fmt.Errorf("%w (%w)", errMoved, err)
		}
	}
	return serverError{err}
}

// dialForPush opens a session unless one is open. It returns errMoved if a ref is not where updates expect it.
func (c *conn) dialForPush(updates []git.Update) error {
	if c.session == nil {
		session, err := c.client.Dial(c.ctx, git.Pushing)
		if err != nil {
			return serverError{err}
		}
		c.session = session
	}
	for _, update := range updates {
		if c.session.Refs[update.Ref] != update.Old {
			return errMoved
		}
	}
	return nil
}
