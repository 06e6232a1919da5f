package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/internal/lockfile"
	"scrollback/objects"
)

const defaultTimeout = 30 * time.Second

// A conn joins an archive to its remote, for one push, pull or check. It dials as often as it needs to.
type conn struct {
	ctx      context.Context
	dir      string // of the archive
	state    *state
	keys     keys
	client   *git.Client
	progress func(step string, done, total int)
	index    *remoteIndex
	result   Result

	// locked says that the remote's lock is held, so that files in its directory may be written.
	locked bool
	// bypassGit has a remote on this machine read straight from its files, without trying git first.
	bypassGit bool
	// undecodable holds the hashes of bundles in which Verify found an object that is wrong.
	undecodable map[objects.ID]bool
	// session was opened for a push, and is not yet used.
	session *git.Session

	// The last pull leaves these for a push:
	archive *archive.Archive
	commits []*archive.Commit
	// onlyRecent says that commits has just those that are not pushed, and that none of them removes anything.
	onlyRecent bool
	held       *objectSet
	// damagedRepo is the repository, if it is on this machine and so damaged that git may refuse a push.
	damagedRepo *git.Repository
}

// newConn returns a conn with an empty index.
func newConn(ctx context.Context, dir string, s *state, options Options) (*conn, error) {
	keys, err := parseKey(s.Key)
	if err != nil {
		return nil, err
	}
	c := &conn{
		ctx:      ctx,
		dir:      dir,
		state:    s,
		keys:     keys,
		client:   &git.Client{URL: s.URL, Interactive: options.Attended, Timeout: options.Patience},
		progress: options.Progress,
		index:    &remoteIndex{},
	}
	c.client.Waiting = options.Waiting
	if c.client.Timeout <= 0 {
		c.client.Timeout = defaultTimeout
	}
	if c.progress == nil {
		c.progress = func(string, int, int) {}
	}
	return c, nil
}

// openConn returns a conn with the state and the index that the last run saved.
func openConn(ctx context.Context, dir string, options Options) (*conn, error) {
	s, err := readState(dir)
	if err != nil {
		return nil, err
	}
	c, err := newConn(ctx, dir, s, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", statePath(dir), err)
	}
	c.index = loadIndex(dir)
	return c, nil
}

// takeLock waits until no other process pushes or pulls. It comes before the writer lock.
func takeLock(ctx context.Context, dir string) (*lockfile.File, error) {
	type outcome struct {
		lock *lockfile.File
		err  error
	}
	done := make(chan outcome)
	go func() {
		lock, err := lockfile.Lock(filepath.Join(dir, "locks", "remote"))
		select {
		case done <- outcome{lock, err}:
		case <-ctx.Done():
			lock.Close()
		}
	}()
	select {
	case got := <-done:
		return got.lock, got.err
	case <-ctx.Done():
		return nil, fmt.Errorf("another push or pull is running: %w", context.Cause(ctx))
	}
}

func (c *conn) closeSession() {
	if c.session != nil {
		c.session.Close()
		c.session = nil
	}
}

// retry runs attempt again, up to ten times, for as long as it loses races with other machines.
// It also does so whenever the bundles have been made smaller, which cannot go on for ever.
func (c *conn) retry(attempt func() error) error {
	const tries = 10
	for try := 1; ; try++ {
		err := errTrySmaller
		for errors.Is(err, errTrySmaller) {
			err = attempt()
			c.closeSession()
		}
		if !errors.Is(err, errMoved) || try == tries {
			return err
		}
		if err := c.pause(time.Duration(try) * 100 * time.Millisecond); err != nil {
			return err
		}
	}
}

// pause waits for a random part of longest, so that racing machines fall out of step.
func (c *conn) pause(longest time.Duration) error {
	select {
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	case <-time.After(longest/4 + rand.N(longest*3/4)):
		return nil
	}
}

// saveProgress saves the index, and makes its tips the heads behind which the remote may never fall.
func (c *conn) saveProgress() error {
	for _, b := range c.index.branches {
		if !b.tip().lost {
			c.state.Heads[b.ref] = c.state.Heads[b.ref].advancedTo(b)
		}
	}
	c.state.Bytes = 0
	for commit := range c.index.commits {
		c.state.Bytes += commit.bundleSize()
	}
	if err := c.state.save(c.dir); err != nil {
		return err
	}
	return c.index.soundPart().save(c.dir)
}
