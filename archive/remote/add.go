package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
)

// The files of the root branch.
const (
	keyFile    = "key.age"
	readmeFile = "README"
	readme     = `This is a backup made by scrollback. Do not edit it, merge or delete its branches, or make it public.

"scrollback clone URL" gets the transcripts back. The page docs/remote.md of
scrollback's source describes the format, and how to read it with git, age and zstd.
`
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
func Add(ctx context.Context, dir string, setup Setup, options Options) (started bool, err error) {
	url, err := git.Normalize(setup.URL)
	if err != nil {
		return false, err
	}
	if s, err := readState(dir); err == nil {
		return false, setup.agreesWith(s, url)
	} else if !errors.Is(err, ErrNoRemote) {
		return false, err
	}
	v, err := newConn(ctx, dir, &state{Format: formatVersion, URL: url, Key: noKey}, options)
	if err != nil {
		return false, err
	}
	if !setup.Existing {
		err = git.CreateIfLocal(ctx, url)
	}
	if err == nil {
		err = v.retry(func() (err error) {
			started, err = v.join(setup)
			return err
		})
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", git.Redact(url), err)
	}
	return started, nil
}

func (setup Setup) agreesWith(s *state, url string) error {
	if s.URL != url {
		return fmt.Errorf("the remote is already set, to %s; `scrollback remote remove` comes first", git.Redact(s.URL))
	}
	return setup.expects(s.Key != noKey)
}

func (setup Setup) expects(encrypted bool) error {
	switch {
	case encrypted && setup.Passphrase == nil:
		return ErrEncrypted
	case !encrypted && setup.Passphrase != nil:
		return ErrNotEncrypted
	}
	return nil
}

func (v *conn) join(setup Setup) (started bool, err error) {
	session, err := v.client.Dial(v.ctx, git.Fetching)
	if err != nil {
		return false, err
	}
	defer session.Close()
	var first *git.Outgoing
	var root *branch
	switch tip, found := session.Refs[rootRef]; {
	case found:
		root, err = v.readRoot(session, tip, setup)
	case len(session.Refs) > 0:
		err = fmt.Errorf("it holds something other than a scrollback backup, such as %s, and is left untouched: use a new, empty repository",
			slices.Min(slices.Collect(maps.Keys(session.Refs))))
	case setup.Existing:
		err = errors.New("it is empty: nothing has been pushed to it")
	default:
		session.Close()
		first = git.NewOutgoing(0)
		root, err = v.newRoot(first, setup)
	}
	if err != nil {
		return false, err
	}
	if err := createArchive(v.dir); err != nil {
		return false, err
	}
	lock, err := takeLock(v.ctx, v.dir)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if s, err := readState(v.dir); err == nil { // another process was quicker
		return false, setup.agreesWith(s, v.state.URL)
	}
	if first != nil {
		if err := v.update(first, false, root); err != nil {
			return false, err
		}
	}
	// On joining, the remoteIndex stays empty, so that the first pull reads which branches the root demands.
	v.state.Heads = map[string]head{rootRef: {root.tip().count, root.tip().commit.String()}}
	if err := errors.Join(os.RemoveAll(stateDir(v.dir)), os.Mkdir(stateDir(v.dir), 0o700)); err != nil {
		return false, err
	}
	if err := v.state.save(v.dir); err != nil || first == nil {
		return false, err
	}
	return true, v.index.save(v.dir)
}

func createArchive(dir string) error {
	w, err := archive.Lock(dir)
	if err != nil {
		return err
	}
	return w.Close()
}

func (v *conn) useKey(secret string) (err error) {
	v.state.Key = secret
	v.keys, err = parseKey(secret)
	return err
}

func (v *conn) newRoot(out *git.Outgoing, setup Setup) (*branch, error) {
	files := []git.File{{Name: readmeFile, Blob: out.Blob([]byte(readme))}}
	if setup.Passphrase != nil {
		passphrase, err := setup.Passphrase(true)
		if err != nil {
			return nil, err
		}
		secret, wrapped, err := newKey(passphrase)
		if err == nil {
			err = v.useKey(secret)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, git.File{Name: keyFile, Blob: out.Blob(wrapped)})
	}
	tree, err := out.Tree(files...)
	if err != nil {
		return nil, err
	}
	l, err := v.keys.writeCommit(out, rootRef, git.Hash{}, signedCommit{tree: tree, count: 1}, nil)
	return &branch{rootRef, []*signedCommit{l}}, err
}

// readRoot takes the key from the root branch, and returns the branch's tip, checked.
func (v *conn) readRoot(session *git.Session, tip git.Hash, setup Setup) (*branch, error) {
	pack, err := session.Fetch([]git.Hash{tip}, nil, os.TempDir(), func(int, int) {})
	if err != nil {
		return nil, err
	}
	defer pack.Close()
	c, err := pack.Commit(tip)
	if err != nil {
		return nil, err
	}
	if err := checkFormat(rootRef, c); err != nil {
		return nil, err
	}
	files, err := pack.Tree(c.Tree)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(files, func(f git.File) bool { return f.Name == keyFile })
	if err := setup.expects(i >= 0); err != nil {
		return nil, err
	}
	if i >= 0 {
		if err := v.unwrap(pack, files[i].Blob, setup); err != nil {
			return nil, err
		}
	}
	l, _, err := v.keys.readCommit(rootRef, tip, c)
	return &branch{rootRef, []*signedCommit{l}}, err
}

func (v *conn) unwrap(pack *git.Pack, blob git.Hash, setup Setup) error {
	wrapped, err := pack.Blob(blob)
	if err != nil {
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
	return v.useKey(secret)
}
