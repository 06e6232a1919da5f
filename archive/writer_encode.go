package archive

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A new chunk is encoded against what it most resembles:
//
//   - the chunk that was at its position, when a file grows or is rewritten;
//   - its parent's chunks that hold the same records, when a session is a fork;
//   - a primer, when it holds the client's boilerplate.
//
// A base that other sessions share is stored twice: a primer always, and a
// parent's chunk from the third fork on.
const forksWithoutSpare = 2

// A primer is the first chunk that was seen with some boilerplate.
type primer struct {
	key      string
	id       objects.ID
	hasSpare bool
}

// A fileEncoder chooses bases for the new chunks of one file.
type fileEncoder struct {
	*Writer
	client clients.Client
	at     transcript.Location

	root       recordHash
	parent     []chunk // what is left of the session that this one repeats
	needSpares bool
}

// store hands a chunk to the encoders.
func (e *fileEncoder) store(c chunk, data []byte, d *difference, was chunk) error {
	if err := e.storeFullBatch(); err != nil {
		return err
	}
	position := len(d.chunks) - 1
	wholeLines := !e.at.Whole && !c.continues() && (position == 0 || !d.chunks[position-1].continues())
	if position == 0 && d.file == nil && e.at.Role == transcript.Main && !e.at.Whole {
		if err := e.findParent(data); err != nil {
			return err
		}
	}
	inherited, err := e.parentBases(data)
	if err != nil {
		return err
	}
	buf := chunkBuffers.Get().(*[]byte)
	data = append((*buf)[:0], data...)
	e.encoding.Go(func() (err error) {
		defer chunkBuffers.Put(buf)
		bases := inherited
		if wholeLines && e.at.Role != transcript.Opaque {
			facts := e.gather(c, data)
			if len(bases) == 0 && facts.boilerplateLine > was.newlines {
				bases, err = e.primerBase(fmt.Sprint(e.client.Name(), e.at.Role, facts.boilerplate), c, data)
			}
		}
		if err == nil && was.size > 0 && was.id != c.id {
			bases, err = e.appendBase(bases, was.id)
		}
		if err != nil {
			return err
		}
		return e.encode(c.id, data, bases...)
	})
	return nil
}

// gather reads a chunk while it is at hand, which saves settle from fetching it.
func (e *fileEncoder) gather(c chunk, data []byte) *blockFacts {
	key := blockKey(e.client.Name(), e.at, c)
	facts, _ := e.readFacts(key, e.client, func(use func(Lines) bool) (transcript.Damage, error) {
		use(Lines{At: e.at, Data: data})
		return 0, nil
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pendingFacts[key] = facts
	return facts
}

// appendBase reads a base back from the store, and leaves it out if it is
// damaged, so that new bytes never depend on lost ones.
func (w *Writer) appendBase(bases []objects.Base, id objects.ID) ([]objects.Base, error) {
	base, err := w.store.Base(id)
	if errors.Is(err, objects.ErrDamaged) {
		suspectUnlessLossKnown(w.dir, err)
		return bases, nil
	}
	return append(bases, base), err
}

// primerBase returns the primer for key, or none, having made c the primer.
func (w *Writer) primerBase(key string, c chunk, data []byte) ([]objects.Base, error) {
	const kept = 16
	w.mu.Lock()
	defer w.mu.Unlock()
	primers := &w.catalog.primers
	if i := slices.IndexFunc(*primers, func(p primer) bool { return p.key == key }); i >= 0 {
		p := &(*primers)[i]
		base, cached := w.primerCache[p.id]
		var err error
		if !cached {
			base, err = w.store.Base(p.id)
		}
		if err == nil && !p.hasSpare {
			var spare objects.Object
			spare, err = base.Spare()
			w.batch, w.batchSize, p.hasSpare = append(w.batch, spare), w.batchSize+len(spare.Encoded), true
		}
		if !errors.Is(err, objects.ErrDamaged) && p.id != c.id {
			w.primerCache[p.id] = base
			return []objects.Base{base}, err
		}
		*primers = slices.Delete(*primers, i, i+1)
	}
	if len(*primers) == kept {
		delete(w.primerCache, (*primers)[0].id)
		*primers = (*primers)[1:]
	}
	*primers = append(*primers, primer{key: key, id: c.id})
	w.primerCache[c.id] = objects.Base{ID: c.id, Content: slices.Clone(data)}
	return nil, nil
}

// findParent looks for a session that holds the record with which data begins.
func (e *fileEncoder) findParent(data []byte) error {
	e.client.Read(e.at, data, func(r *transcript.Record) bool {
		if r.ID != "" {
			e.root = hashRecordID(r.ID)
		}
		return r.ID == ""
	})
	if e.nextRoots[e.root] {
		if err := e.Commit(); err != nil {
			return err
		}
	}
	if e.kin == nil {
		e.kin = map[recordHash][]*File{}
		for _, f := range e.catalog.files {
			e.addKin(f)
		}
	}
	// The longest of the family is likely to share the most.
	var longest *Version
	for _, f := range e.kin[e.root] {
		if v := f.Best(); longest == nil || v.Size > longest.Size+longest.Size/4 {
			longest = v
		}
	}
	if longest != nil {
		e.parent, e.needSpares = longest.chunks, len(e.kin[e.root]) > forksWithoutSpare
	}
	return nil
}

func (w *Writer) addKin(f *File) {
	if f.Role != transcript.Main {
		return
	}
	for _, root := range f.Best().summary.roots {
		if !slices.Contains(w.kin[root], f) {
			w.kin[root] = append(w.kin[root], f)
		}
	}
}

// parentBases returns the run of the parent's chunks that share records with data.
func (e *fileEncoder) parentBases(data []byte) ([]objects.Base, error) {
	const largestDictionary = 3 << 20
	if len(e.parent) == 0 {
		return nil, nil
	}
	ids := map[string]bool{}
	e.client.Read(e.at, data, func(r *transcript.Record) bool { ids[r.ID] = r.ID != ""; return true })
	if len(ids) == 0 { // the middle of a giant line
		return nil, nil
	}
	var bases []objects.Base
	rest, size := e.parent, 0
	e.parent = nil
	for ; len(rest) > 0 && size+rest[0].size <= largestDictionary; rest = rest[1:] {
		candidates, err := e.appendBase(nil, rest[0].id)
		if err != nil || len(candidates) == 0 {
			return bases, err
		}
		shares := false
		e.client.Read(e.at, candidates[0].Content, func(r *transcript.Record) bool { shares = ids[r.ID]; return !shares })
		if !shares && len(bases) > 0 {
			break
		} else if !shares {
			continue
		}
		bases, size, e.parent = append(bases, candidates[0]), size+rest[0].size, rest
		if e.needSpares {
			spare, err := candidates[0].Spare()
			if err != nil {
				return nil, err
			}
			e.enqueue(spare)
		}
	}
	return bases, nil
}
