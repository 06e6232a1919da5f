package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"scrollback/archive/internal/recent"
	"scrollback/objects"
)

// ErrUnavailable is a Supply's word that it does not have an object at all.
var ErrUnavailable = errors.New("it is not in the backup")

// A Supply has other machines' objects at hand. It is called under the writer
// lock, so it must not use the network.
type Supply interface {
	// Object returns a stored form of id. Following bases must never lead in a circle.
	Object(id objects.ID) (objects.Object, error)
	// Shared reports whether id is a base that deserves a second copy.
	Shared(id objects.ID) bool
}

// An Adoption is what Adopt has done so far.
type Adoption struct {
	Commits int
	Files   int // versions that came in
	// Incomplete lists the paths of versions for which the Supply lacked an object.
	Incomplete []string
	// Dropped lists the sessions, and the files without one, that were forgotten elsewhere and are now gone here.
	Dropped []string
	// Reissued counts this archive's commits whose numbers turned out to be taken.
	Reissued int
}

// Adopt checks and stores commits from elsewhere, with the objects that they
// need, and applies their tombstones. A commit whose number is taken here by
// another wins it: see reissue. Adopt lets go of the writer lock after each
// batch, and calls progress. What it has done stays if it fails, and is added
// to done.
func Adopt(dir string, commits []objects.ID, supply Supply, done *Adoption, progress func(done, total int) error) error {
	var incoming []*Commit
	for _, id := range commits {
		c, err := suppliedCommit(supply, id)
		if err != nil {
			return err
		}
		incoming = append(incoming, c)
	}
	sortCommits(incoming)
	if c := forkedAt(incoming, incoming); c != nil {
		return fmt.Errorf("two different commits claim to be number %d of machine %s", c.Seq, c.Machine)
	}
	for total := len(incoming); len(incoming) > 0; {
		if err := progress(total-len(incoming), total); err != nil {
			return err
		}
		w, err := Lock(dir)
		if err != nil {
			return err
		}
		incoming, w.failed = w.adoptBatch(incoming, supply, done)
		if err := errors.Join(w.failed, w.Close()); err != nil {
			return err
		}
	}
	return nil
}

func suppliedCommit(supply Supply, id objects.ID) (*Commit, error) {
	object, err := supply.Object(id)
	if err != nil {
		return nil, err
	}
	encoded, err := object.Decode(func(objects.ID) ([]byte, error) { return nil, errors.New("a commit has no base") })
	if err != nil {
		return nil, err
	}
	return decodeCommit(encoded)
}

func (w *Writer) adoptBatch(incoming []*Commit, supply Supply, done *Adoption) (rest []*Commit, err error) {
	h, err := w.readHistory()
	if err != nil {
		return nil, err
	}
	if from := forkedAt(h.commits, incoming); from != nil {
		n, err := w.reissue(h.commits, from)
		done.Reissued += n
		return incoming, err
	}
	here := map[objects.ID]bool{}
	for _, c := range h.commits {
		here[c.ID] = true
	}
	incoming = slices.DeleteFunc(incoming, func(c *Commit) bool { return here[c.ID] })
	markRemoved(slices.Concat(h.commits, incoming))
	if reinstated, err := w.reinstateContinued(h.commits, incoming, supply); err != nil || reinstated {
		return incoming, err
	}
	// A batch must not end between a change and its removal, or a tombstone and its lifting.
	least := 0
	for i, c := range incoming {
		if c.removes() || slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Removed }) {
			least = i + 1
		}
	}
	im := w.newImporter(supply)
	n := 0
	for ; n < len(incoming) && (n < least || w.sinceLast+int64(w.batchSize) < batchLimit/2); n++ {
		if err := im.takeCommit(incoming[n]); err != nil {
			return nil, err
		}
	}
	if n == 0 {
		return nil, nil
	}
	if err := w.enterAdopted(incoming[:n], done); err != nil {
		return nil, err
	}
	done.Commits, done.Files, done.Incomplete = done.Commits+n, done.Files+im.files, append(done.Incomplete, im.incomplete...)
	return incoming[n:], nil
}

