package conversation

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"scrollback/archive"
)

// A Span is a range of lines, both ends included. A zero end is open.
type Span struct{ From, To int }

// rangeSigns turns the other ways in which people write a range into a hyphen.
var rangeSigns = strings.NewReplacer("..", "-", ":", "-", "–", "-")

// ParseSpan reads A, A-B, A- or -B.
func ParseSpan(text string) (Span, error) {
	first, last, isRange := strings.Cut(rangeSigns.Replace(text), "-")
	if !isRange {
		last = first
	}
	from, fromOK := parseEnd(first)
	to, toOK := parseEnd(last)
	span := Span{From: from, To: to}
	if !fromOK || !toOK || span == (Span{}) || span.last() < span.From {
		return Span{}, fmt.Errorf("%q is not a range of lines, such as 12, 12-40 or 12-; lines count from 1", text)
	}
	return span, nil
}

// parseEnd reads one end of a span: a line number, or nothing for an open end.
func parseEnd(text string) (line int, ok bool) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, true
	}
	line, err := strconv.Atoi(text)
	return line, err == nil && line > 0
}

func (s Span) last() int { return cmp.Or(s.To, math.MaxInt) }

// Has reports whether line is in the span.
func (s Span) Has(line int) bool { return line >= s.From && line <= s.last() }

// overlaps reports whether the first of blocks may hold a line in the span. The next block tells
// where the first one ends.
func (s Span) overlaps(blocks []archive.Block) bool {
	if blocks[0].LinesBefore >= s.last() {
		return false
	}
	return len(blocks) == 1 || blocks[1].LinesBefore >= s.From
}
