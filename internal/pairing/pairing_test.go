package pairing

import (
	"fmt"
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	// In a script "a(" is a call with the id a, and "a)" its result. Pairs are given by their positions.
	for script, want := range map[string]string{
		"a( b( b) a)": "1-2 0-3",
		"a) a(":       "1-0",
		"a( a( a)":    "0-2 1-2",
		"a( a) a) a(": "0-1",
		"a( a) a( a)": "0-1 2-3",
		"b) a) a( b)": "2-1 unpaired b at 0",
		") (":         "",
	} {
		var table Table[int, int]
		var got []string
		for at, word := range strings.Fields(script) {
			id, isCall := strings.CutSuffix(word, "(")
			if !isCall {
				for _, call := range table.Result(strings.TrimSuffix(word, ")"), at) {
					got = append(got, fmt.Sprint(call, "-", at))
				}
			} else if result, ok := table.Call(id, at); ok {
				got = append(got, fmt.Sprint(at, "-", result))
			}
		}
		for id, at := range table.Unpaired() {
			got = append(got, fmt.Sprint("unpaired ", id, " at ", at))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}
