package archive

import (
	"fmt"
	"io"
	"slices"
)

// This file has what a restore asks before it touches a file on disk.

// A Relation is how some bytes compare with a version.
type Relation uint8

// The relations.
const (
	Same     Relation = iota
	Shorter           // they are a prefix of the version
	Longer            // the version is a prefix of them
	Diverged          // neither is a prefix of the other
)

// Relate reads r, and returns how its bytes compare with v. A value that has been redacted makes no difference.
func (a *Archive) Relate(r io.Reader, v *Version) (Relation, error) {
	if err := v.Err(); err != nil {
		return Diverged, err
	}
	last := len(v.chunks) - 1
	var chunks []chunk
	startsWithLast := false // its chunk at the position of v's last one starts with that
	err := cutChunks(a.Cleaned(r), func(c chunk, data []byte) error {
		if len(chunks) == last {
			startsWithLast = v.chunks[last].starts(data)
		}
		chunks = append(chunks, c)
		return nil
	})
	switch {
	case err != nil:
		return Diverged, err
	case slices.Equal(chunks, v.chunks):
		return Same, nil
	case len(v.chunks) == 0, startsWithLast && slices.Equal(chunks[:last], v.chunks[:last]):
		return Longer, nil
	}
	shorter, err := a.isPrefix(chunks, v.chunks)
	if err != nil || !shorter {
		return Diverged, err
	}
	return Shorter, nil
}

// ReadBack checks that what this machine last saw at a path can be read from the store.
func (a *Archive) ReadBack(source Source, path string) error {
	place := a.FileAt(source, path).place(a.machine, source.Dir, path)
	if place == nil {
		return fmt.Errorf("%s is not archived", path)
	}
	chunks, err := a.readChunkList(place.content)
	if err != nil {
		return err
	}
	return a.copyChunks(io.Discard, chunks)
}
