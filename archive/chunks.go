package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"scrollback/objects"
)

// A chunk ends at the first line end at or after usualChunk bytes, or else at
// maxChunk. The chunk after one of maxChunk bytes ends at its first line end.
// So the cuts depend on content alone, and a file that grows changes only its last chunk.
const (
	usualChunk = 512 << 10
	maxChunk   = 1 << 20
)

type chunk struct {
	id       objects.ID
	size     int
	newlines int
}

// continues reports whether the chunk may end in the middle of a line that the next one finishes.
func (c chunk) continues() bool { return c.size == maxChunk }

// cutChunks calls each with every chunk of r. The data is valid only during the call.
func cutChunks(r io.Reader, each func(chunk, []byte) error) error {
	pooled := chunkBuffers.Get().(*[]byte)
	defer chunkBuffers.Put(pooled)
	buf, filled, least := (*pooled)[:maxChunk], 0, usualChunk
	for ended := false; !ended || filled > 0; {
		cut, searched := 0, least-1
		for cut == 0 {
			if i := bytes.IndexByte(buf[min(searched, filled):filled], '\n'); i >= 0 {
				cut = searched + i + 1
			} else if searched = max(searched, filled); ended || filled == maxChunk {
				cut = filled
				break
			} else {
				// Reading just past the likely cut leaves little to move afterwards.
				n, err := r.Read(buf[filled:min(maxChunk, searched+32<<10)])
				if filled, ended = filled+n, errors.Is(err, io.EOF); err != nil && !ended {
					return err
				}
			}
		}
		if cut == 0 {
			break
		}
		c := chunk{objects.Sum(buf[:cut]), cut, bytes.Count(buf[:cut], []byte{'\n'})}
		if err := each(c, buf[:cut]); err != nil {
			return err
		}
		if filled, least = copy(buf, buf[cut:filled]), usualChunk; c.continues() {
			least = 1
		}
	}
	return nil
}

// A file's content is stored as the list of its chunks: a line for each, with
// its id, its size and its number of line ends.
func encodeChunkList(chunks []chunk) []byte {
	list := []byte{}
	for _, c := range chunks {
		list = fmt.Appendf(list, "%s %d %d\n", c.id, c.size, c.newlines)
	}
	return list
}

func decodeChunkList(list []byte) ([]chunk, error) {
	var chunks []chunk
	for line := range strings.Lines(string(list)) {
		var c chunk
		var sizeErr, newlinesErr error
		id, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		size, newlines, _ := strings.Cut(rest, " ")
		c.size, sizeErr = strconv.Atoi(size)
		c.newlines, newlinesErr = strconv.Atoi(newlines)
		if errors.Join(c.id.UnmarshalText([]byte(id)), sizeErr, newlinesErr) != nil || c.size < 1 || c.size > maxChunk || c.newlines < 0 {
			return nil, fmt.Errorf("a chunk list is %w at line %d", objects.ErrDamaged, len(chunks)+1)
		}
		chunks = append(chunks, c)
	}
	return chunks, nil
}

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
