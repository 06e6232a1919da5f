package rows

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
	"scrollback/internal/sqlite"
)

// An exported session is a header, and then a line for each row:
//
//	{"type":"header","about":{...}}
//	{"type":"TABLE","about":{...},"row":{"COLUMN":VALUE,...}}
//
// The row has each archived column that is not null. Text keeps every byte, even where it is not UTF-8. A blob is
// written like text, under its column's name with ":blob" added. A JSON column's text stands as it is, unquoted, if it
// is an object or array on one line. "about" repeats from other rows what a reader needs to understand the line alone.
//
// This is part of the archive's format.

// Header is the type of the first line.
const Header = "header"

// An About is the members of a line's "about", as JSON. The zero About has none.
type About struct{ members []byte }

// Text returns a with another member, unless value is empty.
func (a About) Text(name, value string) About {
	if value == "" {
		return a
	}
	return About{appendString(appendName(slices.Clip(a.members), name), []byte(value))}
}

// Int returns a with another member.
func (a About) Int(name string, value int64) About {
	return About{strconv.AppendInt(appendName(slices.Clip(a.members), name), value, 10)}
}

// A Writer writes the lines of an exported session.
type Writer struct {
	out  io.Writer
	line []byte
}

// NewWriter returns a Writer that makes one write to out for each line.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Header writes the first line.
func (w *Writer) Header(about About) error {
	w.start(Header, about)
	return w.finish()
}

// Row writes the line of a row.
func (w *Writer) Row(about About, row Row) error {
	w.start(row.table.Name, about)
	w.line = append(w.line, `,"row":{`...)
	for i, name := range row.table.columns {
		switch row.values.Type(i) {
		case sqlite.Integer:
			w.line = strconv.AppendInt(appendName(w.line, name), row.values.Int(i), 10)
		case sqlite.Float:
			w.line = appendFloat(appendName(w.line, name), row.values.Float(i))
		case sqlite.Blob:
			w.line = appendString(appendName(w.line, name+":blob"), row.values.Bytes(i))
		case sqlite.Text:
			text := row.values.Bytes(i)
			if slices.Contains(row.table.JSON, name) && mayStandUnquoted(text) {
				w.line = append(appendName(w.line, name), text...)
			} else {
				w.line = appendString(appendName(w.line, name), text)
			}
		}
	}
	w.line = append(w.line, '}')
	return w.finish()
}

func (w *Writer) start(lineType string, about About) {
	w.line = appendString(append(w.line[:0], `{"type":`...), []byte(lineType))
	if len(about.members) > 0 {
		w.line = fmt.Appendf(w.line, `,"about":{%s}`, about.members)
	}
}

func (w *Writer) finish() error {
	w.line = append(w.line, "}\n"...)
	_, err := w.out.Write(w.line)
	return err
}

// mayStandUnquoted reports whether text is one JSON object or array, with no line end in it and no space around it.
func mayStandUnquoted(text []byte) bool {
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && len(bytes.TrimSpace(text)) == len(text) &&
		bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 && gjson.ValidBytes(text)
}

// appendName starts the next member of an object. The name needs no escapes.
func appendName(object []byte, name string) []byte {
	if len(object) > 0 && object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(append(append(object, '"'), name...), `":`...)
}

// appendString appends text as a JSON string. Unlike the libraries' encoders, it keeps bytes that are not UTF-8.
func appendString(out, text []byte) []byte {
	out = append(out, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

// appendFloat appends the shortest number that reads back as value. JSON has no infinity but a number too large.
func appendFloat(out []byte, value float64) []byte {
	if math.IsInf(value, 0) {
		return fmt.Appendf(out, "%ge999", math.Copysign(9, value))
	}
	return strconv.AppendFloat(out, value, 'g', -1, 64)
}

// Value returns what a JSON column of a parsed line holds, whether it was quoted or not. It is nil if that is not JSON.
func Value(line *fastjson.Value, column string) *fastjson.Value {
	value := line.Get("row", column)
	if value == nil {
		value = line.Get("row", column+":blob")
	}
	if text := value.GetStringBytes(); text != nil {
		value, _ = transcript.ParseJSON(text)
	}
	return value
}

// RawValue is Value for a row that Rows has yielded. It keeps every byte of the JSON.
func RawValue(row gjson.Result, column string) gjson.Result {
	value := row.Get(column)
	if !value.Exists() {
		value = row.Get(column + ":blob")
	}
	if value.Type != gjson.String {
		return value
	}
	if !gjson.Valid(value.Str) {
		return gjson.Result{}
	}
	return gjson.Parse(value.Str)
}

// Rows yields the table and the row of each line of an exported session. It passes over damaged lines.
func Rows(export []byte) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		for line := range bytes.Lines(export) {
			row := gjson.GetBytes(line, "row")
			if row.IsObject() && gjson.ValidBytes(line) && !yield(gjson.GetBytes(line, "type").Str, row) {
				return
			}
		}
	}
}
