package archive

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"sync"

	"scrollback/archive/clients"
	"scrollback/archive/internal/index"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// The decoder wants room to write past the content.
const decoderSlack = 4096

var chunkBuffers = sync.Pool{New: func() any { buf := make([]byte, maxChunk+decoderSlack); return &buf }}

// Err reports whether the version is known to be damaged beyond listing its parts.
func (v *Version) Err() error {
	if v.Size > 0 && len(v.chunks) == 0 {
		return fmt.Errorf("chunk list %s is %w", v.content.Short(), objects.ErrDamaged)
	}
	return nil
}

// Copy writes a version's exact bytes. Each piece is checked before it is written.
func (a *Archive) Copy(w io.Writer, v *Version) error {
	err := v.Err()
	if err == nil {
		err = a.copyChunks(w, v.chunks)
	}
	return a.noteDamage(v.Commit, err)
}

func (a *Archive) copyChunks(w io.Writer, chunks []chunk) error {
	buf := chunkBuffers.Get().(*[]byte)
	defer chunkBuffers.Put(buf)
	for _, c := range chunks {
		data, err := a.store.Get(c.id, *buf)
		if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// Records yields a version's records, numbered by the lines of the whole
// file, until yield returns false. It returns the damage that it stepped over.
func (a *Archive) Records(f *File, v *Version, yield func(*transcript.Record) bool) (transcript.Damage, error) {
	var damage transcript.Damage
	more := true
	for block := range v.Blocks() {
		found, err := a.BlockRecords(f, block, func(r *transcript.Record) bool {
			r.Line += block.LinesBefore
			more = yield(r)
			return more
		})
		if damage |= found; err != nil || !more {
			return damage, err
		}
	}
	return damage, v.Err()
}

// A Block is a part of a version that can be read on its own: whole lines,
// usually of one chunk, or all of a file that is one document.
type Block struct {
	LinesBefore int
	Size        int
	commit      objects.ID // that brought the version
	whole       bool
	firstChunk  int
	chunks      []chunk
}

// Blocks yields the version's blocks, in order.
func (v *Version) Blocks() iter.Seq[Block] {
	return func(yield func(Block) bool) {
		block := Block{commit: v.Commit, whole: v.Whole}
		newlines := 0
		for i, c := range v.chunks {
			block.Size, newlines = block.Size+c.size, newlines+c.newlines
			if i == len(v.chunks)-1 || !c.continues() && !v.Whole {
				if block.chunks = v.chunks[block.firstChunk : i+1]; !yield(block) {
					return
				}
				block = Block{LinesBefore: newlines, commit: v.Commit, firstChunk: i + 1}
			}
		}
	}
}

// BlockKey is equal for blocks that have the same bytes and are read the same way.
func (f *File) BlockKey(b Block) [16]byte { return blockKey(f.Client, f.locationOf(b), b.chunks...) }

func (f *File) locationOf(b Block) transcript.Location {
	at := f.Location
	at.Whole = b.whole
	return at
}

func blockKey(client string, at transcript.Location, chunks ...chunk) index.Key {
	role := at.Role
	if role == transcript.Subagent { // which of the two a file is may depend on its records
		role = transcript.Main
	}
	name := append(append(append(make([]byte, 0, 64), byte(role)), client...), path.Ext(at.Key)...)
	if at.Whole {
		name = append(name, 0)
	}
	for _, c := range chunks {
		name = append(name, c.id[:]...)
	}
	sum := objects.Sum(name)
	return index.Key(sum[:])
}

// BlockBytes passes a block's bytes to use, which must not keep them or read
// another block. It leaves out a line or document longer than
// transcript.MaxLine, and then reports Oversized.
func (a *Archive) BlockBytes(b Block, use func([]byte)) (transcript.Damage, error) {
	if len(b.chunks) == 1 || b.Size > transcript.MaxLine+maxChunk {
		buf := chunkBuffers.Get().(*[]byte)
		defer chunkBuffers.Put(buf)
		data, err := a.store.Get(b.chunks[0].id, *buf)
		switch {
		case err != nil:
			return 0, a.noteDamage(b.commit, err)
		case len(b.chunks) == 1:
			use(data)
			return 0, nil
		case !b.whole:
			use(data[:bytes.LastIndexByte(data, '\n')+1])
		}
		return transcript.Oversized, nil
	}
	if b.Size > 4*maxChunk {
		a.longBlock.Lock()
		defer a.longBlock.Unlock()
	}
	joined := make([]byte, 0, b.Size+decoderSlack)
	for _, c := range b.chunks {
		data, err := a.store.Get(c.id, joined[len(joined):])
		if err != nil {
			return 0, a.noteDamage(b.commit, err)
		}
		joined = append(joined, data...) // already in place
	}
	use(joined)
	return 0, nil
}

// BlockRecords yields a block's records, numbered by the lines of the block.
func (a *Archive) BlockRecords(f *File, b Block, yield func(*transcript.Record) bool) (transcript.Damage, error) {
	client := clients.Named(f.Client)
	if client == nil || f.Role == transcript.Opaque {
		return 0, nil
	}
	var inside transcript.Damage
	skipped, err := a.BlockLines(f, b, func(lines Lines) bool {
		more := true
		inside |= client.Read(lines.At, lines.Data, func(r *transcript.Record) bool {
			r.Line += lines.LinesBefore
			more = yield(r)
			r.Line -= lines.LinesBefore // a client may go on from this record
			return more
		})
		return more
	})
	return skipped | inside, err
}

// A Relation is how some bytes stand to a version.
type Relation uint8

// The relations.
const (
	Same    Relation = iota
	Shorter          // they are a prefix of the version
	Longer           // the version is a prefix of them
	Diverged
)

// Relate reads r to find how it stands to v.
func (a *Archive) Relate(r io.Reader, v *Version) (Relation, error) {
	if err := v.Err(); err != nil {
		return Diverged, err
	}
	var chunks []chunk
	startsWithLast := true
	err := cutChunks(r, func(c chunk, data []byte) error {
		if chunks = append(chunks, c); len(chunks) == len(v.chunks) {
			startsWithLast = v.chunks[len(chunks)-1].starts(data)
		}
		return nil
	})
	if err != nil {
		return Diverged, err
	}
	if last := len(v.chunks) - 1; len(chunks) >= len(v.chunks) && startsWithLast && (last < 0 || slices.Equal(chunks[:last], v.chunks[:last])) {
		if slices.Equal(chunks, v.chunks) {
			return Same, nil
		}
		return Longer, nil
	}
	if shorter, err := a.isPrefix(chunks, v.chunks); err != nil || !shorter {
		return Diverged, err
	}
	return Shorter, nil
}

// ReadBack checks that what this machine last saw at a path can be read from the store.
func (a *Archive) ReadBack(source Source, path string) error {
	place := a.fileAt(source, path).place(a.machine, source.Dir, path)
	if place == nil {
		return fmt.Errorf("%s is not archived", path)
	}
	chunks, err := a.readChunkList(place.content)
	if err != nil {
		return err
	}
	return a.copyChunks(io.Discard, chunks)
}
