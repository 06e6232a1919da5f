package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A server cannot make a reader hold a larger object, or follow a longer chain of deltas.
const (
	largestObject = 4 << 20
	longestChain  = 4095
)

// ErrAbsent means that a pack does not hold an object.
var ErrAbsent = errors.New("the server did not send it")

// A Pack is downloaded objects, found by the hashes that they turned out to
// have. Its file has no name, so not even a kill leaves it behind.
type Pack struct {
	file    *os.File
	scanner *packfile.Scanner
	offsets map[Hash]int64
}

// ReadPack saves a pack in dir and indexes it.
func ReadPack(stream io.Reader, dir string, progress func(done, total int)) (*Pack, error) {
	file, err := os.CreateTemp(dir, "pack-")
	if err != nil {
		return nil, err
	}
	p := &Pack{file: file, offsets: map[Hash]int64{}}
	if err = os.Remove(file.Name()); err == nil {
		err = p.index(io.TeeReader(stream, file), progress)
	}
	if err == nil {
		return p, nil
	}
	p.Close()
	if _, local := errors.AsType[*fs.PathError](err); local {
		return nil, err
	}
	return nil, fmt.Errorf("the download is damaged or cut short: %w", err)
}

// Close frees the pack's disk space.
func (p *Pack) Close() { _ = p.file.Close() }

func (p *Pack) index(stream io.Reader, progress func(done, total int)) error {
	scanner := packfile.NewScanner(stream)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	var deltas []int64
	var data bytes.Buffer
	for i := range int(count) {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if err := inflate(scanner, header, &data); err != nil {
			return err
		}
		if header.Type.IsDelta() {
			deltas = append(deltas, header.Offset)
		} else {
			p.offsets[plumbing.ComputeHash(header.Type, data.Bytes())] = header.Offset
		}
		progress(i+1, int(count))
	}
	if _, err := scanner.Checksum(); err != nil {
		return err
	}
	p.scanner = packfile.NewScanner(p.file)
	// A delta may come before the base that it names.
	for before := -1; len(deltas) > 0 && len(deltas) != before; {
		before = len(deltas)
		deltas = slices.DeleteFunc(deltas, func(offset int64) bool {
			kind, data, readErr := p.readAt(offset, 0)
			if err = readErr; err == nil {
				p.offsets[plumbing.ComputeHash(kind, data)] = offset
			}
			return err == nil
		})
	}
	return err
}

func inflate(scanner *packfile.Scanner, header *packfile.ObjectHeader, into *bytes.Buffer) error {
	if header.Length < 0 || header.Length > largestObject {
		return fmt.Errorf("it has an object of %d bytes, and scrollback writes none over %d", header.Length, largestObject)
	}
	into.Reset()
	into.Grow(int(header.Length))
	_, _, err := scanner.NextObject(into)
	return err
}

func (p *Pack) readAt(offset int64, depth int) (plumbing.ObjectType, []byte, error) {
	header, err := p.scanner.SeekObjectHeader(offset)
	if err != nil {
		return 0, nil, err
	}
	var base []byte
	kind := header.Type
	if kind.IsDelta() {
		at, found := header.OffsetReference, true
		if kind == plumbing.REFDeltaObject {
			at, found = p.offsets[header.Reference]
		}
		if !found || depth == longestChain {
			return 0, nil, errors.New("a delta has no base")
		}
		if kind, base, err = p.readAt(at, depth+1); err != nil {
			return 0, nil, err
		}
		if _, err := p.scanner.SeekObjectHeader(offset); err != nil {
			return 0, nil, err
		}
	}
	var data bytes.Buffer
	if err := inflate(p.scanner, header, &data); err != nil || !header.Type.IsDelta() {
		return kind, data.Bytes(), err
	}
	// A delta starts with the sizes of its base and its result.
	_, skip := binary.Uvarint(data.Bytes())
	if size, n := binary.Uvarint(data.Bytes()[max(skip, 0):]); skip <= 0 || n <= 0 || size > largestObject {
		return 0, nil, errors.New("a delta is malformed")
	}
	patched, err := packfile.PatchDelta(base, data.Bytes())
	return kind, patched, err
}

func (p *Pack) read(want plumbing.ObjectType, hash Hash) ([]byte, error) {
	offset, ok := p.offsets[hash]
	if !ok {
		return nil, fmt.Errorf("git %s %s: %w", want, hash, ErrAbsent)
	}
	kind, data, err := p.readAt(offset, 0)
	if err == nil && kind != want {
		err = fmt.Errorf("git object %s is not a %s", hash, want)
	}
	return data, err
}

func (p *Pack) decode(hash Hash, into object.Object) error {
	data, err := p.read(into.Type(), hash)
	if err != nil {
		return err
	}
	var encoded plumbing.MemoryObject
	encoded.SetType(into.Type())
	_, _ = encoded.Write(data) // it is in memory
	return into.Decode(&encoded)
}

// Blob returns a file's content.
func (p *Pack) Blob(hash Hash) ([]byte, error) { return p.read(plumbing.BlobObject, hash) }

// Tree lists a tree's entries.
func (p *Pack) Tree(hash Hash) (files []File, err error) {
	var tree object.Tree
	err = p.decode(hash, &tree)
	for _, entry := range tree.Entries {
		files = append(files, File{entry.Name, entry.Hash})
	}
	return files, err
}

// Commit reads a commit.
func (p *Pack) Commit(hash Hash) (Commit, error) {
	var commit object.Commit
	if err := p.decode(hash, &commit); err != nil {
		return Commit{}, err
	}
	if len(commit.ParentHashes) > 1 {
		return Commit{}, fmt.Errorf("git commit %s is a merge, which scrollback never writes", hash)
	}
	return Commit{Tree: commit.TreeHash, Parent: append(commit.ParentHashes, Hash{})[0], Message: commit.Message}, nil
}
