package snapshot_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"scrollback/archive"
	"scrollback/objects"
)

// image returns size bytes of base64, which compress to three quarters.
func (w *world) image(size int) string {
	raw := make([]byte, size*3/4)
	for i := range raw {
		raw[i] = byte(w.rng.Uint32())
	}
	return base64.StdEncoding.EncodeToString(raw)
}

// imageLine returns a record with some images, whose offsets differ from those in any other.
func (w *world) imageLine(images ...string) []byte {
	w.records++
	line := fmt.Appendf(nil, `{"type":"user","uuid":"r%d","message":{"content":[{"type":"text","text":%q}`, w.records, w.text(w.rng.IntN(3000)))
	for _, image := range images {
		line = fmt.Appendf(line, `,{"type":"image","source":{"type":"base64","data":%q}}`, image)
	}
	return append(line, "]}}\n"...)
}

func (w *world) storeSize() int64 {
	size, err := objects.At(w.into).Size()
	w.must(err)
	return size
}

func TestARepeatedImageIsStoredOnceWithAReplica(t *testing.T) {
	for _, c := range []struct {
		name                string
		size, files, copies int
		between             bool // there are snapshots between the copies
	}{
		{"in one snapshot", 1_000_000, 1, 8, false},
		{"with snapshots between", 1_000_000, 1, 8, true},
		{"longer than a chunk", 1_400_000, 1, 6, false},
		{"in a chunk that grows", 200_000, 1, 12, true},
		{"in many files", 200_000, 12, 12, false},
		{"with a short end in the next chunk", 1_090_000, 1, 12, false},
		{"small, in many files", 50_000, 12, 12, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, 20)
			image := w.image(c.size)
			contents := map[string][]byte{}
			var stored int64
			for i := range c.copies {
				path := transcriptPath(fmt.Sprint("s", i%c.files))
				contents[path] = append(contents[path], w.imageLine(image)...)
				w.write(path, contents[path])
				if c.between || i == c.copies-1 {
					stored += w.snapshot().BytesStored
				}
			}
			// Two copies come to one and a half times its size.
			if stored < int64(c.size)*14/10 || stored > int64(c.size)*7/4+20_000 {
				t.Errorf("%d copies of %d bytes took %d", c.copies, c.size, stored)
			}
			for path, content := range contents {
				if !bytes.Equal(w.lastSeen(path), content) {
					t.Errorf("%s is not as it was", path)
				}
			}
		})
	}
}

func TestImagesFromManyChunksAreStoredTogetherOnlyOnce(t *testing.T) {
	w := newWorld(t, 21)
	var images []string
	var content []byte
	for range 8 {
		images = append(images, w.image(120_000))
		content = slices.Concat(content, w.imageLine(images[len(images)-1]), w.turns("s", 420_000))
	}
	// A client writes its whole history at each compaction. The first copy has more bases than fit.
	var stored []int64
	var afterFirst int64
	for i := range 8 {
		content = append(content, w.imageLine(images...)...)
		w.write(transcriptPath("s"), content)
		stored = append(stored, w.snapshot().BytesStored)
		if i > 0 {
			afterFirst += stored[i]
		}
	}
	// The replicas hold the images and some turns beside them, and after them a copy costs next to nothing.
	if oneCopy := int64(8 * 120_000 * 3 / 4); afterFirst > 2*oneCopy || slices.Max(stored[5:]) > 20_000 {
		t.Errorf("the copies took %d bytes", stored)
	}
	if !bytes.Equal(w.lastSeen(transcriptPath("s")), content) {
		t.Error("the file is not as it was")
	}
}

func TestAnImageAmongTurnsIsStoredOnce(t *testing.T) {
	w := newWorld(t, 23)
	const size = 300_000
	image := w.image(size)
	var content []byte
	for i := range 8 {
		turns := w.turns("s", w.rng.IntN(600_000))
		content = slices.Concat(content, turns, w.imageLine(image))
		w.write(transcriptPath("s"), content)
		// The turns compress to a little over half. The fourth copy brings the replica.
		if stored := w.snapshot().BytesStored; i != 0 && i != 3 && stored > int64(len(turns))*6/10+10_000 {
			t.Errorf("copy %d took %d bytes, with turns of %d", i+1, stored, len(turns))
		}
	}
	if !bytes.Equal(w.lastSeen(transcriptPath("s")), content) {
		t.Error("the file is not as it was")
	}
}

func TestForgettingTheFirstCopyKeepsTheOthersSmall(t *testing.T) {
	w := newWorld(t, 22)
	const size = 600_000
	image := w.image(size)
	first := w.imageLine(image)
	w.write(transcriptPath("first"), first)
	w.snapshot()
	var content []byte
	for range 10 {
		content = append(content, w.imageLine(image)...)
	}
	w.write(transcriptPath("later"), content)
	w.snapshot()

	writer, err := archive.Lock(w.into)
	w.must(err)
	plan, err := writer.PlanForget(archive.Selection{IDs: []string{"first"}})
	w.must(err)
	w.must(errors.Join(writer.Forget(plan), writer.Close()))

	a := w.open()
	if _, err := a.Objects().Get(objects.Sum(first), nil); !errors.Is(err, objects.ErrDamaged) {
		t.Errorf("reading the forgotten base gives %v", err)
	}
	catalog, err := os.ReadFile(filepath.Join(w.into, "cache", "catalog"))
	w.must(err)
	if id := objects.Sum(first); bytes.Contains(catalog, id[:8]) {
		t.Error("the catalog still names the forgotten base")
	}
	if stored := w.storeSize(); stored < size*14/10 || stored > 3*size {
		t.Errorf("the store has %d bytes", stored)
	}
	if report, err := a.Verify(nil); err != nil || !report.Clean() || !bytes.Equal(w.lastSeen(transcriptPath("later")), content) {
		t.Errorf("the other copies are not as they were: %v", err)
	}
}
