// Package textutil holds the operations on text that package strings lacks.
package textutil

// Clip returns at most the first n characters of text, and whether there were more.
func Clip(text string, n int) (start string, clipped bool) {
	for at := range text {
		if n <= 0 {
			return text[:at], true
		}
		n--
	}
	return text, false
}
