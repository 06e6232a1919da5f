package anypath

import "strings"

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// EscapeGlob returns the pattern that matches only path.
func EscapeGlob(path string) string { return globEscaper.Replace(path) }
