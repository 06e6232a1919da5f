package transcript

import (
	"bytes"
	"slices"
	"sync"

	"github.com/valyala/fastjson"
)

// Damage is a set of faults that a reader stepped over.
type Damage uint8

// The faults.
const (
	Broken    Damage = 1 << iota // NULs, a fragment or joined records on a finished line
	Torn                         // the last line is unfinished, which a later write may mend
	Oversized                    // a line is longer than MaxLine
)

// A Decoder fills in r from one JSON object. It reports whether the object is
// certainly a record, which decides whether it is believed beside damage,
// where it could as well be a piece of a torn record.
type Decoder func(v *fastjson.Value, r *Record) (certain bool)

// A parser that has held a longer line is dropped, so that its memory is too.
const reusableLine = 4 << 20

var (
	parsers       = sync.Pool{New: func() any { return new(fastjson.Parser) }}
	byteOrderMark = []byte("\ufeff")
)

// ReadJSONLines yields the records in block, which holds whole lines, until
// yield returns false. It reads past damage.
func ReadJSONLines(block []byte, decode Decoder, yield func(*Record) bool) Damage {
	r := lineReader{parser: parsers.Get().(*fastjson.Parser), decode: decode, yield: yield}
	var damage Damage
	for line := range bytes.Lines(block) {
		r.line++
		text := trimLine(line)
		switch {
		case len(text) > MaxLine:
			damage |= Oversized
		case len(text) == 0 || bytes.HasPrefix(text, []byte("//")) || r.emit(text, false):
		case line[len(line)-1] == '\n' || bytes.IndexByte(line, 0) >= 0:
			damage |= Broken
			r.salvage(text)
		default:
			damage |= Torn
			r.salvage(text)
		}
		if r.stopped {
			break
		}
	}
	if len(block) <= reusableLine {
		parsers.Put(r.parser)
	}
	return damage
}

// ReadText yields block as one Plain record.
func ReadText(block []byte, kind Kind, yield func(*Record) bool) {
	r := Record{Line: 1, Raw: block, Type: "text", Plain: true}
	r.Add(kind, string(bytes.TrimPrefix(block, byteOrderMark)))
	yield(&r)
}

// ParseJSON parses one document the way ReadJSONLines parses a line.
func ParseJSON(document []byte) (*fastjson.Value, error) {
	return fastjson.ParseBytes(withoutLoneSurrogates(trimLine(document)))
}

func trimLine(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
}

type lineReader struct {
	parser  *fastjson.Parser
	decode  Decoder
	yield   func(*Record) bool
	record  Record
	line    int
	stopped bool
}

// emit yields text as a record, and reports whether it was a JSON object.
func (r *lineReader) emit(text []byte, onlyIfCertain bool) bool {
	// A record torn inside a string can be closed by the one that follows it.
	// The parser lets NULs pass in a string, so they are looked for here.
	if bytes.IndexByte(text, 0) >= 0 {
		return false
	}
	v, err := r.parser.ParseBytes(withoutLoneSurrogates(text))
	if err != nil || v.Type() != fastjson.TypeObject {
		return false
	}
	r.record = Record{Line: r.line, Raw: text, Events: r.record.Events[:0]}
	if certain := r.decode(v, &r.record); (certain || !onlyIfCertain) && !r.stopped {
		r.stopped = !r.yield(&r.record)
	}
	return true
}

// salvage yields the whole objects at each end of every stretch between NULs.
// It takes linear time, however many braces a fragment holds.
func (r *lineReader) salvage(line []byte) {
	for rest := range bytes.FieldsFuncSeq(line, func(c rune) bool { return c == 0 }) {
		rest = trimLine(rest)
		for n := leadingObject(rest); n > 0 && r.emit(rest[:n], false); n = leadingObject(rest) {
			rest = trimLine(rest[n:])
		}
		var trailing [][]byte
		for at := trailingObject(rest); at >= 0; at = trailingObject(rest) {
			trailing = append(trailing, rest[at:])
			rest = trimLine(rest[:at])
		}
		for _, text := range slices.Backward(trailing) {
			r.emit(text, true)
		}
	}
}

// leadingObject returns the length of the balanced braces that start text, or 0.
func leadingObject(text []byte) int {
	if len(text) == 0 || text[0] != '{' {
		return 0
	}
	return balance(text, 0, +1) + 1
}

// trailingObject returns where the balanced braces that end text start, or -1.
func trailingObject(text []byte) int {
	if len(text) == 0 || text[len(text)-1] != '}' {
		return -1
	}
	return balance(text, len(text)-1, -1)
}

// balance walks from the brace at from to its partner, or returns -1.
func balance(text []byte, from, step int) int {
	depth, quoted := 0, false
	for i := from; i >= 0 && i < len(text); i += step {
		switch c := text[i]; {
		case c == '"' && !escaped(text, i):
			quoted = !quoted
		case quoted:
		case c == text[from]:
			depth++
		case c == '{' || c == '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// escaped reports whether an odd number of backslashes precedes text[i].
func escaped(text []byte, i int) bool {
	return (i-len(bytes.TrimRight(text[:i], `\`)))%2 == 1
}
