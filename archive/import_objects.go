package archive

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/internal/recent"
	"scrollback/objects"
)

// An objectCopier checks the objects that imported commits need, and queues them
// in a batch. It copies nothing else, so nothing that was removed comes back,
// not even as a base.
type objectCopier struct {
	store  *objects.Store
	batch  *objectBatch
	supply Supply

	have       map[objects.ID]bool           // stored, or queued
	queued     map[objects.ID]objects.Object // in the batch
	replicated map[objects.ID]bool
	contents   recent.Contents[objects.ID]

	versions   int      // that copyCommit has met
	incomplete []string // the paths of those for which the supply lacked an object
}

func (im *importer) newObjectCopier() *objectCopier {
	return &objectCopier{
		store:      im.writer.store,
		batch:      im.writer.batch,
		supply:     im.supply,
		have:       im.writer.knownChunks(),
		queued:     map[objects.ID]objects.Object{},
		replicated: map[objects.ID]bool{},
	}
}

// copyCommit copies every version that c brings, or redacts.
func (oc *objectCopier) copyCommit(c *Commit) error {
	changes := slices.Clone(c.Changes)
	for _, change := range c.replacedChanges() {
		changes = append(changes, *change)
	}
	for _, change := range changes {
		if !change.hasContent() {
			continue
		}
		oc.versions++
		err := oc.copyVersion(change)
		if errors.Is(err, ErrUnavailable) {
			oc.incomplete = append(oc.incomplete, change.Path)
		} else if err != nil {
			return fmt.Errorf("%s in commit %s: %w", change.Path, c.ID.Short(), err)
		}
	}
	return nil
}

// copyVersion copies a version's chunk list and chunks. If the supply lacks a
// chunk, it copies the others and then returns ErrUnavailable.
func (oc *objectCopier) copyVersion(change Change) (unavailable error) {
	if err := oc.copyObject(change.Content); err != nil {
		return err
	}
	list, err := oc.content(change.Content)
	if err != nil {
		return err
	}
	chunks, err := decodeChunkList(list)
	if err != nil {
		return err
	}
	for _, c := range chunks {
		err := oc.copyObject(c.id)
		if errors.Is(err, ErrUnavailable) {
			unavailable = err
		} else if err != nil {
			return err
		}
	}
	if size := totalSize(chunks); size != change.Size {
		return fmt.Errorf("its chunks have %d bytes, not %d", size, change.Size)
	}
	return unavailable
}

// copyObject queues an object, unless the store has it. It keeps the supply's
// form if the archive has its bases, and otherwise encodes it alone.
func (oc *objectCopier) copyObject(id objects.ID) error {
	if oc.have[id] {
		return nil
	}
	content, err := oc.content(id)
	if err != nil || oc.have[id] { // reading it may have shown that the store has it
		return err
	}
	object, err := oc.supply.Object(id)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(object.Bases(), func(base objects.ID) bool { return !oc.have[base] }) {
		if object, err = objects.Encode(id, content); err != nil {
			return err
		}
	}
	for _, base := range object.Bases() {
		if err := oc.replicateIfShared(base); err != nil {
			return err
		}
	}
	oc.batch.add(object)
	oc.have[id] = true
	oc.queued[id] = object
	stored, err := oc.batch.storeIfFull()
	if stored {
		clear(oc.queued)
	}
	return err
}

// replicateIfShared queues a replica of a base, if the supply has one of it too.
func (oc *objectCopier) replicateIfShared(id objects.ID) error {
	if oc.replicated[id] || !oc.supply.Shared(id) {
		return nil
	}
	oc.replicated[id] = true
	content, err := oc.content(id)
	if err != nil {
		return err
	}
	return oc.batch.addReplica(objects.Base{ID: id, Content: content})
}

// content returns an object's checked content from the batch, the store or else
// the supply. It notes in have whether the store had it.
func (oc *objectCopier) content(id objects.ID) ([]byte, error) {
	return oc.contents.Get(id, func() ([]byte, error) {
		if object, ok := oc.queued[id]; ok {
			return object.Decode(oc.content)
		}
		content, err := oc.store.Get(id, nil)
		oc.have[id] = err == nil
		if !errors.Is(err, objects.ErrDamaged) {
			return content, err
		}
		object, err := oc.supply.Object(id)
		if err != nil {
			return nil, err
		}
		return object.Decode(oc.content)
	})
}
