package remote

import (
	"scrollback/archive/remote/internal/git"
)

// These formats cover the repository, and the file state.json. A remote has the
// format of the archive's commits in it, so it stays at the first until it is sent a later one.
const (
	firstFormat  = 1
	latestFormat = 2
)

// noteFormat raises the state's format to that of the git commits in index.
func (c *conn) noteFormat(index *remoteIndex) {
	for commit := range index.commits {
		c.state.Format = max(c.state.Format, commit.format)
	}
}

// raiseFormat gives the remote the format that the archive's commits need, if it
// has an earlier one. One atomic push adds an empty commit to every branch, so
// an earlier release that is pushing just then loses its compare-and-swap, and then refuses.
func (c *conn) raiseFormat() error {
	before := c.state.Format
	for _, commit := range c.commits {
		c.state.Format = max(c.state.Format, commit.Format)
	}
	if c.state.Format == before {
		return nil
	}
	if err := c.extendAllBranches(); err != nil {
		c.state.Format = before
		return err
	}
	c.result.FormatRaised = true
	return c.saveProgress()
}

// extendAllBranches pushes an empty commit to the root and to each branch whose tip is sound.
func (c *conn) extendAllBranches() error {
	out := git.NewOutgoing(0)
	emptyTree, err := out.Tree()
	if err != nil {
		return err
	}
	var branches []*branch
	for _, old := range c.index.branches {
		if old.ref == rootRef || old.tip().damage != nil {
			continue
		}
		next, err := c.extend(out, old.ref, signedCommit{tree: emptyTree}, nil)
		if err != nil {
			return err
		}
		branches = append(branches, next)
	}
	return c.updateWithRoot(out, branches...)
}
