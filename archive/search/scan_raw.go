package search

import (
	"bytes"
	"hash/maphash"
	"strings"
	"time"

	"scrollback/archive/transcript"
)

// raw reports each line that matches as stored, or else once unescaped.
func (s *scan) raw(block []byte) {
	var numbers []int
	number := -1
	for stored := range bytes.Lines(block) {
		number++
		if _, found := s.rawMatch(stored); !found {
			continue
		}
		// The match is found again afterwards. Keeping it during the parse would hold one more copy of a giant line.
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
	text := string(stored)
	for depth := 0; ; depth++ {
		s.matcher.eachLine(text, s.scratch, func(_, _ int, line string) {
			if !found {
				match, found = detached(line, text), true
			}
		})
		if found || depth == deepest || !strings.Contains(text, `\`) {
			return match, found
		}
		text = transcript.Unescape(text)
	}
}

// detached returns line, a part of text, in a form that does not keep a giant text in memory.
func detached(line, text string) string {
	if len(text) > largestFolded && len(line) < len(text)/2 {
		return strings.Clone(line)
	}
	return line
}

// describe returns the kind and the time of a stored line that matches. The
// kind is Other unless the match is in text that a person saw.
func (s *scan) describe(line []byte) (transcript.Kind, time.Time) {
	kind, at := transcript.Other, time.Time{}
	if s.client != nil && s.file.Role != transcript.Opaque {
		location := s.file.Location
		location.Whole = false
		s.client.Read(location, line, func(r *transcript.Record) bool {
			at = r.Time
			for _, e := range r.Events {
				s.matcher.eachLine(e.Text, s.scratch, func(int, int, string) { kind = e.Kind })
			}
			return true
		})
	}
	return kind, s.timeOf(at)
}
