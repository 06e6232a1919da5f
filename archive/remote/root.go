package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"filippo.io/age/armor"

	"scrollback/archive/remote/internal/git"
)

// The files of the root branch, in order of name.
const (
	readmeFile = "README"
	keyFile    = "key.age"
	// keyCopyFile is keyFile in age's ASCII armor. Git would store identical files only once.
	keyCopyFile = "key.age.asc"

	readme = `This is a backup made by scrollback. Do not edit it, merge or delete its branches, or make it public.

"scrollback clone URL" gets the transcripts back. The page docs/remote.md of
scrollback's source describes the format, and how to read it with git, age and zstd.
`
)

// errKeyLost means that no copy of the key file can be read.
var errKeyLost = errors.New(
	"its key file is damaged: run `scrollback verify --remote --repair` on a machine that uses it")

// writeRootTree adds the root's files to a pack. wrappedKey is nil if the remote is not encrypted.
func writeRootTree(out *git.Outgoing, wrappedKey []byte) (git.Hash, error) {
	files := []git.File{{Name: readmeFile, Blob: out.Blob([]byte(readme))}}
	if wrappedKey != nil {
		var armored bytes.Buffer
		w := armor.NewWriter(&armored)
		_, _ = w.Write(wrappedKey) // a Buffer takes everything
		_ = w.Close()
		files = append(files,
			git.File{Name: keyFile, Blob: out.Blob(wrappedKey)},
			git.File{Name: keyCopyFile, Blob: out.Blob(armored.Bytes())})
	}
	return out.Tree(files...)
}

// checkRootFiles reads the files of the root's tip, and marks the tip if one is damaged.
func (d *download) checkRootFiles() error {
	tip := d.index.branch(rootRef).tip()
	if tip.lost {
		return nil
	}
	files, err := d.source.Tree(tip.tree)
	for i := 0; err == nil && i < len(files); i++ {
		_, err = d.source.Blob(files[i].Blob)
	}
	if errors.Is(err, git.ErrDamaged) {
		tip.damage = err
		return nil
	}
	return err
}

// readKeyFile returns the wrapped key in the root's commit tip, or nil if the remote is not encrypted.
func readKeyFile(source git.Objects, tip git.Hash) ([]byte, error) {
	commit, err := source.Commit(tip)
	if err != nil {
		return nil, err
	}
	if _, err := readFormat(rootRef, commit); err != nil {
		return nil, err
	}
	files, err := source.Tree(commit.Tree)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if file.Name == keyFile {
			return source.Blob(file.Blob)
		}
	}
	return nil, nil
}

// searchForKeyFile returns the wrapped key from any sound copy in a damaged repository, or nil.
func searchForKeyFile(repo *git.Repository) ([]byte, error) {
	found, err := repo.FindBlob(func(content []byte) bool { return asKeyFile(content) != nil })
	return asKeyFile(found), err
}

// asKeyFile returns content without any armor, if it is an age file that a passphrase opens, and otherwise nil.
func asKeyFile(content []byte) []byte {
	if bytes.HasPrefix(content, []byte(armor.Header)) {
		content, _ = io.ReadAll(armor.NewReader(bytes.NewReader(content))) // one that is cut short opens nothing
	}
	if !bytes.HasPrefix(content, []byte("age-encryption.org/v1\n-> scrypt ")) {
		return nil
	}
	return content
}

// replaceRoot starts the root branch afresh, with new copies of its files and none of its history.
func (c *conn) replaceRoot(passphrase func() (string, error)) error {
	wrappedKey, err := c.recoverKeyFile(passphrase)
	if err != nil {
		return err
	}
	out := git.NewOutgoing(0)
	tree, err := writeRootTree(out, wrappedKey)
	if err != nil {
		return err
	}
	next := signedCommit{tree: tree, count: c.index.branch(rootRef).nextCount()}
	tip, err := c.writeCommit(out, rootRef, git.Hash{}, next, c.index.counts())
	if err != nil {
		return err
	}
	if err := c.update(out, &branch{rootRef, []*signedCommit{tip}}); err != nil {
		return err
	}
	return c.saveProgress()
}

// recoverKeyFile returns a sound copy of the key file, or nil if the remote is
// not encrypted. If none is left, it wraps this machine's copy of the key anew.
func (c *conn) recoverKeyFile(passphrase func() (string, error)) ([]byte, error) {
	if c.state.Key == noKey {
		return nil, nil
	}
	wrapped, err := searchForKeyFile(c.damagedRepo)
	if wrapped != nil || err != nil {
		return wrapped, err
	}
	if passphrase == nil {
		return nil, errKeyLost
	}
	chosen, err := passphrase()
	if err != nil {
		return nil, fmt.Errorf("the key file is damaged, and must be written again: %w", err)
	}
	return wrapKey(c.state.Key, chosen)
}
