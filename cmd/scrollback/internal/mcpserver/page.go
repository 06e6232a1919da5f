package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"scrollback/internal/textutil"
)

// The bounds on an answer, in characters.
const (
	fewestChars  = 1000
	defaultChars = 8000
	mostChars    = 40000
	footerChars  = 400 // kept free for saying what was cut
)

// sizeInput is the argument that bounds an answer.
type sizeInput struct {
	MaxChars int `json:"max_chars,omitempty" jsonschema:"The longest answer wanted, from 1000 to 40000. The default is 8000."`
}

// room returns how many characters the answer may have.
func (b sizeInput) room() int {
	return max(fewestChars, min(cmp.Or(b.MaxChars, defaultChars), mostChars))
}

// pageInput holds the arguments of a tool whose answer can be read in pages.
type pageInput struct {
	sizeInput
	Offset uint32 `json:"offset,omitempty" jsonschema:"Where to go on from. An answer that was cut gives the value."`
}

// A page is a window on a long text. Its Write fails with errFull once there is more than it can take.
type page struct {
	ctx  context.Context
	skip int // characters still to pass over
	room int // characters still to take
	next int // the offset of what follows
	text strings.Builder
	full bool
}

var errFull = errors.New("the page is full")

func (r *request) page(p pageInput) *page {
	return &page{ctx: r.ctx, skip: int(p.Offset), next: int(p.Offset), room: p.room() - footerChars}
}

// Write adds one line. A short line that does not fit is left whole for the next page, and a long one is cut.
func (p *page) Write(line []byte) (int, error) {
	skipped, _ := textutil.Clip(string(line), p.skip)
	p.skip -= utf8.RuneCountInString(skipped)
	rest := string(line[len(skipped):])
	taken, cut := textutil.Clip(rest, p.room)
	if p.full || cut && p.text.Len() > 0 && len(rest) < fewestChars {
		taken, cut = "", true
	}
	n := utf8.RuneCountInString(taken)
	p.text.WriteString(taken)
	p.room -= n
	p.next += n
	p.full = cut
	if p.full {
		return 0, errFull
	}
	return len(line), p.ctx.Err()
}

// row adds a line, and reports whether there is room for another.
func (p *page) row(format string, args ...any) bool {
	_, err := fmt.Fprintf(p, format+"\n", args...)
	return err == nil
}

// finish returns the page with a footer, which says how to get the rest and gives the notes.
// An error becomes a note too, unless there is nothing else to return.
func (p *page) finish(err error, ifEmpty string, notes ...string) (string, error) {
	err = cmp.Or(p.ctx.Err(), err)
	if err != nil && !errors.Is(err, errFull) {
		if p.text.Len() == 0 {
			return "", err
		}
		notes = append([]string{"not all could be read: " + err.Error()}, notes...)
	}
	footer := "[End."
	switch {
	case p.full:
		footer = fmt.Sprintf("[Cut here: there is more. Repeat the call with offset=%d, or narrow it.", p.next)
	case p.text.Len() == 0 && p.next > 0:
		footer = "[Nothing from that offset on."
	case p.text.Len() == 0:
		footer = "[" + ifEmpty
	}
	for _, note := range notes {
		footer += " Note: " + note + "."
	}
	text := p.text.String()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	footer, _ = textutil.Clip(footer, footerChars-2)
	return text + footer + "]", nil
}
