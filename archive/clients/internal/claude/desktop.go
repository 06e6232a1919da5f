package claude

import (
	"bytes"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"scrollback/internal/osutil"
)

// RetentionDaysOf returns how many days the client keeps the transcript at path, or 0 for no limit.
// It keeps those of Claude Desktop and Cowork until the app releases them, or up to a ceiling of their own.
func (c Client) RetentionDaysOf(path string, settings []byte) int {
	days, _ := c.RetentionDays(settings)
	if !slices.Contains([]string{"claude-desktop", "claude-desktop-3p", "local-agent"}, lastEntrypoint(path)) {
		return days
	}
	if released, _ := osutil.Exists(strings.TrimSuffix(path, ".jsonl") + ".desktop-released.json"); released {
		return days
	}
	ceiling := lookUp(settings, "desktopSessionCleanupPeriodDays").Num
	if ceiling < 1 {
		return 0
	}
	return max(days, int(min(ceiling, math.MaxInt32)))
}

// lastEntrypoint returns the name of the app that wrote the end of the transcript at path, or "".
func lastEntrypoint(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	const tailSize, field = 64 << 10, `"entrypoint":"`
	_, _ = file.Seek(-tailSize, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(file)             // any part will do
	at := bytes.LastIndex(tail, []byte(field))
	if at < 0 {
		return ""
	}
	name, _, _ := bytes.Cut(tail[at+len(field):], []byte(`"`))
	return string(name)
}
