package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
)

type hitJSON struct {
	Session string          `json:"session"`
	Agent   string          `json:"agent"`
	File    string          `json:"file"`
	Version string          `json:"version"`
	Line    int             `json:"line"`
	Kind    transcript.Kind `json:"kind"`
	Time    *time.Time      `json:"time"`
	Text    string          `json:"text"`
	Client  string          `json:"client"`
	Project string          `json:"project"`
	Older   bool            `json:"older,omitempty"`
	Before  []string        `json:"before,omitempty"`
	After   []string        `json:"after,omitempty"`
	Count   int             `json:"count,omitempty"`
	Title   string          `json:"title"`
}

// A hitPrinter lays out hits, which come grouped by session and file.
type hitPrinter struct {
	*app
	archive *archive.Archive
	command *grepCmd
	context bool // lines of context were asked for

	// Where the previous hit was.
	file    *archive.File
	version *archive.Version
	session *archive.Session
	first   search.Hit // of the file
	hits    int        // in the file
}

// print prints a hit, or only counts it for -l and -c.
func (p *hitPrinter) print(hit *search.Hit) {
	newSession := hit.Session != p.session || hit.Session == nil && hit.File != p.file
	summary := p.command.Count || p.command.FilesWithMatches
	if hit.File != p.file {
		p.endFile()
		p.first = *hit
		p.hits = 0
		if !summary || !p.command.JSON {
			// The text is not needed again, and may be huge.
			p.first.Text = ""
			p.first.Before, p.first.After = nil, nil
		}
	}
	switch {
	case summary:
	case p.command.JSON:
		p.out.JSON(p.asJSON(hit))
	case p.out.Terminal:
		p.printHeadings(hit, newSession)
		p.printOnTerminal(hit)
	default:
		p.printPlain(hit)
	}
	p.file = hit.File
	p.version = hit.Version
	p.session = hit.Session
	p.hits++
}

// printMatches prints each match in a hit as a hit of its own, for -o.
func (p *hitPrinter) printMatches(hit *search.Hit) {
	for _, span := range hit.Spans(-1) {
		if span[0] < span[1] {
			match := *hit
			match.Text = hit.Text[span[0]:span[1]]
			p.print(&match)
		}
	}
}

// endFile prints the line that -l and -c give a file.
func (p *hitPrinter) endFile() {
	if p.hits == 0 || !p.command.Count && !p.command.FilesWithMatches {
		return
	}
	hit := &p.first
	name := term.Line(handle(hit.Session, hit.File))
	var total string
	if p.command.Count {
		total = ":" + strconv.Itoa(p.hits)
	}
	switch {
	case p.command.JSON:
		row := p.asJSON(hit)
		if p.command.Count {
			row.Count = p.hits
		}
		p.out.JSON(row)
	case p.out.Terminal && hit.Session != nil:
		if p.command.Count && p.command.OnlyMatching {
			total = "  " + count(p.hits, "match")
		} else if p.command.Count {
			total = "  " + count(p.hits, "line")
		}
		about := p.describe(hit.Session, p.out.Columns-term.Width(name+total)-2)
		p.out.Printf("%s\n", term.Cut(p.out.Paint(term.Yellow, name)+total+"  "+about, p.out.Columns))
	default:
		p.out.Printf("%s%s\n", name, total)
	}
	p.hits = 0
}

func (p *hitPrinter) asJSON(hit *search.Hit) hitJSON {
	row := hitJSON{
		Agent: agentOf(hit.File), File: p.archive.Latest(hit.File).Path, Version: hit.Version.Commit.Short(),
		Line: hit.Line, Kind: hit.Kind, Time: jsonTime(hit.Time), Text: hit.Text,
		Client: hit.File.Client, Project: p.archive.ProjectOf(hit.File),
		Older: hit.Version != hit.File.Best(), Before: hit.Before, After: hit.After,
	}
	if hit.Session != nil {
		row.Session = hit.Session.ID
		row.Title = hit.Session.Title
	}
	return row
}

// atFlag returns the --at that shows a hit which the default version lacks, or "".
func atFlag(hit *search.Hit) string {
	if hit.Version == hit.File.Best() {
		return ""
	}
	return " --at " + hit.Version.Commit.Short()
}

