package archive

import (
	"slices"
	"sync"

	"scrollback/internal/recent"
	"scrollback/objects"
)

// batchLimit is roughly the most encoded bytes that are written under one hold of the store's lock.
const batchLimit = 32 << 20

// An objectBatch gathers encoded objects, and writes them to the store in bulk.
// Any goroutine may add to it, but only one may call its other methods.
type objectBatch struct {
	archive     *Archive
	stored      int64 // bytes added to the store in all
	sinceCommit int64 // the part of those that no commit names yet

	contents recent.Contents[objects.ID] // of queued objects that have served as bases

	mu      sync.Mutex
	objects []objects.Object
	size    int
}

// add queues an object. Its bases must be stored or queued already.
func (b *objectBatch) add(object objects.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects = append(b.objects, object)
	b.size += len(object.Encoded)
}

// encode compresses content against bases, and queues it.
func (b *objectBatch) encode(id objects.ID, content []byte, bases ...objects.Base) error {
	object, err := objects.Encode(id, content, bases...)
	if err == nil {
		b.add(object)
	}
	return err
}

// addReplica queues a second copy of a base.
func (b *objectBatch) addReplica(base objects.Base) error {
	replica, err := base.Spare()
	if err == nil {
		b.add(replica)
	}
	return err
}

// base reads an object that is queued or stored, in order to encode others against it.
func (b *objectBatch) base(id objects.ID) (objects.Base, error) {
	b.mu.Lock()
	queued := b.objects
	b.mu.Unlock()
	i := slices.IndexFunc(queued, func(object objects.Object) bool { return object.ID == id })
	if i < 0 {
		return b.archive.store.Base(id)
	}
	content, err := b.contents.Get(id, func() ([]byte, error) {
		return queued[i].Decode(func(id objects.ID) ([]byte, error) {
			base, err := b.base(id)
			return base.Content, err
		})
	})
	return queued[i].AsBase(content), err
}

// queuedSize returns the encoded bytes that are waiting.
func (b *objectBatch) queuedSize() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

// uncommitted returns the bytes, stored or waiting, that no commit names yet.
func (b *objectBatch) uncommitted() int64 { return b.sinceCommit + int64(b.queuedSize()) }

// take empties the queue, and returns what was in it.
func (b *objectBatch) take() []objects.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	queued := b.objects
	b.objects = nil
	b.size = 0
	return queued
}

// storeIfFull writes the queue to the store if it has reached batchLimit, and reports whether it did.
func (b *objectBatch) storeIfFull() (bool, error) {
	if b.queuedSize() < batchLimit {
		return false, nil
	}
	stored, err := b.archive.store.Put(b.take())
	b.stored += stored
	b.sinceCommit += stored
	return true, err
}

// storeWith writes the queue and then commits to the store, and appends the commits to the journal.
func (b *objectBatch) storeWith(commits ...*Commit) error {
	if err := b.archive.raiseFormat(commits); err != nil {
		return err
	}
	var commitObjects []objects.Object
	var refs []objects.Ref
	for _, c := range commits {
		object, err := c.Object()
		if err != nil {
			return err
		}
		commitObjects = append(commitObjects, object)
		refs = append(refs, c.ref())
	}
	stored, err := b.archive.store.Put(slices.Concat(b.take(), commitObjects), refs...)
	if err != nil {
		return err
	}
	b.stored += stored
	b.sinceCommit = 0
	return b.archive.appendJournal(commits)
}
