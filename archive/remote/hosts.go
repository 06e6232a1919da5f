package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"scrollback/archive/remote/internal/git"
)

// This file holds what keeps a backup within the limits of git hosts.

// GitHub asks for at most this many pushes to a repository in this time.
const (
	mostPushes = 6
	pushWindow = time.Minute
)

// waitBeforePush returns how long to wait so that a push keeps to GitHub's rate, given the times of earlier ones.
func waitBeforePush(earlier []time.Time, now time.Time) time.Duration {
	if len(earlier) < mostPushes {
		return 0
	}
	allowed := earlier[len(earlier)-mostPushes].Add(pushWindow)
	return min(max(allowed.Sub(now), 0), pushWindow) // the clock may have been set back
}

// keepPace waits, if the open session is with GitHub and a push now would be too soon. It then has a new session open.
func (c *conn) keepPace(updates []git.Update) error {
	if !c.session.IsGitHub() {
		return nil
	}
	wait := waitBeforePush(c.state.RecentPushes, time.Now())
	if wait == 0 {
		return nil
	}
	c.closeSession()
	if c.client.Waiting != nil {
		c.client.Waiting(wait, fmt.Sprintf("GitHub asks for at most %d pushes a minute", mostPushes))
	}
	select {
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	case <-time.After(wait):
		return c.dialForPush(updates)
	}
}

// notePush records for keepPace that a push to GitHub has just ended.
func (s *state) notePush() {
	s.RecentPushes = append(s.RecentPushes, time.Now().UTC())
	s.RecentPushes = s.RecentPushes[max(0, len(s.RecentPushes)-mostPushes):]
}

// errTrySmaller means that the server refused a bundle for its size, and that the next will be smaller.
var errTrySmaller = errors.New("the bundle was too large")

// shrinkBundles halves the size of bundles, after the server has refused one as too large.
// It returns errTrySmaller, or the refusal if that bundle could not have been smaller.
func (s *state) shrinkBundles(refused signedCommit, refusal error) error {
	if len(refused.entries) == 1 {
		s.BundleLimit = 0 // once the limit is raised, it is found anew
		return fmt.Errorf("%w; a piece of %d kB cannot be divided, so raise the limit on requests, "+
			"such as nginx's client_max_body_size, or use ssh", refusal, refused.bundleSize()/1000)
	}
	s.BundleLimit = max(refused.bundleSize()/2, 1)
	return errTrySmaller
}

// bundleLimit returns the size at which a bundle for this remote is closed and pushed.
func (s *state) bundleLimit() int64 {
	if s.BundleLimit > 0 {
		return min(s.BundleLimit, largestBundle)
	}
	return largestBundle
}

// sizeLimit returns how large the host of url lets a repository grow, or zero for one on this machine.
// For a host that is not known, it is the least of the known ones.
func sizeLimit(url string) int64 {
	const gigabyte = 1e9
	switch git.Host(url) {
	case "":
		return 0
	case "github.com", "ssh.github.com":
		return 5 * gigabyte
	case "gitlab.com":
		return 10 * gigabyte
	}
	return 4 * gigabyte // Bitbucket's
}
