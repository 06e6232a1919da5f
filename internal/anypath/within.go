package anypath

import "strings"

// Within reports whether path is dir or lies below it. Both kinds of slash divide names.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimRight(dir, `/\`))
	return ok && path != "" && (rest == "" || rest[0] == '/' || rest[0] == '\\')
}
