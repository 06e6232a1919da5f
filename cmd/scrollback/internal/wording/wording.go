// Package wording is how every view names and measures the same things.
package wording

import (
	"path"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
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

// Handle returns an id that leads to f: its subagent's, or its session's.
// For any other file it adds the name, or gives the path.
func Handle(s *archive.Session, f *archive.File) string {
	switch {
	case s == nil || f.Session == "":
		return f.Best().Path
	case f.Role == transcript.Subagent:
		return s.ShortID + "/agent-" + f.Agent
	case f.Role == transcript.Main:
		return s.ShortID
	case f.Role == transcript.Prompts:
		return s.ShortID + "/history"
	}
	return s.ShortID + "/" + path.Base(f.Key)
}

// Opening returns text's first words on one safe line of at most width columns.
func Opening(text string, width int) string {
	width = max(width, 1)
	start, cut := Clip(strings.TrimSpace(text), 4*width)
	line := strings.Join(strings.Fields(term.Line(start)), " ")
	if cut {
		line += "…"
	}
	return term.Cut(line, width)
}

// Clip returns at most n characters of text, and whether there were more.
func Clip(text string, n int) (string, bool) {
	for at := range text {
		if n--; n < 0 {
			return text[:at], true
		}
	}
	return text, false
}

// Around returns a match, with up to before columns of what leads to it and
// after columns of what follows. The three are safe, and keep none of line in memory.
func Around(line string, match [2]int, before, after int) (lead, text, tail string) {
	start := max(0, match[0]-8*before)
	for start < match[0] && !utf8.RuneStart(line[start]) {
		start++
	}
	part := func(text string) string {
		text, _ = Clip(text, 4*after)
		return strings.Clone(term.Cut(term.Line(text), after))
	}
	lead = term.CutStart(strings.TrimLeft(term.Line(line[start:match[0]]), " "), before)
	return strings.Clone(lead), part(line[match[0]:match[1]]), part(line[match[1]:])
}