func (w *Writer) enterAdopted(commits []*Commit, done *Adoption) error {
	before := w.catalog.files
	fillsGap := slices.ContainsFunc(commits, func(c *Commit) bool { return c.Seq <= w.catalog.head(c.Machine).seq })
	stored, err := w.storeCommits(w.batch, commits...)
	if err != nil {
		return err
	}
	w.batch, w.batchSize, w.known = nil, 0, nil
	w.totals.BytesStored += stored
	if fillsGap {
		err = w.replayAll()
	} else {
		err = w.enterStored(commits...)
	}
	if err != nil {
		return err
	}
	if err := w.enforceTombstonesAfterImport(before); err != nil {
		return err
	}
	for _, f := range before {
		if w.catalog.file(f.key()) == nil {
			done.Dropped = append(done.Dropped, cmp.Or(f.Session, f.Best().Path))
		}
	}
	slices.Sort(done.Dropped)
	done.Dropped = slices.Compact(done.Dropped)
	return nil
}

func (w *Writer) replayAll() error {
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	return w.replay(h)
}

// An importer stores just the objects that commits need, so nothing that was
// removed comes back, not even as a base.
type importer struct {
	*Writer
	supply   Supply
	kept     map[objects.ID]bool           // stored, or in the batch
	pending  map[objects.ID]objects.Object // in the batch
	spared   map[objects.ID]bool
	contents recent.Contents

	files      int
	incomplete []string
}

func (w *Writer) newImporter(supply Supply) *importer {
	return &importer{Writer: w, supply: supply, kept: w.knownChunks(), pending: map[objects.ID]objects.Object{}, spared: map[objects.ID]bool{}}
}

func (im *importer) takeCommit(c *Commit) error {
	for _, change := range c.Changes {
		if change.Gone || change.Removed {
			continue
		}
		im.files++
		if err := im.takeVersion(change); errors.Is(err, ErrUnavailable) {
			im.incomplete = append(im.incomplete, change.Path)
		} else if err != nil {
			return fmt.Errorf("%s in commit %s: %w", change.Path, c.ID.Short(), err)
		}
	}
	return nil
}

func (im *importer) takeVersion(change Change) (unavailable error) {
	if err := im.take(change.Content); err != nil {
		return err
	}
	list, err := im.content(change.Content)
	if err != nil {
		return err
	}
	chunks, err := decodeChunkList(list)
	if err != nil {
		return err
	}
	size := int64(0)
	for _, c := range chunks {
		size += int64(c.size)
		if err := im.take(c.id); errors.Is(err, ErrUnavailable) {
			unavailable = err
		} else if err != nil {
			return err
		}
	}
	if size != change.Size {
		return fmt.Errorf("its chunks have %d bytes, not %d", size, change.Size)
	}
	return unavailable
}

func (im *importer) take(id objects.ID) error {
	if im.kept[id] {
		return nil
	}
	content, err := im.content(id)
	if err != nil || im.kept[id] {
		return err
	}
	object, err := im.supply.Object(id)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(object.Bases(), func(base objects.ID) bool { return !im.kept[base] }) {
		if object, err = objects.Encode(id, content); err != nil {
			return err
		}
	}
	for _, base := range object.Bases() {
		if err := im.spare(base); err != nil {
			return err
		}
	}
	im.enqueue(object)
	im.kept[id], im.pending[id] = true, object
	if err = im.storeFullBatch(); len(im.batch) == 0 {
		clear(im.pending)
	}
	return err
}

func (im *importer) spare(id objects.ID) error {
	if im.spared[id] || !im.supply.Shared(id) {
		return nil
	}
	im.spared[id] = true
	content, err := im.content(id)
	if err != nil {
		return err
	}
	spare, err := objects.Base{ID: id, Content: content}.Spare()
	if err == nil {
		im.enqueue(spare)
	}
	return err
}

// content returns an object's checked content, from wherever it is, and notes whether that was here.
func (im *importer) content(id objects.ID) ([]byte, error) {
	return im.contents.Get(id, func() ([]byte, error) {
		if object, ok := im.pending[id]; ok {
			return object.Decode(im.content)
		}
		content, err := im.store.Get(id, nil)
		if im.kept[id] = err == nil; !errors.Is(err, objects.ErrDamaged) {
			return content, err
		}
		object, err := im.supply.Object(id)
		if err != nil {
			return nil, err
		}
		return object.Decode(im.content)
	})
}
