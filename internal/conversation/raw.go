package conversation

import (
	"bytes"
	"errors"
	"io"
)

// CopyLines writes the exact bytes of a part's lines in span, and reports whether there were any.
func (c *Conversation) CopyLines(to io.Writer, part Part, span Span) (found bool, err error) {
	lines := &lineWriter{to: to, span: span, line: 1}
	err = c.Archive.Copy(lines, part.Version)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return lines.wrote, err
}

// A lineWriter passes on the lines in a span, and fails with io.EOF after them.
type lineWriter struct {
	to    io.Writer
	span  Span
	line  int
	wrote bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if w.span.Has(w.line) {
			w.wrote = true
			if _, err := w.to.Write(line); err != nil {
				return 0, err
			}
		} else if w.line > w.span.From {
			return 0, io.EOF
		}
		if line[len(line)-1] == '\n' {
			w.line++
		}
	}
	return len(p), nil
}
