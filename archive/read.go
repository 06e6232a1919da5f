package archive

import (
	"bytes"
	"io"
	"iter"
	"path"

	"scrollback/archive/clients"
	"scrollback/archive/internal/index"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// Copy writes a version's exact bytes. Each piece is checked before it is written.
func (a *Archive) Copy(w io.Writer, v *Version) error {
	err := v.Err()
	if err == nil {
		err = a.copyChunks(w, v.chunks)
	}
	return a.noteDamage(v.Commit, err)
}

// copyChunks writes the content of chunks to w.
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
		damage |= found
		if err != nil || !more {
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
			block.Size += c.size
			newlines += c.newlines
			isLast := i == len(v.chunks)-1
			if !isLast && (c.continues() || v.Whole) {
				continue
			}
			block.chunks = v.chunks[block.firstChunk : i+1]
			if !yield(block) {
				return
			}
			block = Block{LinesBefore: newlines, commit: v.Commit, firstChunk: i + 1}
		}
	}
}

// FirstLines returns the block without the chunks that follow its first n lines, for a reader who
// needs no more. It may then end in the middle of a later line.
func (b Block) FirstLines(n int) Block {
	if b.whole {
		return b
	}
	for i, c := range b.chunks {
		n -= c.newlines
		if n <= 0 {
			b.chunks = b.chunks[:i+1]
			b.Size = int(totalSize(b.chunks))
			break
		}
	}
	return b
}

// BlockKey returns the key of a block in the search index. It is equal for blocks
// that have the same bytes and are read the same way.
func (f *File) BlockKey(b Block) [16]byte { return blockKey(f.Client, f.locationOf(b), b.chunks...) }

// locationOf returns the location with which the client reads one of f's blocks.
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
	name := make([]byte, 0, 64)
	name = append(name, byte(role))
	name = append(name, client...)
	name = append(name, path.Ext(at.Key)...)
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
func (a *Archive) BlockBytes(b Block, use func([]byte)) (damage transcript.Damage, err error) {
	switch {
	case len(b.chunks) == 1:
		err = a.useChunk(b.chunks[0], use)
	case b.Size <= transcript.MaxLine+maxChunk:
		err = a.useJoinedChunks(b, use)
	default:
		// The lines before the giant one are all in the first chunk.
		damage = transcript.Oversized
		err = a.useChunk(b.chunks[0], func(data []byte) {
			if !b.whole {
				use(data[:bytes.LastIndexByte(data, '\n')+1])
			}
		})
	}
	if err != nil {
		return 0, a.noteDamage(b.commit, err)
	}
	return damage, nil
}

func (a *Archive) useChunk(c chunk, use func([]byte)) error {
	buf := chunkBuffers.Get().(*[]byte)
	defer chunkBuffers.Put(buf)
	data, err := a.store.Get(c.id, *buf)
	if err == nil {
		use(data)
	}
	return err
}

func (a *Archive) useJoinedChunks(b Block, use func([]byte)) error {
	if b.Size > 4*maxChunk { // so that parallel readers hold only one such block at a time
		a.longBlock.Lock()
		defer a.longBlock.Unlock()
	}
	joined := make([]byte, 0, b.Size+decoderSlack)
	for _, c := range b.chunks {
		data, err := a.store.Get(c.id, joined[len(joined):])
		if err != nil {
			return err
		}
		joined = append(joined, data...) // it was decoded in place, so this copies nothing new
	}
	use(joined)
	return nil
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
