// Package textutil holds the operations on text that package strings lacks.
package textutil

import "unicode/utf8"

// Clip returns at most the first n characters of text, and whether there were more.
func Clip(text string, n int) (start string, clipped bool) {
	if len(text) <= n { // no character is less than a byte
		return text, false
	}
	for at := range text {
		if n <= 0 {
			return text[:at], true
		}
		n--
	}
	return text, false
}

// Last returns at most the last n characters of text.
func Last(text string, n int) string {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	return text[start:]
}
