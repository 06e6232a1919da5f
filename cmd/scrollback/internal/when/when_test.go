package when

import (
	"strings"
	"testing"
	"time"
)

var now = time.Date(2026, 3, 15, 12, 0, 0, 0, time.FixedZone("", 2*60*60))

func TestParse(t *testing.T) {
	for want, spellings := range map[string][]string{
		"03-01 00:00 to 03-01 23:59": {"2026-03-01", " 2026/3/1 ", "20260301", "1 mar 2026", "March 1, 2026"},
		"02-01 00:00 to 02-28 23:59": {"2026-02", "feb 2026"},
		"03-14 00:00 to 03-14 23:59": {"yesterday", "Yesterday"},
		"03-12 12:00 to 03-12 12:00": {"3d", "3D", "3 days ago", "3.days.ago", "72h", "2026-03-12T10:00:00Z", "2026-03-12t12:00:00+02:00", "2026-03-12 12:00"},
		"03-01 12:00 to 03-01 12:00": {"2w", "2 weeks"},
		"03-15 11:30 to 03-15 11:30": {"30min", "0.5h", "1800s"},
	} {
		for _, text := range spellings {
			first, last, err := Parse(text, now)
			if got := first.In(now.Location()).Format("01-02 15:04") + " to " + last.In(now.Location()).Format("01-02 15:04"); err != nil || got != want {
				t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"01/02/2026": "day-first or month-first", "6m": "minutes or months", "90": "not a time", "2026-02-30": "not a time", "-3d": "not a time", "999y": "200 years",
	} {
		if _, _, err := Parse(text, now); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("3 days ago")
	f.Add("2026-03")
	f.Fuzz(func(t *testing.T, text string) {
		if first, last, err := Parse(text, now); err == nil && last.Before(first) {
			t.Fatalf("%q ends before it starts", text)
		}
	})
}
