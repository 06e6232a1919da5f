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
	Torn                         // the last line is unfinished, and a later write may finish it
	Oversized                    // a line is longer than MaxLine
)

// A Decoder fills in r from one JSON object, and reports whether the object is certainly a record.
// On a damaged line an object could as well be a nested piece of a torn record, so there it is
// yielded only if it is certain.
type Decoder func(v *fastjson.Value, r *Record) (certain bool)

// reusableLine is the size of the largest block after which a parser is used again. A parser keeps
// the memory of the longest line that it has held.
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
		case len(text) == 0 || bytes.HasPrefix(text, []byte("//")):
			// Blank lines and comments are no damage.
		default:
			damage |= r.readLine(line, text)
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

// UseJSON parses r.Raw as ParseJSON does, and calls use unless that fails. The value is valid only during
// the call, which spares a reader of many records the memory for each.
func (r *Record) UseJSON(use func(*fastjson.Value)) {
	parser := parsers.Get().(*fastjson.Parser)
	if v, err := parser.ParseBytes(withoutLoneSurrogates(trimLine(r.Raw))); err == nil {
		use(v)
	}
	if len(r.Raw) <= reusableLine {
		parsers.Put(parser)
	}
}

// trimLine drops a byte order mark and the white space around a line.
func trimLine(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
}

// A lineReader is the state of one call of ReadJSONLines.
type lineReader struct {
	parser  *fastjson.Parser
	decode  Decoder
	yield   func(*Record) bool
	record  Record
	line    int
	stopped bool
}

// readLine yields the record on a line, of which text is the trimmed form. If the line is damaged,
// it yields the whole records that it can find there, and returns the kind of damage.
func (r *lineReader) readLine(line, text []byte) Damage {
	if r.emit(text, false) {
		return 0
	}
	r.emitWholeObjects(text)
	if line[len(line)-1] == '\n' || bytes.IndexByte(line, 0) >= 0 {
		return Broken
	}
	return Torn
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
	certain := r.decode(v, &r.record)
	if (certain || !onlyIfCertain) && !r.stopped {
		r.stopped = !r.yield(&r.record)
	}
	return true
}

// emitWholeObjects yields the whole objects at each end of every stretch between NULs.
// It takes linear time, however many braces a fragment holds.
func (r *lineReader) emitWholeObjects(line []byte) {
	for rest := range bytes.FieldsFuncSeq(line, func(c rune) bool { return c == 0 }) {
		rest = trimLine(rest)
		for n := leadingObject(rest); n > 0; n = leadingObject(rest) {
			if !r.emit(rest[:n], false) {
				break
			}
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

// balance returns the index of the brace that matches the one at from, or -1. It looks forward if
// step is +1, and backward if it is -1.
func balance(text []byte, from, step int) int {
	depth := 0
	quoted := false
	for i := from; i >= 0 && i < len(text); i += step {
		switch c := text[i]; {
		case c == '"' && !escaped(text, i):
			quoted = !quoted
		case quoted:
		case c == text[from]:
			depth++
		case c == '{' || c == '}':
			depth--
			if depth == 0 {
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
