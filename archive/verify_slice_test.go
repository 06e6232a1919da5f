package archive

import (
	"fmt"
	"testing"
	"time"

	"scrollback/internal/findings"
)

func TestSlicesReadEveryFileWeekly(t *testing.T) {
	const size = 100 << 30
	for name, awake := range map[string]func(time.Time) bool{
		"a server": func(time.Time) bool { return true },
		"a laptop at work": func(now time.Time) bool {
			return now.Hour() >= 9 && now.Hour() < 17 && now.Weekday() != time.Saturday && now.Weekday() != time.Sunday
		},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
			lastRead := map[FileKey]time.Time{}
			for i := range 200 {
				lastRead[FileKey{"claude", fmt.Sprint("file", i)}] = start
			}
			var record findings.Record
			reads := 0
			for now := start; now.Before(start.AddDate(0, 0, 28)); now = now.Add(time.Hour) {
				if !awake(now) {
					continue
				}
				next := sliceAfter(record, size, now)
				for key, last := range lastRead {
					if now.Sub(last) > 7*24*time.Hour {
						t.Fatalf("on %v, %s was last read on %v", now, key.Key, last)
					}
					if next.includes(key) {
						lastRead[key] = now
						reads++
					}
				}
				next.markDone(&record, now)
			}
			if reads > 8*len(lastRead) || record.LastFullCheck.Before(start.AddDate(0, 0, 21)) {
				t.Fatalf("%d reads in four weeks, and the last full check on %v", reads, record.LastFullCheck)
			}
		})
	}
}

func TestASmallArchiveIsReadWholeEveryTime(t *testing.T) {
	now := time.Now()
	if next := sliceAfter(findings.Record{LastSlice: now}, leastSliceBytes, now); next.length < 1 {
		t.Fatalf("the slice is %v", next)
	}
}
