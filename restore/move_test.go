package restore

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"scrollback/archive"
)

// However the content is cut into writes, each line is changed once and every line end stays.
func TestMovedLinesKeepTheirEnds(t *testing.T) {
	const content = "cwd=/old\r\n\n\x00\x00cwd=/old/api\nlast /old"
	step := Step{moving: &lineMove{func(line []byte) []byte { return bytes.ReplaceAll(line, []byte("/old"), []byte("/new/old")) }}}
	rng := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		var moved strings.Builder
		err := step.writeMoved(&moved, func(w io.Writer) error {
			_, err := io.CopyBuffer(w, io.LimitReader(strings.NewReader(content), 100), make([]byte, 1+rng.IntN(20)))
			return err
		})
		if want := strings.ReplaceAll(content, "/old", "/new/old"); err != nil || moved.String() != want {
			t.Fatalf("got %q, %v", moved.String(), err)
		}
	}
}

func TestComparer(t *testing.T) {
	for disk, want := range map[string]archive.Relation{
		"abcd": archive.Same, "abc": archive.Shorter, "": archive.Shorter, "abxd": archive.Diverged, "x": archive.Diverged,
	} {
		c := comparer{disk: strings.NewReader(disk)}
		for _, piece := range []string{"ab", "cd"} {
			if _, err := io.WriteString(&c, piece); err != nil {
				t.Fatal(err)
			}
		}
		if c.relation != want {
			t.Errorf("%q stands to abcd as %v, want %v", disk, c.relation, want)
		}
	}
}
