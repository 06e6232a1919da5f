// Package escapes undoes the ways in which a transcript spells text, and maps a
// position in the result back to the bytes that spelled it.
package escapes

import (
	"bytes"
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A Span is a part of a text: text[Start:End].
type Span struct{ Start, End int }

// Overlaps reports whether two spans share a byte.
func (s Span) Overlaps(other Span) bool { return s.Start < other.End && other.Start < s.End }

// An Escape is some bytes of a text, and what they stand for.
type Escape struct {
	Span
	means string // may be empty
}

// A Scheme is one way of escaping. It returns the first escape that starts at or after from, if there is one.
type Scheme func(text []byte, from int) (Escape, bool)

// Decode appends to out the text with its escapes resolved, and reports whether it had any. If not, it appends nothing.
func (next Scheme) Decode(out, text []byte) (decoded []byte, changed bool) {
	copied := 0
	for e, ok := next(text, 0); ok; e, ok = next(text, e.End) {
		out = append(out, text[copied:e.Start]...)
		out = append(out, e.means...)
		copied = e.End
	}
	if copied == 0 {
		return out, false
	}
	return append(out, text[copied:]...), true
}

// A Mapper turns spans of a decoded text into spans of the text itself. It is quickest on spans that are in order.
type Mapper struct {
	next Scheme
	text []byte

	// The Mapper has passed all escapes before this point, which is the same in both texts.
	raw, decoded int
	ahead        Escape // the first escape after that point
	hasAhead     bool
}

// Mapper returns a Mapper for what Decode makes of text.
func (next Scheme) Mapper(text []byte) *Mapper {
	m := &Mapper{next: next, text: text}
	m.moveTo(0, 0)
	return m
}

func (m *Mapper) moveTo(raw, decoded int) {
	m.raw = raw
	m.decoded = decoded
	m.ahead, m.hasAhead = m.next(m.text, raw)
}

// Raw returns the bytes that spell a span of the decoded text, which must not be empty.
func (m *Mapper) Raw(span Span) Span {
	return Span{Start: m.spelling(span.Start).Start, End: m.spelling(span.End - 1).End}
}

// spelling returns the bytes that spell the decoded byte at a position: that byte itself, or a whole escape.
func (m *Mapper) spelling(position int) Span {
	if position < m.decoded {
		m.moveTo(0, 0)
	}
	for m.hasAhead {
		start := m.decoded + m.ahead.Start - m.raw
		end := start + len(m.ahead.means)
		if position < start {
			break
		}
		if position < end {
			return m.ahead.Span
		}
		m.moveTo(m.ahead.End, end)
	}
	at := m.raw + position - m.decoded
	return Span{at, at + 1}
}

// Widen returns span grown so that it splits none of the escapes in text.
func (next Scheme) Widen(text []byte, span Span) Span {
	for e, ok := next(text, 0); ok && e.Start < span.End; e, ok = next(text, e.End) {
		if e.Overlaps(span) {
			span = Span{min(span.Start, e.Start), max(span.End, e.End)}
		}
	}
	return span
}

// The functions below have the type Scheme.

// Backslashes is the Scheme of JSON, with the \xHH of many languages. Before any other
// character a backslash stands for nothing, as in a shell or in Markdown.
func Backslashes(text []byte, from int) (Escape, bool) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	at := indexFrom(text, from, '\\')
	if at < 0 || at == len(text)-1 {
		return Escape{}, false
	}
	if i := strings.IndexByte(letters, text[at+1]); i >= 0 {
		return Escape{Span{at, at + 2}, meanings[i : i+1]}, true
	}
	if r, ok := hexAfter(text[at:], `\u`, 4); ok {
		low, _ := hexAfter(text[at+6:], `\u`, 4)
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return Escape{Span{at, at + 12}, string(pair)}, true
		}
		return Escape{Span{at, at + 6}, string(r)}, true
	}
	if b, ok := hexAfter(text[at:], `\x`, 2); ok {
		return Escape{Span{at, at + 4}, string([]byte{byte(b)})}, true
	}
	return Escape{Span{at, at + 1}, ""}, true
}

