package archive

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"scrollback/archive/internal/wire"
	"scrollback/internal/anchors"
	"scrollback/objects"
)

// A client may write the same image or document again and again, at any offset
// and in any file. So the anchors of each new chunk's long lines are looked up,
// and the chunk is compressed against the chunks that first had them, their holders.
//
// The holders are a hint, which cannot be worked out from the commits. None outlives
// a removal or the catalog's deletion, and the next copy is then stored whole once more.

// A holder is a chunk against which others with the same anchor are compressed.
type holder struct {
	id   objects.ID
	size int
}

// A repeatIndex keeps the anchors' holders, and counts what rests on each. It is safe for concurrent use.
type repeatIndex struct {
	catalog *catalog

	mu sync.Mutex
	// These have changed since the last commit.
	holders    map[anchors.Hash]holder
	dependents map[objects.ID]int
}

func newRepeatIndex(c *catalog) *repeatIndex {
	return &repeatIndex{catalog: c, holders: map[anchors.Hash]holder{}, dependents: map[objects.ID]int{}}
}

// claim makes h the holder of those anchors that have none, and counts how many of the others each holder has.
func (r *repeatIndex) claim(h holder, found []anchors.Anchor) map[holder]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	shared := map[holder]int{}
	for _, anchor := range found {
		earlier, known := r.holders[anchor.Hash]
		if !known && !r.catalog.get(anchorKey(anchor.Hash), earlier.code) {
			r.holders[anchor.Hash] = h
		} else if earlier.id != h.id {
			shared[earlier]++
		}
	}
	return shared
}

// takeOver makes h the holder of all of found.
func (r *repeatIndex) takeOver(h holder, found []anchors.Anchor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, anchor := range found {
		r.holders[anchor.Hash] = h
	}
}

// addDependent counts one more chunk that rests on a holder, and returns how many now do.
func (r *repeatIndex) addDependent(id objects.ID) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	count, known := r.dependents[id]
	if !known {
		r.catalog.get(dependentsKey(id), func(c *wire.Codec) { wire.Int(c, &count) })
	}
	r.dependents[id] = count + 1
	return count + 1
}

// committed moves what has changed into the catalog, now that its chunks are stored.
func (r *repeatIndex) committed() {
	for anchor, h := range r.holders {
		r.catalog.set(anchorKey(anchor), h.code)
	}
	for id, count := range r.dependents {
		r.catalog.set(dependentsKey(id), func(c *wire.Codec) { wire.Int(c, &count) })
	}
	clear(r.holders)
	clear(r.dependents)
}

// copyRepeats gives c the holders that old knows, and their counts.
func (c *catalog) copyRepeats(old *catalog) {
	old.read(func() error {
		keep := func(key, value string) (bool, error) {
			c.table.Set(key, value)
			return true, nil
		}
		return errors.Join(old.scan(anchorPrefix, keep), old.scan(dependentsPrefix, keep))
	})
}

// A repeat is the anchors of a new chunk, and the holders against which to compress it.
type repeat struct {
	anchors []anchors.Anchor
	bases   []objects.Base
}

// findRepeat looks for stored chunks that have much of what is new in c.
func (e *encoder) findRepeat(c newChunk) (repeat, error) {
	const (
		fewestAnchors = 2  // that make a holder worth decoding
		leastShare    = 10 // a repeat must make up one part in this many of what is new
	)
	found := repeat{anchors: anchors.FindFrom(c.data, c.grownFrom)}
	self := holder{c.id, c.size}
	shared := e.repeats.claim(self, found.anchors)
	maps.DeleteFunc(shared, func(_ holder, count int) bool { return count < fewestAnchors })
	repeated := 0
	for _, count := range shared {
		repeated += count * anchors.Spacing
	}
	if repeated < (c.size-c.grownFrom)/leastShare {
		return found, nil
	}
	mostSharedFirst := func(a, b holder) int {
		return cmp.Or(cmp.Compare(shared[b], shared[a]), slices.Compare(a.id[:], b.id[:]))
	}
	size := 0
	for _, h := range slices.SortedFunc(maps.Keys(shared), mostSharedFirst) {
		if size+h.size > largestDictionary {
			continue
		}
		base, err := e.readHolder(h.id)
		if errors.Is(err, objects.ErrDamaged) { // or it was never committed, and has been collected
			continue
		} else if err != nil {
			return found, err
		}
		found.bases = append(found.bases, base)
		size += h.size
	}
	// This chunk then holds bytes that its bases lack, and so is the better base for the next copy.
	if len(found.bases) < len(shared) {
		e.repeats.takeOver(self, found.anchors)
	}
	return found, nil
}

// readHolder reads back a chunk that is stored, or was handed to the encoder earlier.
func (e *encoder) readHolder(id objects.ID) (objects.Base, error) {
	if _, busy := e.inProgress.Load(id); busy {
		if err := e.wait(); err != nil {
			return objects.Base{}, err
		}
	}
	return e.batch.base(id)
}

// encodeRepeat encodes c against the holders that were found for it, and against the chunk that it has grown from.
func (e *encoder) encodeRepeat(c newChunk, found repeat) (_ objects.Object, err error) {
	bases := slices.Clip(found.bases)
	isBase := slices.ContainsFunc(bases, func(base objects.Base) bool { return base.ID == c.replaces.id })
	if c.grownFrom > 0 && !isBase {
		if bases, err = e.appendBase(bases, c.replaces.id); err != nil {
			return objects.Object{}, err
		}
	}
	return e.repeatEncoder.Encode(c.id, c.data, found.anchors, bases...)
}

// noteRepeat records which of its holders the encoding of c came to rest on. A holder on which a third chunk
// rests gets a replica, as a parent does at its third fork. Before that, one would cost as much as was saved.
func (e *encoder) noteRepeat(c chunk, found repeat, encoded objects.Object) error {
	used := encoded.Bases()
	if len(used) == 0 { // as when their chains are too long
		e.repeats.takeOver(holder{c.id, c.size}, found.anchors)
	}
	for _, base := range found.bases {
		if slices.Contains(used, base.ID) && e.repeats.addDependent(base.ID) == forksWithoutReplica+1 {
			if err := e.batch.addReplica(base); err != nil {
				return err
			}
		}
	}
	return nil
}