// eachLine passes on the hit and its context, with the file's line number for each.
func eachLine(hit *search.Hit, each func(line int, text string, isHit bool)) {
	step := 0 // the lines of a message are all on one line of the file
	if hit.Plain {
		step = 1
	}
	for i, text := range hit.Before {
		each(hit.Line-step*(len(hit.Before)-i), text, false)
	}
	each(hit.Line, hit.Text, true)
	for i, text := range hit.After {
		each(hit.Line+step*(i+1), text, false)
	}
}

// printPlain prints a hit for a pipe, as ID:LINE:KIND:TEXT. A line of context has dashes for the colons.
func (p *hitPrinter) printPlain(hit *search.Hit) {
	if p.context && p.file != nil && !hit.Adjoins {
		p.out.Printf("--\n")
	}
	name := term.Line(handle(hit.Session, hit.File)) + atFlag(hit)
	eachLine(hit, func(line int, text string, isHit bool) {
		separator := "-"
		if isHit {
			separator = ":"
		}
		p.out.Printf("%s%s%d%[2]s%[4]s%[2]s", name, separator, line, hit.Kind)
		_, _ = p.out.WriteString(term.Safe(text)) // Printf would copy it, and it may be huge; Err has any failure
		p.out.Printf("\n")
	})
}

// printHeadings names the session, file and version of a hit where they differ from the last.
func (p *hitPrinter) printHeadings(hit *search.Hit, newSession bool) {
	if newSession && p.file != nil {
		p.out.Printf("\n")
	}
	if s := hit.Session; newSession && s != nil {
		about := p.describe(s, p.out.Columns-len(s.ShortID)-2)
		p.out.Printf("%s  %s\n", p.out.Paint(term.Yellow, term.Line(s.ShortID)), about)
	}
	if hit.File == p.file && hit.Version == p.version {
		if p.context && !hit.Adjoins {
			p.out.Printf("%s\n", p.out.Paint(term.Dim, "    --"))
		}
		return
	}
	name := handle(hit.Session, hit.File)
	if older := atFlag(hit); older != "" {
		name += ", only in an older version:" + older
	} else if hit.File.Role == transcript.Main && newSession {
		return
	}
	p.out.Printf("%s\n", p.out.Paint(term.Magenta, term.Line(name)))
}

// printOnTerminal prints a hit and its context, each cut to one row.
func (p *hitPrinter) printOnTerminal(hit *search.Hit) {
	eachLine(hit, func(line int, text string, isHit bool) {
		kind, style := "", term.Dim
		if isHit {
			kind, style = string(hit.Kind), term.Green
		}
		number := fmt.Sprintf("%6d", line)
		room := max(20, p.out.Columns-len(number)-len(" tool-output "))
		if isHit {
			text = p.excerpt(hit, room)
		} else {
			text = term.Cut(term.Line(text[:runeStart(text, 8*room)]), room)
		}
		p.out.Printf("%s %s %s\n", p.out.Paint(style, number), p.out.Paint(term.Dim, fmt.Sprintf("%-11s", kind)), text)
	})
}

// excerpt returns the part of the hit around its first match, with the matches painted.
func (p *hitPrinter) excerpt(hit *search.Hit, width int) string {
	text := hit.Text
	spans := hit.Spans(width)
	if len(spans) == 0 {
		spans = [][2]int{{0, 0}}
	}
	// A line may be megabytes long, so only as many bytes as could fill the row are looked at.
	limit := runeStart(text, spans[0][0]+8*width)
	var rest strings.Builder
	at := spans[0][0]
	for _, span := range spans {
		start, end := min(span[0], limit), min(span[1], limit)
		rest.WriteString(term.Line(text[at:start]) + p.out.Paint(term.Match, term.Line(text[start:end])))
		at = end
	}
	rest.WriteString(term.Line(text[at:limit]))
	lead := term.Line(text[runeStart(text, spans[0][0]-8*width):spans[0][0]])
	if !p.context {
		lead = strings.TrimLeft(lead, " ")
	}
	match := term.Width(term.Line(text[spans[0][0]:min(spans[0][1], limit)]))
	// What leads to the match gets a third of the spare room, or more if little follows it.
	leadWidth := max(1, (width-match)/3, width-term.Width(rest.String()))
	return term.Cut(term.CutStart(lead, leadWidth)+rest.String(), width)
}

// runeStart returns the nearest place at or before offset where text may be cut.
func runeStart(text string, offset int) int {
	offset = max(0, min(offset, len(text)))
	for range utf8.UTFMax - 1 {
		if offset == 0 || offset == len(text) || utf8.RuneStart(text[offset]) {
			break
		}
		offset--
	}
	return offset
}
