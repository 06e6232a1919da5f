// Package jsonline says where the strings of a line of JSON lie, and which of them no person wrote. Unlike a parser it
// accepts any line: a whole record, a torn one, several run together, or one line of an indented document.
package jsonline

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"scrollback/internal/escapes"
)

// A String is one string of a line.
type String struct {
	escapes.Span        // between its quotes
	IsName       bool   // it names a member
	Member       []byte // the name of the member whose value it is, or nil
	NameAt       int    // where Member starts
	Depth        int    // how many objects and arrays are open around it
	Parent       int    // where the innermost of those starts, or -1
}

// Resembles reports whether a line starts as a record or a line of an indented document does.
func Resembles(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\x00\ufeff")
	return len(line) > 0 && (line[0] == '{' || line[0] == '[' || line[0] == '"')
}

// Valid reports whether a line is a JSON value, or one member or element of an indented document.
func Valid(line []byte) bool {
	line = bytes.TrimSuffix(bytes.Trim(line, " \t\r\n\x00\ufeff"), []byte(","))
	return json.Valid(line) || bytes.HasPrefix(line, []byte(`"`)) && json.Valid(slices.Concat([]byte("{"), line, []byte("}")))
}

// Strings lists the strings of a line in order. It returns none for a line that does not resemble JSON.
func Strings(line []byte) []String {
	if !Resembles(line) {
		return nil
	}
	var all []String
	open := []int{-1}
	name := -1 // the position in all of a name that has no value yet
	for at := 0; at < len(line); at++ {
		switch line[at] {
		case '{', '[':
			open = append(open, at)
			name = -1
		case '}', ']':
			open = open[:max(1, len(open)-1)]
			name = -1
		case ',':
			name = -1
		case '"':
			s := String{Span: escapes.Span{Start: at + 1, End: closingQuote(line, at+1)}, Depth: len(open) - 1, Parent: open[len(open)-1]}
			if name >= 0 {
				s.Member = line[all[name].Start:all[name].End]
				s.NameAt = all[name].Start
			}
			at = s.End
			following := firstAfter(line, s.End)
			s.IsName = following == ':'
			name = -1
			if s.IsName {
				name = len(all)
			} else if s.End > s.Start && line[s.End-1] == '{' && !strings.ContainsRune(",}]\n", rune(following)) {
				// The string was torn off, and another record follows.
				s.End--
				at = s.End - 1
				open = open[:1]
			}
			all = append(all, s)
		}
	}
	return all
}

// closingQuote returns the position of the quote that ends the string whose content starts at from, or else the line's length.
func closingQuote(line []byte, from int) int {
	for at := from; at < len(line); at++ {
		switch line[at] {
		case '"':
			return at
		case '\\':
			at++
		}
	}
	return len(line)
}

// firstAfter returns the first byte after a position that is not white space, or else a line feed.
func firstAfter(line []byte, at int) byte {
	rest := bytes.TrimLeft(line[min(len(line), at+1):], " \t\r")
	if len(rest) == 0 {
		return '\n'
	}
	return rest[0]
}

// IsSignature reports whether the string's member is named as the models' APIs name a signature.
func (s String) IsSignature() bool {
	return bytes.HasSuffix(bytes.ToLower(s.Member), []byte("signature"))
}

// Opaque reports whether a string of line is a signature, something encrypted, or a file in base64. Text that seems
// to be in one is there by chance, and a change to one would spoil it.
func (s String) Opaque(line []byte) bool {
	const leastEncoded = 64
	content := line[s.Start:s.End]
	name := string(bytes.ToLower(s.Member))
	switch {
	case s.IsName || bytes.ContainsRune(content, ' ') || bytes.Contains(content, []byte(`\n`)):
		return false
	case s.IsSignature(), strings.HasPrefix(name, "encrypted"), strings.HasSuffix(name, "opaque"):
		return true
	case name == "data" || name == "base64":
		isRedactedThinking := bytes.HasPrefix(line[max(0, s.Parent):], []byte(`{"type":"redacted_thinking"`))
		return isRedactedThinking || len(content) >= leastEncoded && !bytes.ContainsFunc(content, isNotBase64)
	}
	return bytes.HasPrefix(content, []byte("data:")) && bytes.Contains(content[:min(len(content), 128)], []byte(";base64,"))
}

func isNotBase64(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(`+/=\`, r)
}

// Overlapping returns those of a line's strings that share a byte with span.
func Overlapping(all []String, span escapes.Span) []String {
	first, _ := slices.BinarySearchFunc(all, span.Start+1, func(s String, end int) int { return s.End - end })
	last := first
	for last < len(all) && all[last].Start < span.End {
		last++
	}
	return all[first:last]
}
