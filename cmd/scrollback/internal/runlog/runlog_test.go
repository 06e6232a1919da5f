package runlog

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheLogIsBoundedAndKeepsTheNewest(t *testing.T) {
	log := In(t.TempDir())
	const total = 200
	for i := range 2 * total { // each twice
		if err := log.Fail("snapshot", fmt.Errorf("%d\n%s", i/2, strings.Repeat("é", 5000))); err != nil {
			t.Fatal(err)
		}
	}
	failures, bytes := log.Failures(), 0
	for i, f := range failures {
		if bytes += len(f.Message); !strings.HasPrefix(f.Message, fmt.Sprint(total-len(failures)+i, " é")) {
			t.Fatalf("failure %d of %d is %.20q", i, len(failures), f.Message)
		}
	}
	if bytes < maxBytes/2 || bytes > 2*(maxBytes+maxMessage) {
		t.Fatalf("the log holds %d bytes", bytes)
	}
}
