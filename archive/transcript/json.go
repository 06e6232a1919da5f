package transcript

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/valyala/fastjson"
)

// String returns the string at a path of keys, or "".
func String(v *fastjson.Value, keys ...string) string {
	return string(v.GetStringBytes(keys...))
}

// Time returns the ISO 8601 time, or the Unix milliseconds, at a path of
// keys, or the zero time. One that names no zone is in UTC.
func Time(v *fastjson.Value, keys ...string) time.Time {
	if ms := v.GetInt64(keys...); ms > 0 {
		return time.UnixMilli(ms)
	}
	text := strings.ToUpper(strings.Replace(String(v, keys...), " ", "T", 1))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// Strings joins every string value under v, one to a line, without the keys.
func Strings(v *fastjson.Value) string {
	var out strings.Builder
	var walk func(*fastjson.Value)
	walk = func(v *fastjson.Value) {
		if text := v.GetStringBytes(); len(text) > 0 {
			if out.Len() > 0 {
				out.WriteByte('\n')
			}
			out.Write(text)
		}
		for _, item := range v.GetArray() {
			walk(item)
		}
		v.GetObject().Visit(func(_ []byte, item *fastjson.Value) { walk(item) })
	}
	walk(v)
	return out.String()
}

// Unescape resolves the JSON escapes in text, which need not be valid JSON.
// What is not an escape stays as it is.
func Unescape(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 || at == len(text)-1 {
			out.WriteString(text)
			return out.String()
		}
		out.WriteString(text[:at])
		text = text[at:]
		longestEscape := text[:min(len(text), 2*unitEscapeSize)]
		if r, size := unicodeEscape([]byte(longestEscape)); size > 0 {
			out.WriteRune(r)
			text = text[size:]
		} else if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			out.WriteByte("\"\\/\b\f\n\r\t"[i])
			text = text[2:]
		} else {
			out.WriteByte('\\')
			text = text[1:]
		}
	}
}

// unitEscapeSize is the length of the escape for one UTF-16 code unit.
const unitEscapeSize = len(`\u0000`)

// unicodeEscape decodes the \u escape, or pair of them, that starts text.
// A lone surrogate is returned as it is. Size is 0 when there is no escape.
func unicodeEscape(text []byte) (r rune, size int) {
	first, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	if second, ok := codeUnit(text[unitEscapeSize:]); ok {
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 2 * unitEscapeSize
		}
	}
	return first, unitEscapeSize
}

// codeUnit decodes the one \u escape that starts text, and reports whether there is one.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < unitEscapeSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:unitEscapeSize]), 16, 16)
	return rune(unit), err == nil
}

// withoutLoneSurrogates returns text with each escaped lone surrogate replaced by U+FFFD. It never
// changes text itself. Clients write such escapes when they cut a string inside an emoji, and the
// parser would leave the escape in the text or swallow the character after it.
func withoutLoneSurrogates(text []byte) []byte {
	copied := false
	for at := 0; ; {
		next := indexUnicodeEscape(text[at:])
		if next < 0 {
			return text
		}
		at += next
		r, size := unicodeEscape(text[at:])
		if size == 0 || escaped(text, at) {
			size = len(`\u`)
		} else if utf16.IsSurrogate(r) {
			if !copied {
				text = bytes.Clone(text)
				copied = true
			}
			copy(text[at:], `\ufffd`)
		}
		at += size
	}
}

// MayHold reports whether a line of JSON could hold text once decoded. It looks
// for each word, which JSON can spell differently only with \u.
func MayHold(line, text []byte) bool {
	for word := range bytes.FieldsFuncSeq(text, separatesWords) {
		if !bytes.Contains(line, word) {
			return indexUnicodeEscape(line) >= 0
		}
	}
	return true
}

// separatesWords reports whether r is an ASCII character other than a letter or digit.
func separatesWords(r rune) bool {
	return r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// indexUnicodeEscape returns the index of the first `\u` in text, or -1. It tests sixteen places at
// a time, because bytes.Index slows down at each backslash, and source code in JSON is full of them.
func indexUnicodeEscape(text []byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	at := bytes.IndexByte(text, '\\')
	if at < 0 {
		return -1
	}
	for rest := text[at:]; len(rest) > 16; rest = rest[16:] {
		// A byte of low or high is zero where a backslash is followed by a u.
		low := (binary.LittleEndian.Uint64(rest) ^ ones*'\\') | (binary.LittleEndian.Uint64(rest[1:]) ^ ones*'u')
		high := (binary.LittleEndian.Uint64(rest[8:]) ^ ones*'\\') | (binary.LittleEndian.Uint64(rest[9:]) ^ ones*'u')
		if ((low-ones)&^low|(high-ones)&^high)&highBits != 0 { // some byte is zero
			break
		}
		at += 16
	}
	if next := bytes.Index(text[at:], []byte(`\u`)); next >= 0 {
		return at + next
	}
	return -1
}
