package decode

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// LeadingElement finds an element that starts text, after any white space, and that is closed.
// It returns the tag's name and the element's length, or "" and 0 if the tag is not among known.
func LeadingElement(text string, known []string) (tag string, length int) {
	const longestTag = 64
	start := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	opening, found := strings.CutPrefix(text[start:], "<")
	if !found {
		return "", 0
	}
	nameEnd := strings.IndexAny(opening[:min(len(opening), longestTag)], "> \n")
	if nameEnd < 0 || !slices.Contains(known, opening[:nameEnd]) {
		return "", 0
	}
	tag = opening[:nameEnd]
	closing := "</" + tag + ">"
	at := strings.Index(text, closing)
	if at < 0 {
		return "", 0
	}
	return tag, at + len(closing)
}

// Between returns the trimmed text from the first opening to the closing after it.
func Between(text, opening, closing string) string {
	_, rest, _ := strings.Cut(text, opening)
	inner, _, _ := strings.Cut(rest, closing)
	return strings.TrimSpace(inner)
}

// HasAnyPrefix reports whether text starts with one of prefixes.
func HasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// FirstLine returns text up to its first line feed.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// BaseName returns the last element of a Unix or Windows path.
func BaseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// Dashed returns text with a dash for all but ASCII letters and digits, as JavaScript gives it: one for each UTF-16
// code unit. Several clients name a project's folder so.
func Dashed(text string) string {
	var dashed []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit >= '0' && unit <= '9' || unit >= 'A' && unit <= 'Z' || unit >= 'a' && unit <= 'z' {
			dashed = append(dashed, byte(unit))
		} else {
			dashed = append(dashed, '-')
		}
	}
	return string(dashed)
}
