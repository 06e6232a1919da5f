package remote

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// Repair verifies the remote of the archive in dir and, if anything is wrong,
// pulls, sends again all that the remote lacks, and verifies once more. It takes
// damaged bundles off the remote only when nothing is lost with them.
//
// It calls passphrase, which may be nil, only if every copy of the key file is damaged.
func Repair(ctx context.Context, dir string, options Options, passphrase func() (string, error)) (*Report, error) {
	before, err := Verify(ctx, dir, options)
	if err != nil || before.Clean() {
		return before, err
	}
	var obstacle string
	result, err := run(ctx, dir, options, pushing, func(c *conn) error {
		c.index = &remoteIndex{}
		c.bypassGit = true
		c.undecodable = before.undecodable
		return c.retry(func() (err error) {
			obstacle, err = c.repair(passphrase)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	after, err := Verify(ctx, dir, options)
	if err != nil {
		return nil, err
	}
	after.Repaired = result
	after.Obstacle = obstacle
	return after, nil
}

// repair does the work of Repair. If it has to leave damage in place, it says why.
func (c *conn) repair(passphrase func() (string, error)) (obstacle string, err error) {
	if err := c.pull(git.Fetching); err != nil {
		return "", err
	}
	if c.index.branch(rootRef).isDamaged() {
		if err := c.replaceRoot(passphrase); err != nil {
			return "", err
		}
	}
	s := c.newSender()
	defer s.close()
	work, err := s.plan(true)
	if err != nil {
		return "", err
	}
	// A commit that was lost may have been a removal, so forgotten objects are looked for as well.
	obsolete := map[*signedCommit]bool{}
	removals := chainedRemovalsDigest(c.commits)
	if removals != (objects.ID{}) {
		obsolete = s.findObsolete()
	}
	for commit := range c.index.commits {
		if commit.damage != nil {
			obsolete[commit] = true
		}
		for _, e := range commit.entries {
			s.bases = append(s.bases, e.bases...) // any of them may have lost its replica
		}
	}
	s.bases = slices.DeleteFunc(s.bases, func(id objects.ID) bool { return !s.needed[id] })
	s.counted = c.index.objects(obsolete)
	if err := s.sendAll(work); err != nil {
		return "", err
	}
	if obstacle := s.obstacleToDropping(); obstacle != "" {
		return obstacle, nil
	}
	if len(obsolete) > 0 {
		if err := s.drop(obsolete); err != nil {
			return "", err
		}
	}
	c.state.Purged = removals
	if c.damagedRepo == nil {
		return "", nil
	}
	return "", c.damagedRepo.RemoveDamagedFiles()
}

// obstacleToDropping says why the damaged bundles must stay on the remote, or
// returns "" if all that they held has certainly been sent again. Most of a
// damaged bundle can still be read by hand, and it may be the only copy.
func (s *sender) obstacleToDropping() string {
	if !s.index.isDamaged() {
		return ""
	}
	if obstacle := s.doubtAboutCommits(); obstacle != "" {
		return obstacle
	}
	if len(s.state.Unsent)+len(s.unlisted) > 0 {
		return "this machine lacks some of the objects too"
	}
	return ""
}

// doubtAboutCommits says why the damaged bundles may hold archive commits that
// this machine lacks, or returns "" if it has them all.
func (c *conn) doubtAboutCommits() string {
	for _, b := range c.index.branches {
		machine, ofMachine := strings.CutPrefix(b.ref, machinePrefix)
		own := c.archive.Here(archive.Place{Machine: machine})
		if ofMachine && !own && !c.state.Heads[b.ref].hasReadAllDamaged(b) {
			return fmt.Sprintf("this machine has never had what is damaged on branch %s", branchName(b.ref))
		}
	}
	if countGaps(c.commits) > 0 || c.lacksPushedCommits() {
		return "this machine lacks some of the commits too"
	}
	return ""
}
