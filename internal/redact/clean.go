package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"scrollback/internal/escapes"
	"scrollback/internal/jsonline"
)

// Marker starts what stands where a value was. Asterisks fill the rest, and all of a place that is too short for it.
const Marker = "[redacted]"

// Clean overwrites the values in some whole lines, in place, and adds what it finds to tally.
func (s *Set) Clean(lines []byte, tally Tally) {
	for text := range bytes.Lines(lines) {
		text = bytes.TrimSuffix(text, []byte("\n"))
		if matches := s.find(text, 0); len(matches) > 0 {
			l := line{text: text, strings: jsonline.Strings(text)}
			l.valid = jsonline.Resembles(text) && jsonline.Valid(text)
			l.clean(distinct(matches), tally)
		}
	}
}

// distinct sorts matches, and joins those of one rule that overlap.
func distinct(matches []match) []match {
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var joined []match
	last := map[Rule]int{}
	for _, m := range matches {
		if i, ok := last[m.rule]; ok && joined[i].Overlaps(m.Span) {
			joined[i].End = max(joined[i].End, m.End)
		} else {
			last[m.rule] = len(joined)
			joined = append(joined, m)
		}
	}
	return joined
}

// A line is one that holds a value.
type line struct {
	text    []byte
	strings []jsonline.String // none unless it resembles JSON
	valid   bool              // as JSON, which it must then stay
}

// clean overwrites matches, which are in order. All is decided before a byte changes.
func (l line) clean(matches []match, tally Tally) {
	var blanks, numbers []escapes.Span
	var maybeSigned []jsonline.String
	for _, m := range matches {
		touched := jsonline.Overlapping(l.strings, m.Span)
		count := Count{Copies: 1}
		switch {
		case slices.ContainsFunc(touched, func(s jsonline.String) bool { return s.Opaque(l.text) }):
			count = Count{Kept: 1}
		case !l.valid && len(touched) != 1:
			blanks = append(blanks, m.Span)
		case len(touched) > 0:
			for _, s := range touched {
				blanks = append(blanks, l.within(s, m.Span))
			}
		case l.isDigits(m.Span):
			numbers = append(numbers, m.Span)
		default:
			count = Count{Kept: 1} // it is the record's own punctuation
		}
		for _, s := range touched {
			if count.Copies > 0 && mayBeSigned(s) {
				maybeSigned = append(maybeSigned, s)
			}
			if count.Copies > 0 && isStructural(s) {
				count.Structural = 1
			}
		}
		tally[m.rule] = tally[m.rule].Plus(count)
	}
	for _, span := range joinOverlapping(blanks) {
		place := l.text[span.Start:span.End]
		fill(place, '*')
		if len(place) >= len(Marker) {
			copy(place, Marker)
		}
	}
	for _, span := range numbers {
		for i := span.Start; i < span.End; i++ {
			if l.text[i] >= '0' && l.text[i] <= '9' {
				l.text[i] = '9'
			}
		}
	}
	for _, s := range maybeSigned {
		l.unsign(s)
	}
}

// within returns the part of span that is to be overwritten for the string s. It splits no escape, and in valid JSON
// it stays between the quotes.
func (l line) within(s jsonline.String, span escapes.Span) escapes.Span {
	inside := escapes.Span{Start: max(span.Start, s.Start), End: min(span.End, s.End)}
	// An escape is at most 12 bytes, and a position that no backslash is near cannot be inside one.
	from := inside.Start
	for from > s.Start && bytes.IndexByte(l.text[max(s.Start, from-12):from], '\\') >= 0 {
		from = max(s.Start, from-12)
	}
	widened := escapes.Scheme(escapes.Backslashes).Widen(
		l.text[from:min(s.End, inside.End+12)], escapes.Span{Start: inside.Start - from, End: inside.End - from})
	inside = escapes.Span{Start: from + widened.Start, End: from + widened.End}
	if l.valid {
		return inside
	}
	return escapes.Span{Start: min(span.Start, inside.Start), End: max(span.End, inside.End)}
}

// isDigits reports whether a span lies within a number.
func (l line) isDigits(span escapes.Span) bool {
	return len(bytes.Trim(l.text[span.Start:span.End], "0123456789.-")) == 0
}

// isStructural reports whether a string near the top of a record is one by which a client reads it or links it to others.
func isStructural(s jsonline.String) bool {
	name := string(s.Member)
	isID := name == "id" || strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "_id") ||
		strings.HasSuffix(strings.ToLower(name), "uuid")
	return s.Depth <= 2 && (s.IsName || isID || slices.Contains([]string{"type", "role", "timestamp", "cwd", "model"}, name))
}

func joinOverlapping(spans []escapes.Span) []escapes.Span {
	slices.SortFunc(spans, func(a, b escapes.Span) int { return a.Start - b.Start })
	var joined []escapes.Span
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span.Start < joined[last].End {
			joined[last].End = max(joined[last].End, span.End)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

func fill(place []byte, with byte) {
	for i := range place {
		place[i] = with
	}
}
