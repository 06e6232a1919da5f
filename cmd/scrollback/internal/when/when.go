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
	agePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+(?:\.\d+)?)[ .]*([a-z]+)(?:[ .]ago)?$`) })
	dayOrMonth = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}$`) })
)

// Parse reads a date, an RFC 3339 time, an age such as "3d", "today" or
// "yesterday". A date or month is a span, so it returns a first and a last
// moment. What names no zone is in now's.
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
		if age := count * float64(unit(match[2])); age < float64(200*365*day) {
			return now.Add(-time.Duration(age)), now.Add(-time.Duration(age)), nil
		}
		return first, last, fmt.Errorf("%q is more than 200 years", text)
	}
	parse := func(layouts ...string) bool {
		for _, layout := range layouts {
			if first, err = time.ParseInLocation(layout, strings.ToUpper(words), now.Location()); err == nil {
				return true
			}
		}
		return false
	}
	switch {
	case parse("2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "Jan 2, 2006", "January 2 2006", "January 2, 2006"):
		return first, lastMoment(first, 0, 1), nil
	case parse("2006-1", "Jan 2006", "January 2006"):
		return first, lastMoment(first, 1, 0), nil
	case parse(time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700", "2006-01-02T15:04:05-0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02 15:04:05"):
		return first, first, nil
	case parse("2006-01-02T15:04", "2006-01-02 15:04"):
		return first, first.Add(time.Minute - time.Nanosecond), nil
	case dayOrMonth().MatchString(words):
		return first, last, fmt.Errorf("%q could be day-first or month-first; write the year first, as in 2026-03-31", text)
	case strings.HasSuffix(strings.TrimSuffix(words, " ago"), "m"):
		return first, last, fmt.Errorf("in %q, m could be minutes or months; write min or mo", text)
	}
	return first, last, fmt.Errorf("%q is not a time; try 2026-03-31, 2026-03-31T14:00:00Z, 12h, 3d, 2w, 6mo or yesterday", text)
}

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
