// Package wording is how every view names and measures the same things.
package wording

import (
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/textutil"
)

// Size writes a number of bytes.
func Size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// Count writes n with a noun in the right number.
func Count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// Title says what a session is, also when nothing was typed in it.
func Title(s *archive.Session) string {
	switch {
	case s.Chore != "":
		return strings.TrimSpace("(" + string(s.Chore) + ") " + s.Title)
	case s.Transcript == nil && len(s.Agents) > 0:
		return strings.TrimSpace("(subagents only) " + s.Title)
	case s.Title != "":
		return s.Title
	case s.Transcript == nil:
		return "(side files only)"
	case s.Transcript.Best().Size == 0:
		return "(empty)"
	}
	return "(no prompt)"
}

// Folded names the sessions that a listing folds away.
func Folded(n int) string { return Count(n, "empty, warm-up or reviewer session") }

// Action says what a tool call did to a file, such as "edit" or "refused write".
func Action(t search.Touch) string {
	if t.Tried != "" {
		return string(t.Action) + " " + string(t.Tried)
	}
	return string(t.Action)
}

// Opening returns text's first words on one safe line of at most width columns.
func Opening(text string, width int) string {
	width = max(width, 1)
	start, cut := textutil.Clip(strings.TrimSpace(text), 4*width)
	line := strings.Join(strings.Fields(term.Line(start)), " ")
	if cut {
		line += "…"
	}
	return term.Cut(line, width)
}

// Around returns a match, with up to before columns of what leads to it and
// after columns of what follows. The three are safe, and keep none of line in memory.
func Around(line string, match [2]int, before, after int) (lead, text, tail string) {
	start := max(0, match[0]-8*before)
	for start < match[0] && !utf8.RuneStart(line[start]) {
		start++
	}
	part := func(text string) string {
		text, _ = textutil.Clip(text, 4*after)
		return strings.Clone(term.Cut(term.Line(text), after))
	}
	lead = term.CutStart(strings.TrimLeft(term.Line(line[start:match[0]]), " "), before)
	return strings.Clone(lead), part(line[match[0]:match[1]]), part(line[match[1]:])
}
