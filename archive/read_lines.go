package archive

import (
	"io"

	"scrollback/archive/clients"
	"scrollback/archive/internal/lineruns"
	"scrollback/archive/transcript"
)

// Lines is a part of a block in the form that its client's Read takes: some
// whole lines, or all of a file that is one document.
type Lines struct {
	At          transcript.Location
	Data        []byte
	LinesBefore int // in the block
}

// BlockLines passes a block's content to use, until use returns false. An
// ordinary block comes in one call. A compressed file is decompressed as a
// stream and comes in many, so that its size does not matter. Use must not keep
// the data, or read another block.
//
// The damage is Oversized if a line or document was left out for its length,
// and Broken if a compressed file could not be decompressed to its end.
func (a *Archive) BlockLines(f *File, b Block, use func(Lines) bool) (transcript.Damage, error) {
	at := f.locationOf(b)
	compressor, compresses := clients.Named(f.Client).(clients.Compressor)
	if !compresses || !compressor.IsCompressed(at) {
		return a.BlockBytes(b, func(data []byte) { use(Lines{At: at, Data: data}) })
	}
	stored := &chunkReader{archive: a, chunks: b.chunks}
	plain, err := compressor.Decompress(stored)
	if err != nil {
		return transcript.Broken, stored.err
	}
	defer plain.Close()
	at.Whole = false
	damage := lineruns.Split(plain, func(run []byte, linesBefore int) bool {
		return use(Lines{At: at, Data: run, LinesBefore: linesBefore})
	})
	if stored.err != nil { // the fault is the store's, not the file's
		return 0, stored.err
	}
	return damage, nil
}

// A chunkReader reads chunks from the store, one after another.
type chunkReader struct {
	archive *Archive
	chunks  []chunk // still to be fetched
	buffer  []byte
	unread  []byte // the end of buffer
	err     error  // the store's, kept here because a decompressor may reword it
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if len(r.chunks) == 0 {
			return 0, io.EOF
		}
		r.buffer, r.err = r.archive.store.Get(r.chunks[0].id, r.buffer[:0])
		r.unread = r.buffer
		r.chunks = r.chunks[1:]
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
