package evidence

import (
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// A diff of two texts must turn the first into the second, and no text may upset the parser.
func FuzzApplyUnifiedDiff(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nB\nc\n")
	f.Add("a\r\nb", "a\r\nb\r\n")
	f.Add("", "new")
	f.Add("1\n2\n3\n4\n5\n6\n7\n8\n9\n\n", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n")
	f.Add("a\n", "@@ -9223372036854775807,1 +1 @@\n-a\n@@ --1\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		ApplyUnifiedDiff(before, after)
		got, fits := ApplyUnifiedDiff(before, udiff.Unified("before", "after", before, after))
		if before != after && (!fits || got != after) {
			t.Errorf("got %q, %v; want %q", got, fits, after)
		}
	})
}
