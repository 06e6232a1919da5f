package conversation

import (
	"bytes"
	"errors"
	"io"
)

// CopyLines writes the exact bytes of a part's lines in span, and reports whether there were any.
func (c *Conversation) CopyLines(to io.Writer, part Part, span Span) (found bool, err error) {
	if span == (Span{}) && c.inline == nil {
		return part.Version.Size > 0, c.Archive.Copy(to, part.Version)
	}
	lines := &lineWriter{to: to, span: span, line: 1, agent: c.inline}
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
	agent *inlineAgent // if set, only its lines are passed on
	line  int
	wrote bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if w.line > w.span.last() {
			return 0, io.EOF
		}
		if w.span.Has(w.line) && (w.agent == nil || w.agent.has(w.line)) {
			w.wrote = true
			if _, err := w.to.Write(line); err != nil {
				return 0, err
			}
		}
		if line[len(line)-1] == '\n' {
			w.line++
		}
	}
	return len(p), nil
}
