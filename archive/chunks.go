package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"scrollback/objects"
)

// A file is stored in chunks. A chunk ends at the first line end at or after
// usualChunk bytes, or else at maxChunk. The chunk after one of maxChunk bytes
// ends at its first line end. So the cuts depend on content alone, and a file
// that grows changes only its last chunk. They are part of the format.
const (
	usualChunk = 512 << 10
	maxChunk   = 1 << 20
)

// A chunk describes one piece of a file. The piece itself is the object with that id.
type chunk struct {
	id       objects.ID
	size     int
	newlines int
}

// continues reports whether the chunk may end in the middle of a line that the next one finishes.
func (c chunk) continues() bool { return c.size == maxChunk }

// totalSize returns the size of the content that chunks make up.
func totalSize(chunks []chunk) (size int64) {
	for _, c := range chunks {
		size += int64(c.size)
	}
	return size
}

// decoderSlack is room for the decoder to write past the content, which makes it faster.
const decoderSlack = 4096

// chunkBuffers holds buffers, as *[]byte, that any chunk fits in.
var chunkBuffers = sync.Pool{New: func() any {
	buf := make([]byte, maxChunk+decoderSlack)
	return &buf
}}

// cutChunks calls each with every chunk of r. The data is valid only during the call.
func cutChunks(r io.Reader, each func(chunk, []byte) error) error {
	pooled := chunkBuffers.Get().(*[]byte)
	defer chunkBuffers.Put(pooled)
	cutter := chunkCutter{source: r, buf: (*pooled)[:maxChunk]}
	least := usualChunk
	for {
		data, err := cutter.next(least)
		if err != nil || len(data) == 0 {
			return err
		}
		c := chunk{id: objects.Sum(data), size: len(data), newlines: bytes.Count(data, []byte{'\n'})}
		if err := each(c, data); err != nil {
			return err
		}
		cutter.drop(len(data))
		least = usualChunk
		if c.continues() {
			least = 1
		}
	}
}

// A chunkCutter reads from source just far enough to find the end of each chunk.
type chunkCutter struct {
	source io.Reader
	buf    []byte // starts with the next chunk
	filled int    // how much of buf has been read
	ended  bool   // source has no more
}

// next returns the bytes up to the first line end that makes them at least least
// long, or else all that fit in the buffer. It returns none at the end of the source.
func (c *chunkCutter) next(least int) ([]byte, error) {
	const readAhead = 32 << 10 // reading just past the likely cut leaves little to move afterwards
	searched := least - 1
	for {
		if searched < c.filled {
			if i := bytes.IndexByte(c.buf[searched:c.filled], '\n'); i >= 0 {
				return c.buf[:searched+i+1], nil
			}
			searched = c.filled
		}
		if c.ended || c.filled == len(c.buf) {
			return c.buf[:c.filled], nil
		}
		n, err := c.source.Read(c.buf[c.filled:min(len(c.buf), searched+readAhead)])
		c.filled += n
		c.ended = errors.Is(err, io.EOF)
		if err != nil && !c.ended {
			return nil, err
		}
	}
}

// drop discards the first n bytes of the buffer.
func (c *chunkCutter) drop(n int) { c.filled = copy(c.buf, c.buf[n:c.filled]) }

// encodeChunkList returns the object that stands for a file's content: a line
// for each chunk, with its id, its size and its number of line ends.
func encodeChunkList(chunks []chunk) []byte {
	list := []byte{}
	for _, c := range chunks {
		list = fmt.Appendf(list, "%s %d %d\n", c.id, c.size, c.newlines)
	}
	return list
}

// decodeChunkList is the reverse of encodeChunkList.
func decodeChunkList(list []byte) ([]chunk, error) {
	var chunks []chunk
	for line := range strings.Lines(string(list)) {
		c, ok := decodeChunk(strings.TrimSuffix(line, "\n"))
		if !ok {
			return nil, fmt.Errorf("a chunk list is %w at line %d", objects.ErrDamaged, len(chunks)+1)
		}
		chunks = append(chunks, c)
	}
	return chunks, nil
}

func decodeChunk(line string) (c chunk, ok bool) {
	id, rest, _ := strings.Cut(line, " ")
	size, newlines, _ := strings.Cut(rest, " ")
	var sizeErr, newlinesErr error
	idErr := c.id.UnmarshalText([]byte(id))
	c.size, sizeErr = strconv.Atoi(size)
	c.newlines, newlinesErr = strconv.Atoi(newlines)
	parsed := errors.Join(idErr, sizeErr, newlinesErr) == nil
	return c, parsed && c.size >= 1 && c.size <= maxChunk && c.newlines >= 0
}

// readChunkList reads from the store the chunk list that has the id content.
func (a *Archive) readChunkList(content objects.ID) ([]chunk, error) {
	list, err := a.store.Get(content, nil)
	if err != nil {
		return nil, err
	}
	return decodeChunkList(list)
}

// isPrefix reports whether long's content starts with short's.
func (a *Archive) isPrefix(short, long []chunk) (bool, error) {
	if len(short) == 0 || len(short) > len(long) {
		return len(short) == 0, nil
	}
	last := len(short) - 1
	for i := range last {
		if short[i].id != long[i].id {
			return false, nil
		}
	}
	if short[last].size >= long[last].size {
		return short[last].id == long[last].id, nil
	}
	data, err := a.store.Get(long[last].id, nil)
	return err == nil && short[last].starts(data), err
}

// starts reports whether data begins with the chunk's content.
func (c chunk) starts(data []byte) bool {
	return c.size <= len(data) && objects.Sum(data[:c.size]) == c.id
}
