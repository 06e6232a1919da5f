package restore

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"scrollback/archive"
)

// Some clients find a session by a directory that its records name. This file writes such a file with
// that directory changed, and compares the result with the disk.

// A lineMove changes the directories in the lines of a file whose project has moved.
type lineMove struct {
	rewrite func(line []byte) []byte
}

// A lineRewriter passes what is written to it on, with each line changed. Flush must be called at the end.
type lineRewriter struct {
	to      *bufio.Writer
	rewrite func(line []byte) []byte
	pending []byte // the line so far
}

// Write implements io.Writer.
func (w *lineRewriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		w.pending = append(w.pending, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			if err := w.writeLine(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (w *lineRewriter) writeLine() error {
	line := bytes.TrimRight(w.pending, "\r\n")
	lineEnd := string(w.pending[len(line):])
	w.pending = w.pending[:0]
	if len(line) > 0 {
		line = w.rewrite(line)
	}
	_, _ = w.to.Write(line) // a failure lasts, so the next write reports it
	_, err := w.to.WriteString(lineEnd)
	return err
}

// Flush writes a last line that has no end, and all that is buffered.
func (w *lineRewriter) Flush() error {
	if err := w.writeLine(); err != nil {
		return err
	}
	return w.to.Flush()
}

// writeMoved calls fill to write the step's content to w, and changes the directories in it if the client needs that.
func (s *Step) writeMoved(w io.Writer, fill func(io.Writer) error) error {
	if s.moving == nil {
		return fill(w)
	}
	rewriter := &lineRewriter{to: bufio.NewWriter(w), rewrite: s.moving.rewrite}
	if err := fill(rewriter); err != nil {
		return err
	}
	return rewriter.Flush()
}

// relationWhenMoved returns how the file on disk stands to the step's version with its directories changed.
func (r *run) relationWhenMoved(step *Step) (archive.Relation, error) {
	var c comparer
	err := step.existing.Use(func(in archive.Input) error {
		c.disk = r.archive.Cleaned(in.Content)
		if err := step.writeMoved(&c, func(w io.Writer) error { return r.archive.Copy(w, step.version) }); err != nil {
			return err
		}
		more, err := io.CopyN(io.Discard, c.disk, 1)
		if more > 0 && c.relation == archive.Same {
			c.relation = archive.Longer
		}
		return ignoreEnd(err)
	})
	return c.relation, err
}

// A comparer is a writer that compares a file with what is written.
type comparer struct {
	disk     io.Reader
	relation archive.Relation // so far
}

// Write implements io.Writer.
func (c *comparer) Write(data []byte) (int, error) {
	if c.relation != archive.Same {
		return len(data), nil
	}
	onDisk := make([]byte, len(data))
	n, err := io.ReadFull(c.disk, onDisk)
	if !bytes.Equal(onDisk[:n], data[:n]) {
		c.relation = archive.Diverged
	} else if n < len(data) {
		c.relation = archive.Shorter
	}
	return len(data), ignoreEnd(err)
}

// ignoreEnd returns err, unless it only says that a file has ended.
func ignoreEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
