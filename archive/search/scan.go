package search

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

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
	blockJob
	scratch *[]byte // for folded text
}

// scan searches the block of p, and returns p with its hits or its error.
func (g *grep) scan(p blockJob) blockJob {
	if p.err != nil || p.enough.Load() {
		return p
	}
	s := scan{grep: g, blockJob: p, scratch: foldBuffers.Get().(*[]byte)}
	defer foldBuffers.Put(s.scratch)
	var damage transcript.Damage
	switch {
	case !g.query.Raw && s.canPrefilter():
		damage, s.err = g.archive.BlockBytes(p.block, s.prefilter)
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
	return s.blockJob
}

// wants reports whether the query covers text of this kind and time.
func (s *scan) wants(kind transcript.Kind, at time.Time) bool {
	return (len(s.query.Kinds) == 0 || slices.Contains(s.query.Kinds, kind)) && s.query.Filter.Overlaps(at, at)
}

// timeOf returns a record's own time or, if it has none, that of its session or file.
func (s *scan) timeOf(own time.Time) time.Time {
	if !own.IsZero() {
		return own
	}
	if s.session != nil && !s.session.Ended.IsZero() {
		return s.session.Ended
	}
	return s.version.ModTime
}

// add appends a hit on a line of the block. Hits with the same identity are repeats of each other.
func (s *scan) add(line int, kind transcript.Kind, at time.Time, text string, identity uint64) *Hit {
	s.hits = append(s.hits, Hit{
		Session: s.session, File: s.file, Version: s.version, Line: s.block.LinesBefore + line,
		Kind: kind, Time: at, Text: text, identity: identity, matcher: s.matcher,
	})
	return &s.hits[len(s.hits)-1]
}

// record searches the events of one record.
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
			numbers = append(numbers, number)
			if r.Plain {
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

// addContext fills in the context of the latest hits, which are the lines of text with these numbers.
func (s *scan) addContext(text string, numbers []int) {
	if len(numbers) == 0 || s.query.Before+s.query.After == 0 {
		return
	}
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, trimLineEnd(line))
	}
	hits := s.hits[len(s.hits)-len(numbers):]
	given := 0 // the lines before this one belong to earlier hits
	for i, number := range numbers {
		nextHit := len(lines)
		if i+1 < len(numbers) {
			nextHit = numbers[i+1]
		}
		from := max(given, number-s.query.Before)
		to := number + 1 + min(nextHit-number-1, s.query.After)
		hits[i].Before = lines[from:number]
		hits[i].After = lines[number+1 : to]
		hits[i].Adjoins = i > 0 && from == given
		given = to
	}
}
