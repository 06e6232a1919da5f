// Package when reads times as people type them, and writes them as they like to read them.
package when

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const day = 24 * time.Hour

var (
	// agePattern matches "3d", "1.5 hours" and "2.weeks.ago".
	agePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d+(?:\.\d+)?)[ .]*([a-z]+)(?:[ .]ago)?$`)
	})
	// ambiguousDate matches a date that could start with the day or the month.
	ambiguousDate = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}$`)
	})
)

// The layouts that Parse accepts, by the span of time that they name.
var (
	monthLayouts = []string{"2006-1", "Jan 2006", "January 2006"}
	dayLayouts   = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006",
		"Jan 2 2006", "Jan 2, 2006", "January 2 2006", "January 2, 2006",
	}
	minuteLayouts = []string{"2006-01-02T15:04", "2006-01-02 15:04"}
	momentLayouts = []string{
		time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700", "2006-01-02T15:04:05-0700",
		"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02 15:04:05",
	}
)

// Parse reads a date, an RFC 3339 time, an age such as "3d", "today" or
// "yesterday". A date or a month is a span, so it returns a first and a last
// moment. A time without a zone is taken to be in that of now.
func Parse(text string, now time.Time) (first, last time.Time, err error) {
	words := strings.ToLower(strings.Join(strings.Fields(text), " "))
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch words {
	case "now":
		return now, now, nil
	case "today":
		return midnight, lastMoment(midnight, 0, 1), nil
	case "yesterday":
		return midnight.AddDate(0, 0, -1), midnight.Add(-time.Nanosecond), nil
	}
	if match := agePattern().FindStringSubmatch(words); match != nil && unit(match[2]) != 0 {
		count, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
		age := count * float64(unit(match[2]))
		if age >= float64(200*365*day) {
			return time.Time{}, time.Time{}, fmt.Errorf("%q is more than 200 years", text)
		}
		moment := now.Add(-time.Duration(age))
		return moment, moment, nil
	}
	if start, ok := parseAny(dayLayouts, words, now.Location()); ok {
		return start, lastMoment(start, 0, 1), nil
	}
	if start, ok := parseAny(monthLayouts, words, now.Location()); ok {
		return start, lastMoment(start, 1, 0), nil
	}
	if moment, ok := parseAny(momentLayouts, words, now.Location()); ok {
		return moment, moment, nil
	}
	if start, ok := parseAny(minuteLayouts, words, now.Location()); ok {
		return start, start.Add(time.Minute - time.Nanosecond), nil
	}
	return time.Time{}, time.Time{}, explainRefusal(text, words)
}

// parseAny reads words by the first of layouts that fits.
func parseAny(layouts []string, words string, zone *time.Location) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, strings.ToUpper(words), zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// explainRefusal says why text, whose plain form is words, is not a time.
func explainRefusal(text, words string) error {
	switch {
	case ambiguousDate().MatchString(words):
		return fmt.Errorf("%q could be day-first or month-first; write the year first, as in 2026-03-31", text)
	case strings.HasSuffix(strings.TrimSuffix(words, " ago"), "m"):
		return fmt.Errorf("in %q, m could be minutes or months; write min or mo", text)
	}
	return fmt.Errorf("%q is not a time; try 2026-03-31, 2026-03-31T14:00:00Z, 12h, 3d, 2w, 6mo or yesterday", text)
}

// unit returns the length of the unit of time that word names, or 0.
func unit(word string) time.Duration {
	if word != "s" {
		word = strings.TrimSuffix(word, "s")
	}
	switch word {
	case "s", "sec", "second":
		return time.Second
	case "min", "minute":
		return time.Minute
	case "h", "hr", "hour":
		return time.Hour
	case "d", "day":
		return day
	case "w", "wk", "week":
		return 7 * day
	case "mo", "month":
		return 30 * day
	case "y", "yr", "year":
		return 365 * day
	}
	return 0
}

// Minute writes a time in the local zone, or "-" for the zero time.
func Minute(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04")
}

// lastMoment returns the end of the span that starts at first, and lasts so many months and days.
func lastMoment(first time.Time, months, days int) time.Time {
	return first.AddDate(0, months, days).Add(-time.Nanosecond)
}

// ForJSON returns t for a JSON field: in UTC, or nil if it is unknown or JSON cannot hold it.
func ForJSON(t time.Time) *time.Time {
	t = t.UTC()
	if t.IsZero() || t.Year() > 9999 || t.Year() < 0 {
		return nil
	}
	return &t
}
