package objects

import (
	"bytes"
	"slices"
	"sync"

	"scrollback/internal/anchors"
)

// A compressor takes far longer to learn a large base than to compress a chunk,
// and a reader gains nothing by that where the chunk only repeats long runs of the
// base. So such runs are found by their anchors, and only the rest is compressed.

// shortestRun is the size of the shortest run that is taken from a base.
const shortestRun = 1 << 10

// A run is a part of some content that a base has too.
type run struct {
	start, size int
	base        int // its position among the bases
	baseStart   int
}

func (r run) end() int { return r.start + r.size }

// A RepeatEncoder encodes content that repeats long lines of its bases. It remembers the anchors of
// each base, since one base often serves many objects. The zero value is ready, and is safe for concurrent use.
type RepeatEncoder struct {
	mu      sync.Mutex
	anchors map[ID][]anchors.Anchor
}

// Encode is like the function Encode, for content that repeats long lines of bases, or
// starts with one of them. It is much faster, and finds no other likeness.
// It looks for repeats around found, which are anchors in content.
// The result rests only on the bases that it takes something from.
func (e *RepeatEncoder) Encode(id ID, content []byte, found []anchors.Anchor, bases ...Base) (Object, error) {
	runs := e.findRuns(content, found, bases)
	delta := header{form: formDelta, size: len(content), cost: max(stepCost, len(content)>>10)}
	startInDictionary := make([]int, len(bases))
	dictionarySize := 0
	for i, base := range bases {
		if slices.ContainsFunc(runs, func(r run) bool { return r.base == i }) {
			delta.bases = append(delta.bases, base.ID)
			delta.cost += base.cost
			startInDictionary[i] = dictionarySize
			dictionarySize += len(base.Content)
		}
	}
	if len(runs) == 0 || len(delta.bases) > mostBases || delta.cost > maxCost || len(content) > MaxSize {
		return Encode(id, content)
	}

	frame := startFrame(delta.encode(), len(content))
	done := 0
	for _, r := range runs {
		if err := frame.compress(content[done:r.start]); err != nil {
			return Object{}, err
		}
		frame.copy(r.size, dictionarySize-(startInDictionary[r.base]+r.baseStart)+r.start)
		done = r.end()
	}
	if err := frame.compress(content[done:]); err != nil {
		return Object{}, err
	}
	object := Object{ID: id, Encoded: frame.finish()}
	if !object.decodesWith(bases) {
		return Encode(id, content)
	}
	return object, nil
}

// findRuns returns the long runs of content that bases have too, in order and apart from each other.
func (e *RepeatEncoder) findRuns(content []byte, found []anchors.Anchor, bases []Base) (runs []run) {
	done := 0
	for i, base := range bases {
		if size := len(base.Content); size >= max(done, shortestRun) && bytes.HasPrefix(content, base.Content) {
			runs = []run{{size: size, base: i}}
			done = size
		}
	}
	type place struct{ base, offset int }
	places := map[anchors.Hash]place{}
	for i, base := range bases {
		for _, anchor := range e.anchorsOf(base) {
			places[anchor.Hash] = place{i, anchor.End}
		}
	}
	for _, anchor := range found {
		at, known := places[anchor.Hash]
		if !known || anchor.End <= done {
			continue
		}
		base := bases[at.base].Content
		before := commonSuffix(content[done:anchor.End], base[:at.offset])
		after := commonPrefix(content[anchor.End:], base[at.offset:])
		if before+after >= shortestRun {
			runs = append(runs, run{start: anchor.End - before, size: before + after, base: at.base, baseStart: at.offset - before})
			done = anchor.End + after
		}
	}
	return runs
}

// anchorsOf returns the anchors in a base.
func (e *RepeatEncoder) anchorsOf(base Base) []anchors.Anchor {
	const mostBasesRemembered = 1024
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.anchors == nil || len(e.anchors) == mostBasesRemembered {
		e.anchors = map[ID][]anchors.Anchor{}
	}
	found, remembered := e.anchors[base.ID]
	if !remembered {
		found = anchors.Find(base.Content)
		e.anchors[base.ID] = found
	}
	return found
}

// commonPrefix returns how many bytes a and b start with alike.
func commonPrefix(a, b []byte) (n int) {
	const stride = 256
	most := min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// commonSuffix returns how many bytes a and b end with alike.
func commonSuffix(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