// Percents is the Scheme of URLs.
func Percents(text []byte, from int) (Escape, bool) {
	for at := indexFrom(text, from, '%'); at >= 0; at = indexFrom(text, at+1, '%') {
		if b, ok := hexAfter(text[at:], "%", 2); ok {
			return Escape{Span{at, at + 3}, string([]byte{byte(b)})}, true
		}
	}
	return Escape{}, false
}

// Forms is the Scheme of web forms, which is that of URLs with a plus sign for a space.
func Forms(text []byte, from int) (Escape, bool) {
	const stretch = 256 // so that neither search runs far past the other's find
	for ; from < len(text); from += stretch {
		end := min(len(text), from+stretch)
		plus := indexFrom(text[:end], from, '+')
		if plus >= 0 {
			end = plus
		}
		if e, ok := Percents(text[:min(len(text), end+len("00"))], from); ok && e.Start < end {
			return e, true
		}
		if plus >= 0 {
			return Escape{Span{plus, plus + 1}, " "}, true
		}
	}
	return Escape{}, false
}

// Entities is the Scheme of HTML and XML.
func Entities(text []byte, from int) (Escape, bool) {
	const longest = len("&#x10ffff;")
	for at := indexFrom(text, from, '&'); at >= 0; at = indexFrom(text, at+1, '&') {
		size := bytes.IndexByte(text[at:min(len(text), at+longest)], ';') + 1
		if size == 0 {
			continue
		}
		if means := html.UnescapeString(string(text[at : at+size])); utf8.RuneCountInString(means) == 1 {
			return Escape{Span{at, at + size}, means}, true
		}
	}
	return Escape{}, false
}

// ShellQuotes is the Scheme by which a shell's single-quoted word holds a single quote.
func ShellQuotes(text []byte, from int) (Escape, bool) {
	for at := indexFrom(text, from, '\''); at >= 0; at = indexFrom(text, at+1, '\'') {
		for _, spelling := range []string{`'\''`, `'"'"'`} {
			if bytes.HasPrefix(text[at:], []byte(spelling)) {
				return Escape{Span{at, at + len(spelling)}, "'"}, true
			}
		}
	}
	return Escape{}, false
}

// Colours is the Scheme in which a terminal's colour codes stand for nothing. It includes the
// code that clears the line, which grep prints with each colour.
func Colours(text []byte, from int) (Escape, bool) {
	for at := indexFrom(text, from, '['); at >= 0; at = indexFrom(text, at+1, '[') {
		end := at + 1
		for end < len(text) && (text[end] == ';' || text[end] >= '0' && text[end] <= '9') {
			end++
		}
		if end == len(text) || text[end] != 'm' && text[end] != 'K' {
			continue
		}
		for _, introducer := range []string{"\x1b", "␛", `\u001b`, `\u001B`, `\x1b`, `\x1B`, `\033`, `\e`} {
			if bytes.HasSuffix(text[from:at], []byte(introducer)) {
				return Escape{Span{at - len(introducer), end + 1}, ""}, true
			}
		}
	}
	return Escape{}, false
}

// indexFrom returns the first position of c in text that is not before from, or -1.
func indexFrom(text []byte, from int, c byte) int {
	if i := bytes.IndexByte(text[from:], c); i >= 0 {
		return from + i
	}
	return -1
}

// hexAfter returns the number that so many hexadecimal digits spell after prefix, if text starts that way.
func hexAfter(text []byte, prefix string, digits int) (rune, bool) {
	if len(text) < len(prefix)+digits || string(text[:len(prefix)]) != prefix {
		return 0, false
	}
	value, err := strconv.ParseUint(string(text[len(prefix):len(prefix)+digits]), 16, 16)
	return rune(value), err == nil
}
