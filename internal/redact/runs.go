package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	usualRun = 256 << 10
	// longestRun is the size of the pieces in which a longer line is read. They overlap by more
	// than any likely spelling of a value, and their bounds depend only on where the line starts.
	longestRun   = 8 << 20
	pieceOverlap = 16 * MaxSize
)

// Runs reads a file as runs of whole lines, in a bounded amount of memory.
type Runs struct {
	source io.Reader
	buf    []byte
	done   int // the bytes at the start of buf that the last call finished
	ended  bool
}

// NewRuns returns the Runs of source.
func NewRuns(source io.Reader) *Runs { return &Runs{source: source} }

// Next returns the next run, or io.EOF. The caller may change it. Only its first done bytes are finished with: the
// rest, if any, is the middle of a very long line, and starts the next run too.
func (r *Runs) Next() (run []byte, done int, err error) {
	r.buf = r.buf[:copy(r.buf, r.buf[r.done:])]
	for r.done = 0; r.done == 0; {
		switch {
		case r.ended && len(r.buf) == 0:
			return nil, 0, io.EOF
		case r.ended:
			r.done = len(r.buf)
		case len(r.buf) == longestRun:
			r.done = longestRun - pieceOverlap
			return r.buf, r.done, nil
		default:
			if err := r.readMore(); err != nil {
				return nil, 0, err
			}
		}
	}
	return r.buf[:r.done], r.done, nil
}

// readMore reads once, and sets done past the last line feed that it got, if any.
func (r *Runs) readMore() error {
	had := len(r.buf)
	if had == cap(r.buf) {
		r.buf = slices.Grow(r.buf, max(had, 4<<10))
	}
	n, err := r.source.Read(r.buf[had:min(cap(r.buf), longestRun)])
	r.buf = r.buf[:had+n]
	if len(r.buf) == cap(r.buf) && cap(r.buf) < usualRun { // small files, which are most, never pay for a large buffer
		r.buf = slices.Grow(r.buf, 3*cap(r.buf))
	}
	r.ended = errors.Is(err, io.EOF)
	if err != nil && !r.ended {
		return err
	}
	if last := bytes.LastIndexByte(r.buf[had:], '\n'); last >= 0 {
		r.done = had + last + 1
	}
	return nil
}

// A lineCleaner is a reader of its source's bytes with the values overwritten.
type lineCleaner struct {
	set    *Set
	runs   *Runs
	tally  Tally
	unread []byte
}

// Lines returns a reader of source with the values overwritten, which adds what it finds to tally.
// Source must start at the start of a line. It is taken as it is, even if it is compressed.
func (s *Set) Lines(source io.Reader, tally Tally) io.Reader {
	return &lineCleaner{set: s, runs: NewRuns(source), tally: tally}
}

func (c *lineCleaner) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		run, done, err := c.runs.Next()
		if err != nil {
			return 0, err
		}
		c.set.Clean(run, c.tally)
		c.unread = run[:done]
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
