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

type bounded struct {
	MaxChars int `json:"max_chars,omitempty" jsonschema:"The longest answer wanted, from 1000 to 40000. The default is 8000."`
}

func (b bounded) room() int {
	return max(fewestChars, min(cmp.Or(b.MaxChars, defaultChars), mostChars))
}

type paged struct {
	bounded
	Offset uint32 `json:"offset,omitempty" jsonschema:"Where to go on from. An answer that was cut gives the value."`
}

// A page is a window on a long text. Its Write fails with errFull once there is more than it can take.
type page struct {
	ctx        context.Context
	skip, room int // characters still to pass over, and to take
	next       int // the offset of what follows
	text       strings.Builder
	full       bool
}

var errFull = errors.New("the page is full")

func (r *request) page(p paged) *page {
	return &page{ctx: r.ctx, skip: int(p.Offset), next: int(p.Offset), room: p.room() - footerChars}
}

// Write takes one line. It cuts only one that would fill most of a page.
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
	if p.room, p.next, p.full = p.room-n, p.next+n, cut; p.full {
		return 0, errFull
	}
	return len(line), p.ctx.Err()
}

// row adds a line, and reports whether there is room for another.
func (p *page) row(format string, args ...any) bool {
	_, err := fmt.Fprintf(p, format+"\n", args...)
	return err == nil
}

// finish adds what was cut, and any notes.
func (p *page) finish(err error, ifEmpty string, notes ...string) (string, error) {
	if err = cmp.Or(p.ctx.Err(), err); err != nil && !errors.Is(err, errFull) {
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
