package search

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

var (
	seed        = maphash.MakeSeed()
	foldBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

func hashText(text string) uint64 { return maphash.String(seed, text) }

// A scan is the search of one block.
type scan struct {
	*grep
	piece
	scratch *[]byte
}

func (g *grep) scan(p piece) piece {
	if p.err != nil || p.enough.Load() {
		return p
	}
	s := scan{grep: g, piece: p, scratch: foldBuffers.Get().(*[]byte)}
	defer foldBuffers.Put(s.scratch)
	var damage transcript.Damage
	switch {
	case !g.query.Raw && s.sifts():
		damage, s.err = g.archive.BlockBytes(p.block, s.sift)
	case !g.query.Raw:
		damage, s.err = g.archive.BlockRecords(p.file, p.block, s.record)
	case p.version.Whole:
		damage, s.err = g.archive.BlockBytes(p.block, s.rawDocument)
	default:
		damage, s.err = g.archive.BlockBytes(p.block, s.raw)
	}
	if damage&transcript.Oversized != 0 && s.err == nil {
		s.err = ErrOversized
	}
	return s.piece
}

func (s *scan) wants(kind transcript.Kind, at time.Time) bool {
	return (len(s.query.Kinds) == 0 || slices.Contains(s.query.Kinds, kind)) && s.query.Filter.Overlaps(at, at)
}

// timeOf stands in for a record that has no time of its own.
func (s *scan) timeOf(own time.Time) time.Time {
	if !own.IsZero() {
		return own
	}
	if s.session != nil && !s.session.Ended.IsZero() {
		return s.session.Ended
	}
	return s.version.ModTime
}

func (s *scan) add(line int, kind transcript.Kind, at time.Time, text string, identity uint64) *Hit {
	s.hits = append(s.hits, Hit{
		Session: s.session, File: s.file, Version: s.version, Line: s.block.LinesBefore + line,
		Kind: kind, Time: at, Text: text, identity: identity, matcher: s.matcher,
	})
	return &s.hits[len(s.hits)-1]
}

func (s *scan) record(r *transcript.Record) bool {
	at := s.timeOf(r.Time)
	for i := range r.Events {
		e := &r.Events[i]
		if !s.wants(e.Kind, at) {
			continue
		}
		var identity uint64
		var numbers []int
		s.matcher.eachLine(e.Text, s.scratch, func(number, offset int, line string) {
			line = detached(line, e.Text)
			if numbers = append(numbers, number); r.Plain {
				s.add(r.Line+number, e.Kind, at, line, hashText(line)).Plain = true
				return
			}
			if identity == 0 {
				identity = e.Identity(seed, r.Identity(seed))
			}
			s.add(r.Line, e.Kind, at, line, identity+uint64(offset))
		})
		s.addContext(e.Text, numbers)
	}
	return true
}

// addContext gives context to the last hits, which are these lines of text.
func (s *scan) addContext(text string, numbers []int) {
	if len(numbers) == 0 || s.query.Before+s.query.After == 0 {
		return
	}
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, trimLineEnd(line))
	}
	given := 0
	for i, number := range numbers {
		hit, next := &s.hits[len(s.hits)-len(numbers)+i], len(lines)
		if i+1 < len(numbers) {
			next = numbers[i+1]
		}
		from, to := max(given, number-s.query.Before), number+1+min(next-number-1, s.query.After)
		hit.Before, hit.After, hit.Adjoins = lines[from:number], lines[number+1:to], i > 0 && from == given
		given = to
	}
}

// raw reports each line that matches as stored, or else once unescaped.
func (s *scan) raw(block []byte) {
	var numbers []int
	number := -1
	for stored := range bytes.Lines(block) {
		number++
		if _, found := s.rawMatch(stored); !found {
			continue
		}
		// The match is found again rather than kept: beside the parser's copies, that of a giant line is one too many.
		if kind, at := s.describe(stored); s.wants(kind, at) {
			match, _ := s.rawMatch(stored)
			s.add(number+1, kind, at, match, maphash.Bytes(seed, stored)).Plain = true
			numbers = append(numbers, number)
		}
	}
	if s.query.Before+s.query.After > 0 {
		s.addContext(string(block), numbers)
	}
}

// rawMatch returns the first line of text that matches. JSON is often nested
// in JSON, so it is unescaped more than once.
func (s *scan) rawMatch(stored []byte) (match string, found bool) {
	const deepest = 3
	for text, depth := string(stored), 0; ; text, depth = transcript.Unescape(text), depth+1 {
		s.matcher.eachLine(text, s.scratch, func(_, _ int, line string) {
			if !found {
				match, found = detached(line, text), true
			}
		})
		if found || depth == deepest || !strings.Contains(text, `\`) {
			return match, found
		}
	}
}

// detached returns line, a part of text, in a form that does not keep a giant text in memory.
func detached(line, text string) string {
	if len(text) > largestFolded && len(line) < len(text)/2 {
		return strings.Clone(line)
	}
	return line
}

// rawDocument also looks into the records, since a document may be compressed.
func (s *scan) rawDocument(document []byte) {
	client := clients.Named(s.file.Client)
	if s.raw(document); len(s.hits) > 0 || client == nil {
		return
	}
	at := s.file.Location
	at.Whole = true
	client.Read(at, document, func(r *transcript.Record) bool {
		before := len(s.hits)
		s.raw(r.Raw)
		for i := range s.hits[before:] {
			s.hits[before+i].Line += r.Line - 1
		}
		return true
	})
}

// describe returns the kind of the text that matches in a stored line, if it is any that a person saw.
func (s *scan) describe(line []byte) (transcript.Kind, time.Time) {
	kind, at := transcript.Other, time.Time{}
	if client, location := clients.Named(s.file.Client), s.file.Location; client != nil && location.Role != transcript.Opaque {
		location.Whole = false
		client.Read(location, line, func(r *transcript.Record) bool {
			at = r.Time
			for _, e := range r.Events {
				s.matcher.eachLine(e.Text, s.scratch, func(int, int, string) { kind = e.Kind })
			}
			return true
		})
	}
	return kind, s.timeOf(at)
}
