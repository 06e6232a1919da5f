package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"scrollback/archive/remote/internal/git"
	"scrollback/internal/durable"
	"scrollback/internal/osutil"
)

var (
	// ErrEncrypted means that a remote is encrypted, and Setup.Passphrase was nil.
	ErrEncrypted = errors.New("the remote is encrypted")
	// ErrNotEncrypted means that a remote is not encrypted, and Setup.Passphrase was set.
	ErrNotEncrypted = errors.New("the remote is not encrypted")
)

// Setup says which remote to add.
type Setup struct {
	URL string
	// Passphrase is told whether it is to choose one for a new key. Nil means no encryption.
	Passphrase func(choose bool) (string, error)
	// Existing refuses a repository that holds no backup yet.
	Existing bool
}

// Add makes a repository the remote of the archive in dir, which it creates if
// need be. It starts a backup in an empty repository, and reports that it did.
// It joins one that is there, and refuses anything else untouched. Adding the
// remote that is already set does nothing.
//
// Unless setup is for an Existing backup, which may be read-only, Add first makes
// sure that pushes can work. If it fails, it removes a repository that it has made.
func Add(ctx context.Context, dir string, setup Setup, options Options) (started bool, err error) {
	url, err := git.Normalize(setup.URL)
	if err != nil {
		return false, err
	}
	if s, err := readState(dir); err == nil {
		return false, setup.checkAgainst(s, url)
	} else if !errors.Is(err, ErrNoRemote) {
		return false, err
	}
	c, err := newConn(ctx, dir, &state{Format: firstFormat, URL: url, Key: noKey}, options)
	if err != nil {
		return false, err
	}
	undo := func() error { return nil }
	if !setup.Existing {
		undo, err = git.CreateIfLocal(url)
	}
	if err == nil {
		err = c.retry(func() (err error) {
			started, err = c.join(setup)
			return err
		})
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", git.Redact(url), errors.Join(err, undo()))
	}
	return started, nil
}

// checkAgainst fails unless the remote that s describes is the one at url, as setup expects it.
func (setup Setup) checkAgainst(s *state, url string) error {
	if s.URL != url {
		return fmt.Errorf("the remote is already set, to %s; `scrollback remote remove` comes first", git.Redact(s.URL))
	}
	return setup.checkEncryption(s.Key != noKey)
}

// checkEncryption fails unless setup has a passphrase just when the remote is encrypted.
func (setup Setup) checkEncryption(encrypted bool) error {
	switch {
	case encrypted && setup.Passphrase == nil:
		return ErrEncrypted
	case !encrypted && setup.Passphrase != nil:
		return ErrNotEncrypted
	}
	return nil
}

// join makes one attempt at Add. It asks for the passphrase before it takes any lock.
func (c *conn) join(setup Setup) (started bool, err error) {
	var knownEmpty bool
	if !setup.Existing {
		if knownEmpty, err = c.checkPushable(); err != nil {
			return false, err
		}
	}
	var root *signedCommit
	if !knownEmpty {
		if root, err = c.readRoot(setup); err != nil {
			return false, err
		}
	}
	if root == nil {
		if setup.Existing {
			return false, errors.New("it is empty: nothing has been pushed to it")
		}
		if root, err = c.startBackup(setup); err != nil {
			return false, err
		}
		started = true
	}
	return started, c.saveRemote(setup, root)
}

// checkPushable fails if no push to the repository could succeed. It reports whether
// the repository is on a server and has no refs, like one that the first push is to create.
func (c *conn) checkPushable() (knownEmpty bool, err error) {
	session, err := c.client.Dial(c.ctx, git.Pushing)
	if err == nil {
		return len(session.Refs) == 0 && !session.IsLocal(), session.CheckPushable()
	}
	// Git refuses a damaged repository on this machine, which can be pushed to all the same.
	if c.mayBypassGit(err) {
		if repo, _ := c.client.OpenLocal(c.ctx); repo != nil && !repo.Refs[rootRef].IsZero() {
			return false, nil
		}
	}
	return false, err
}

// startBackup pushes the first commit of the root branch, and returns it.
func (c *conn) startBackup(setup Setup) (*signedCommit, error) {
	out := git.NewOutgoing(0)
	root, err := c.newRoot(out, setup)
	if err != nil {
		return nil, err
	}
	// An archive that cannot be used should show before the push, and a new one be made only after it.
	hasDir, err := osutil.Exists(c.dir)
	if hasDir {
		err = touchArchive(c.dir)
	}
	if err != nil {
		return nil, err
	}
	return root, c.update(out, &branch{rootRef, []*signedCommit{root}})
}

