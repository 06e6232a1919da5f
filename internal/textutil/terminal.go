package textutil

import (
	"regexp"
	"strings"
	"sync"
)

// terminalCode matches a control sequence (colour, cursor), a command (title, link), or a short escape.
var terminalCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z]|[78=>DEMc])`)
})

// DropTerminalCodes returns a program's output without the codes that colour it or move the cursor.
// Other control characters stay, so the result is not yet safe to print.
func DropTerminalCodes(output string) string {
	if strings.Contains(output, "\x1b") {
		output = terminalCode().ReplaceAllLiteralString(output, "")
	}
	return output
}
