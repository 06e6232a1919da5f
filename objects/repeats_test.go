package objects

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"scrollback/internal/anchors"
)

func image(rng *rand.Rand, size int) []byte {
	return base64.StdEncoding.AppendEncode(nil, noise(rng, size*3/4))
}

// filler returns about size bytes of one of the kinds for which the compressor has a kind of block.
func filler(rng *rand.Rand, size int) (data []byte) {
	switch rng.IntN(4) {
	case 0:
		return noise(rng, size)
	case 1:
		return make([]byte, size)
	case 2: // with the distances that a frame starts out remembering
		return bytes.Repeat(noise(rng, []int{1, 4, 8}[rng.IntN(3)]), size/8)
	}
	for len(data) < size {
		data = fmt.Appendf(data, "line %d of the text\n", rng.IntN(1000))
	}
	return data
}

// holdsAll reports whether the first of some frames is of content's size.
func holdsAll(frames, content []byte) bool {
	var first zstd.Header
	return first.Decode(frames) == nil && first.FrameContentSize == uint64(len(content))
}

func TestRepeatsCostNothingAndReadBackExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(30, 0))
	var bases []Base
	for range 3 {
		content := image(rng, 400_000)
		bases = append(bases, Base{ID: Sum(content), Content: content})
	}
	for round := range 30 {
		var content []byte
		var used []ID
		own := 0
		for range 1 + rng.IntN(3) {
			between := filler(rng, []int{0, 1, 300, 140_000}[rng.IntN(4)])
			base := bases[rng.IntN(len(bases))]
			size := []int{128<<10 - 1, 128 << 10, 128<<10 + 1, 100_000 + rng.IntN(300_000), 400_000}[rng.IntN(5)]
			start := rng.IntN(len(base.Content) - size + 1)
			content = slices.Concat(content, between, base.Content[start:start+size])
			own += len(between)
			used = append(used, base.ID)
		}
		object, err := new(RepeatEncoder).Encode(Sum(content), content, anchors.Find(content), bases...)
		must(t, err)
		got, err := object.Decode(func(id ID) ([]byte, error) {
			if !slices.Contains(used, id) {
				t.Errorf("round %d rests on a base that it has nothing of", round)
			}
			return bases[slices.IndexFunc(bases, func(b Base) bool { return b.ID == id })].Content, nil
		})
		// Tools that take a dictionary may give it only to a first frame.
		if _, frame, _ := parseEncoding(object.Encoded); !holdsAll(frame, content) {
			t.Errorf("round %d is not one frame", round)
		}
		if err != nil || !bytes.Equal(got, content) || len(object.Encoded) > own+1000 {
			t.Fatalf("round %d: %d bytes of its own took %d, and reading gives %v", round, own, len(object.Encoded), err)
		}
	}
}

func TestADroppedBaseHasAnHeirWithAReplica(t *testing.T) {
	rng := rand.New(rand.NewPCG(31, 0))
	s := newStore(t)
	picture := image(rng, 200_000)
	base, err := s.Base(put(t, s, picture))
	must(t, err)
	want := map[ID][]byte{}
	var keep []ID
	for range 6 {
		content := slices.Concat(noise(rng, 100), picture)
		object, err := new(RepeatEncoder).Encode(Sum(content), content, anchors.Find(content), base)
		must(t, err)
		_, err = s.Put([]Object{object})
		must(t, err)
		want[object.ID] = content
		keep = append(keep, object.ID)
	}
	must(t, s.Rewrite(keep, nil, false))
	wantContent(t, s, want)
	if replicated, err := s.HasSpare(keep[0]); !replicated || err != nil {
		t.Errorf("the heir has no replica: %v", err)
	}
	for _, id := range keep[1:] {
		object, err := s.Object(id)
		if err != nil || !slices.Equal(object.Bases(), keep[:1]) {
			t.Errorf("a copy rests on %v: %v", object.Bases(), err)
		}
	}
}
