package redact

import (
	"sync"

	"scrollback/internal/escapes"
)

// A Set is some rules, ready to be applied together. It is safe for concurrent use.
type Set struct {
	hinted [1 << 16]bool
	rules  map[uint16][]Rule // by hint
}

// NewSet returns the Set of rules, or nil if there are none. It passes over a rule that is malformed.
func NewSet(rules []Rule) *Set {
	if len(rules) == 0 {
		return nil
	}
	s := &Set{rules: map[uint16][]Rule{}}
	for _, rule := range rules {
		if rule.Size >= MinSize && rule.Size <= MaxSize {
			hint := uint16(rule.Hint)
			s.hinted[hint] = true
			s.rules[hint] = append(s.rules[hint], rule)
		}
	}
	return s
}

// A match is the bytes that spell a rule's value.
type match struct {
	escapes.Span
	rule Rule
}

// deepestNesting is how many times over a value may be escaped with backslashes. A JSON file that a command
// prints, in a result that the client keeps as JSON inside a string of its record, makes three.
const deepestNesting = 4

// innermost lists the schemes that may lie under any number of layers of backslashes.
var innermost = [...]escapes.Scheme{escapes.Percents, escapes.Forms, escapes.Entities, escapes.ShellQuotes, escapes.Colours}

var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// find returns the matches in text, however they are escaped. One that is found in several ways is returned for each.
func (s *Set) find(text []byte, depth int) []match {
	matches := s.findPlain(text)
	scratch := scratchBuffers.Get().(*[]byte)
	defer scratchBuffers.Put(scratch)
	under := func(scheme escapes.Scheme, find func(decoded []byte) []match) {
		var changed bool
		if *scratch, changed = scheme.Decode((*scratch)[:0], text); !changed {
			return
		}
		found := find(*scratch)
		if len(found) == 0 {
			return
		}
		mapper := scheme.Mapper(text)
		for _, m := range found {
			matches = append(matches, match{mapper.Raw(m.Span), m.rule})
		}
	}
	for _, scheme := range innermost {
		under(scheme, s.findPlain)
	}
	if depth < deepestNesting {
		under(escapes.Backslashes, func(decoded []byte) []match { return s.find(decoded, depth+1) })
	}
	return matches
}

// findPlain returns the places where text holds a value as it is.
func (s *Set) findPlain(text []byte) []match {
	var matches []match
	for end := s.nextHinted(text, MinSize); end <= len(text); end = s.nextHinted(text, end+1) {
		for _, rule := range s.rules[hintOf(text[end-MinSize:end])] {
			if end >= rule.Size && rule.Matches(text[end-rule.Size:end]) {
				matches = append(matches, match{escapes.Span{Start: end - rule.Size, End: end}, rule})
			}
		}
	}
	return matches
}

// nextHinted returns the first position from end on at which a value may end, or else one that is past the text.
func (s *Set) nextHinted(text []byte, end int) int {
	for end <= len(text) && !s.hinted[hintOf(text[end-MinSize:end])] {
		end++
	}
	return end
}
