package claude

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/hooks"
)

func turnEndsIn(lines []byte) []time.Time {
	return Client{}.TurnEnds(func(yield func(*transcript.Record) bool) {
		Client{}.Read(transcript.Location{Role: transcript.Main}, lines, yield)
	})
}

func TestTurnEnds(t *testing.T) {
	const text = `"content":[{"type":"text","text":"words"}]`
	records := map[string]string{
		"prompt":    `"type":"user","message":{"content":"go"}`,
		"esc":       `"type":"user","message":{"content":"[Request interrupted by user]"}`,
		"final":     `"type":"assistant","message":{"stop_reason":"end_turn",` + text + `}`,
		"preamble":  `"type":"assistant","message":{"stop_reason":"tool_use",` + text + `}`,
		"streaming": `"type":"assistant","message":{"stop_reason":null,` + text + `}`,
		"bare":      `"type":"assistant","message":{` + text + `}`,
		"call":      `"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{}}]}`,
		"error":     `"type":"assistant","isApiErrorMessage":true,"message":{` + text + `}`,
		"synthetic": `"type":"assistant","message":{"model":"<synthetic>",` + text + `}`,
		"subagent":  `"type":"assistant","isSidechain":true,"message":{"stop_reason":"end_turn",` + text + `}`,
		"note":      `"type":"system","subtype":"turn_duration"`,
	}
	// Each record is dated by its position, counted from 0.
	for kinds, want := range map[string][]int{
		"prompt final note":             {1},
		"prompt final prompt final":     {1, 3},
		"prompt final prompt preamble":  {1},
		"prompt bare":                   {1},
		"prompt bare call":              nil,
		"prompt streaming":              nil,
		"prompt streaming prompt":       {1},
		"prompt streaming esc prompt":   nil,
		"prompt error prompt synthetic": nil,
		"prompt call subagent":          nil,
	} {
		var lines []byte
		for i, kind := range strings.Fields(kinds) {
			lines = fmt.Appendf(lines, `{"uuid":"%d","timestamp":"2026-03-01T10:00:%02[1]dZ",%s}`+"\n", i, records[kind])
		}
		var got []int
		for _, end := range turnEndsIn(lines) {
			got = append(got, end.Second())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: turns end at %v, want %v", kinds, got, want)
		}
	}
}

func TestRejectedEventsGoByTheReleasesInUse(t *testing.T) {
	record := func(release string, daysAgo int) string {
		return fmt.Sprintf(`{"version":%q,"timestamp":%q}`, release, time.Now().AddDate(0, 0, -daysAgo).Format(time.RFC3339))
	}
	longLine := `{"padding":"` + strings.Repeat("x", 100<<10) + `"}`
	for name, c := range map[string]struct {
		transcripts []string
		want        string
	}{
		"none":                     {nil, ""},
		"numbers, not text":        {[]string{record("2.1.100", 0), record("10.0.0", 0)}, ""},
		"one of two is old":        {[]string{record("2.1.78", 0), record("2.1.9", 29)}, "2.1.9"},
		"the old one is long gone": {[]string{record("2.1.78", 0), record("2.1.9", 31)}, ""},
		"the last one used is old": {[]string{record("2.1.78", 90), record("2.1.9", 60)}, "2.1.9"},
		"upgraded in mid-session":  {[]string{record("2.1.9", 1) + "\n" + record("2.1.78", 0)}, ""},
		"before a long line":       {[]string{record("2.0.1", 0) + "\n" + longLine + "\n"}, "2.0.1"},
		"saved on Windows":         {[]string{"\ufeff" + record("2.0.1-beta", 0) + "\r\n\r\n"}, "2.0.1-beta"},
	} {
		dir := t.TempDir()
		for i, content := range c.transcripts {
			writeTranscript(t, dir, i, []byte(content))
		}
		events, release := Client{}.RejectedEvents(dir)
		if release != c.want || slices.Contains(events, stopFailure) != (c.want != "") {
			t.Errorf("%s: %q rejects %q, want the release %q", name, release, events, c.want)
		}
	}
}

func writeTranscript(t *testing.T, configDir string, number int, content []byte) {
	t.Helper()
	folder := filepath.Join(configDir, "projects", "-src")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%d.jsonl", number)), content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// FuzzHookEvidence checks that no input makes the readers behind the hooks panic, or find what is not in it.
func FuzzHookEvidence(f *testing.F) {
	f.Add([]byte(`{"hook_event_name":"SessionStart","version":"1.2.3"}`))
	f.Add([]byte(`{"type":"assistant","uuid":"1","timestamp":"2026-03-01T10:00:00Z","message":{"content":"x"}}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		writeTranscript(t, dir, 0, data)
		_, release := Client{}.RejectedEvents(dir)
		event := hooks.ReadInput(bytes.NewReader(data)).Event
		if slices.ContainsFunc(turnEndsIn(data), time.Time.IsZero) {
			t.Error("a turn ended at no time")
		}
		if bytes.Contains(data, []byte(`\`)) {
			return // an escape can spell anything
		}
		if event == hooks.SessionStart && !bytes.Contains(data, []byte(event)) || !bytes.Contains(data, []byte(release)) {
			t.Errorf("read the event %q and the release %q", event, release)
		}
	})
}