// saveRemote makes the repository, whose root branch ends in root, the archive's remote.
func (c *conn) saveRemote(setup Setup, root *signedCommit) error {
	if err := touchArchive(c.dir); err != nil {
		return err
	}
	lock, err := takeLock(c.ctx, c.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if s, err := readState(c.dir); err == nil { // another process was quicker
		return setup.checkAgainst(s, c.state.URL)
	} else if !errors.Is(err, ErrNoRemote) {
		return err
	}
	if err := os.RemoveAll(stateDir(c.dir)); err != nil {
		return err
	}
	if err := durable.MkdirAll(stateDir(c.dir)); err != nil {
		return err
	}
	// On joining, the index stays empty, so that the first pull reads which branches the root demands.
	c.state.Heads = map[string]head{rootRef: {Count: root.count, Commit: root.hash.String()}}
	return c.saveProgress()
}

// useKey makes secret the key of the remote.
func (c *conn) useKey(secret string) (err error) {
	c.state.Key = secret
	c.keys, err = parseKey(secret)
	return err
}

// newRoot makes a key, if setup asks for one, and adds the first commit of the root branch to a pack.
func (c *conn) newRoot(out *git.Outgoing, setup Setup) (*signedCommit, error) {
	var wrapped []byte
	if setup.Passphrase != nil {
		passphrase, err := setup.Passphrase(true)
		if err != nil {
			return nil, err
		}
		secret, err := newKey()
		if err != nil {
			return nil, err
		}
		if err := c.useKey(secret); err != nil {
			return nil, err
		}
		if wrapped, err = wrapKey(secret, passphrase); err != nil {
			return nil, err
		}
	}
	tree, err := writeRootTree(out, wrapped)
	if err != nil {
		return nil, err
	}
	return c.writeCommit(out, rootRef, git.Hash{}, signedCommit{tree: tree, count: 1}, nil)
}

// readRoot takes the key from the root branch, and returns the newest commit of
// that branch that can be read, checked. It returns nil if the repository is empty.
func (c *conn) readRoot(setup Setup) (*signedCommit, error) {
	d, refs, err := c.downloadRoot()
	if err != nil {
		return nil, err
	}
	defer d.close()
	tip, found := refs[rootRef]
	if !found && len(refs) > 0 {
		return nil, fmt.Errorf("it holds something other than a scrollback backup, such as %s, "+
			"and is left untouched: use a new, empty repository", slices.Min(slices.Collect(maps.Keys(refs))))
	} else if !found {
		return nil, nil
	}
	if err := c.unlock(d, tip, setup); err != nil {
		return nil, err
	}
	d.keys = c.keys
	root, err := d.readBranch(rootRef, tip, nil, minCounts{})
	if err != nil {
		return nil, err
	}
	for _, commit := range slices.Backward(root.commits) {
		if !commit.lost {
			return commit, nil
		}
	}
	return nil, errKeyLost
}

// downloadRoot returns the remote's refs, and a download of its root branch if
// it has one. Like download, it turns to the repository's files if git fails.
func (c *conn) downloadRoot() (*download, map[string]git.Hash, error) {
	d := &download{spool: git.NewDownload(os.TempDir())}
	d.source = d.spool.Objects
	refs, gitErr := c.fetchRoot(d.spool)
	_, found := refs[rootRef]
	if gitErr == nil && found || !c.mayBypassGit(gitErr) {
		return d, refs, gitErr
	}
	d.close()
	repo, err := c.client.OpenLocal(c.ctx)
	if err != nil {
		return nil, nil, err
	}
	if repo == nil || repo.Refs[rootRef].IsZero() {
		return d, refs, gitErr
	}
	return &download{source: repo.Objects, repo: repo}, repo.Refs, nil
}

// fetchRoot returns the remote's refs, and adds its root branch to spool if it has one.
func (c *conn) fetchRoot(spool *git.Download) (map[string]git.Hash, error) {
	session, err := c.client.Dial(c.ctx, git.Fetching)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	tip, found := session.Refs[rootRef]
	if !found {
		return session.Refs, nil
	}
	return session.Refs, session.Fetch([]git.Hash{tip}, nil, spool, func(int, int) {})
}

// unlock finds the key file under the root's commit tip, asks for the passphrase, and starts using the key.
func (c *conn) unlock(d *download, tip git.Hash, setup Setup) error {
	wrapped, err := readKeyFile(d.source, tip)
	if errors.Is(err, git.ErrDamaged) {
		wrapped, err = searchForKeyFile(d.repo)
		if err == nil && wrapped == nil && setup.Passphrase != nil {
			err = errKeyLost
		}
	}
	if err != nil {
		return err
	}
	if err := setup.checkEncryption(wrapped != nil); err != nil || wrapped == nil {
		return err
	}
	passphrase, err := setup.Passphrase(false)
	if err != nil {
		return err
	}
	secret, err := unwrapKey(wrapped, passphrase)
	if err != nil {
		return err
	}
	return c.useKey(secret)
}
