package git

import (
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

var (
	// ErrAbsent means that a download does not hold an object.
	ErrAbsent = errors.New("the server did not send it")
	// ErrDamaged means that a Repository certainly has no sound copy of an
	// object. A failure to read a file is never reported as ErrDamaged.
	ErrDamaged = errors.New("the repository has no sound copy")
)

// A Hash names a git object.
type Hash = plumbing.Hash

// A File is an entry of a flat tree.
type File struct {
	Name string
	Blob Hash
}

// A Commit is a git commit with at most one parent.
type Commit struct {
	Tree, Parent Hash
	Message      string
}

// A rawObject is a git object that has been inflated but not parsed.
type rawObject struct {
	kind plumbing.ObjectType
	data []byte
}

func (o rawObject) hash() Hash { return plumbing.ComputeHash(o.kind, o.data) }

func (o rawObject) decode(into object.Object) error {
	var encoded plumbing.MemoryObject
	encoded.SetType(o.kind)
	_, _ = encoded.Write(o.data) // it is in memory
	return into.Decode(&encoded)
}

// Objects reads blobs, trees and commits from a Download or a Repository. The zero value has none.
type Objects struct {
	find func(Hash) (rawObject, error)
}

func (o Objects) read(kind plumbing.ObjectType, hash Hash) (rawObject, error) {
	if o.find == nil {
		return rawObject{}, fmt.Errorf("git %s %s: %w", kind, hash, ErrAbsent)
	}
	raw, err := o.find(hash)
	if err != nil {
		return rawObject{}, fmt.Errorf("git %s %s: %w", kind, hash, err)
	}
	if raw.kind != kind {
		return rawObject{}, fmt.Errorf("git object %s is not a %s", hash, kind)
	}
	return raw, nil
}

// Blob returns a file's content.
func (o Objects) Blob(hash Hash) ([]byte, error) {
	raw, err := o.read(plumbing.BlobObject, hash)
	return raw.data, err
}

// Tree lists a tree's entries.
func (o Objects) Tree(hash Hash) ([]File, error) {
	raw, err := o.read(plumbing.TreeObject, hash)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := raw.decode(&tree); err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range tree.Entries {
		files = append(files, File{Name: entry.Name, Blob: entry.Hash})
	}
	return files, nil
}

// Commit reads a commit.
func (o Objects) Commit(hash Hash) (Commit, error) {
	raw, err := o.read(plumbing.CommitObject, hash)
	if err != nil {
		return Commit{}, err
	}
	return parseCommit(raw)
}

func parseCommit(raw rawObject) (Commit, error) {
	var parsed object.Commit
	if err := raw.decode(&parsed); err != nil {
		return Commit{}, err
	}
	if len(parsed.ParentHashes) > 1 {
		return Commit{}, fmt.Errorf("git commit %s is a merge, which scrollback never writes", raw.hash())
	}
	commit := Commit{Tree: parsed.TreeHash, Message: parsed.Message}
	if len(parsed.ParentHashes) == 1 {
		commit.Parent = parsed.ParentHashes[0]
	}
	return commit, nil
}
