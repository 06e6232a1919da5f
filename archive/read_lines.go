package archive

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"scrollback/archive/clients"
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
	damage := splitLines(plain, at, use)
	if stored.err != nil { // the fault is the store's, not the file's
		return 0, stored.err
	}
	return damage, nil
}

// splitLines reads in to its end, and passes it on in runs of whole lines of about the size of a chunk.
func splitLines(in io.Reader, at transcript.Location, use func(Lines) bool) (damage transcript.Damage) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	run := Lines{At: at}
	for {
		var oversized bool
		var err error
		run.Data, oversized, err = appendLine(run.Data, buffered)
		if oversized {
			damage |= transcript.Oversized
		}
		if err != nil && !errors.Is(err, io.EOF) {
			damage |= transcript.Broken
		}
		if err == nil && len(run.Data) < usualChunk {
			continue
		}
		if !use(run) || err != nil {
			return damage
		}
		run.LinesBefore += bytes.Count(run.Data, []byte{'\n'})
		run.Data = run.Data[:0]
	}
}

// appendLine appends the next line of in to data. For a line longer than
// transcript.MaxLine it appends an empty one, so that later lines keep their numbers.
func appendLine(data []byte, in *bufio.Reader) (_ []byte, oversized bool, err error) {
	start := len(data)
	for {
		part, err := in.ReadSlice('\n')
		oversized = oversized || len(data)-start+len(part) > transcript.MaxLine+len("\r\n")
		if !oversized {
			data = append(data, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case oversized:
			return append(data[:start], '\n'), true, err
		default:
			return data, false, err
		}
	}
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
