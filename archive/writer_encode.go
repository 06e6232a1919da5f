package archive

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/parallel"
	"scrollback/objects"
)

// An encoder turns the new chunks of files into objects, on several goroutines,
// and queues them in a batch. It compresses each against what it most resembles:
//
//   - the chunk that was at its position, when a file grows or is rewritten;
//   - its parent's chunks that hold the same records, when a session is a fork (writer_forks.go);
//   - the chunks that first had the same long lines, such as images (writer_repeats.go);
//   - a shared base, when it holds the client's boilerplate (writer_sharedbases.go).
type encoder struct {
	archive    *Archive
	batch      *objectBatch
	blocks     *blockIndexer
	commit     func() error // commits all that has been added so far
	workers    errgroup.Group
	inProgress sync.Map // has the ids of the chunks that the workers are encoding

	repeatEncoder objects.RepeatEncoder

	// These reflect catalog, and start afresh when the archive has another.
	catalog *catalog
	known   *chunkSet
	forks   *forkIndex
	repeats *repeatIndex
	shared  *sharedBases
}

// largestDictionary is the most content that the chunks of a parent, or the holders of a repeat, give one chunk as bases.
const largestDictionary = 3 << 20

func newEncoder(a *Archive, batch *objectBatch, blocks *blockIndexer, commit func() error) *encoder {
	e := &encoder{archive: a, batch: batch, blocks: blocks, commit: commit}
	e.workers.SetLimit(parallel.Workers() + 1)
	return e
}

// followCatalog starts afresh if the archive's catalog has been rebuilt, as after a removal.
func (e *encoder) followCatalog() {
	if e.catalog == e.archive.catalog {
		return
	}
	e.catalog = e.archive.catalog
	e.known = newChunkSet(e.catalog)
	e.forks = &forkIndex{catalog: e.catalog}
	e.repeats = newRepeatIndex(e.catalog)
	e.shared = newSharedBases(e.archive, e.batch)
}

// wait returns once every chunk that was handed over is in the batch.
func (e *encoder) wait() error { return e.workers.Wait() }

// committed tells the encoder that all it was given is now in the catalog.
func (e *encoder) committed() {
	e.followCatalog()
	e.forks.uncommitted = nil
	e.repeats.committed()
}

// encodeFile reads in, and queues its new chunks and, if it has changed, its chunk list.
func (e *encoder) encodeFile(in Input, client clients.Client, at transcript.Location) (*difference, error) {
	e.followCatalog()
	existing := e.catalog.file(FileKey{in.Client, at.Key})
	e.openStoreEarly(existing)
	file := &fileEncoding{client: client, at: at, mayBeFork: existing == nil && at.Role == transcript.Main && !at.Whole}
	d, err := e.archive.compare(in, e.known, func(c newChunk) error { return e.encodeChunk(file, c) })
	if err != nil || !d.changed() {
		return d, err
	}
	e.forks.added(file.firstRecord)
	return d, e.encodeChunkList(d)
}

// A fileEncoding is what the encoder knows of the file that it is reading.
type fileEncoding struct {
	client      clients.Client
	at          transcript.Location
	mayBeFork   bool
	firstRecord recordHash
	parent      forkParent
	longBlock   *longBlock // the one that the last new chunk began or continued, or nil
}

// readByLines reports whether the file is divided into blocks, which a search reads.
func (f *fileEncoding) readByLines() bool { return !f.at.Whole && f.at.Role != transcript.Opaque }

// openStoreEarly opens the store while a long file is being hashed, since its new end will need a base.
func (e *encoder) openStoreEarly(f *File) {
	if f == nil || len(f.Best().chunks) <= 2 {
		return
	}
	e.workers.Go(func() error {
		e.archive.store.OpenEarly()
		return nil
	})
}

// encodeChunk finds a chunk's bases in a parent session or an earlier repeat, which must be done in
// order, and hands the rest of the work to another goroutine.
func (e *encoder) encodeChunk(file *fileEncoding, c newChunk) error {
	if _, err := e.batch.storeIfFull(); err != nil {
		return err
	}
	if c.position == 0 && file.mayBeFork {
		if err := e.findParent(file, c.data); err != nil {
			return err
		}
	}
	inherited, err := e.parentBases(file, c.data)
	if err != nil {
		return err
	}
	var found repeat
	if len(inherited) == 0 {
		if found, err = e.findRepeat(c); err != nil {
			return err
		}
	}
	e.indexLongBlock(file, c)
	buf := chunkBuffers.Get().(*[]byte)
	c.data = append((*buf)[:0], c.data...)
	e.inProgress.Store(c.id, true)
	e.workers.Go(func() error {
		defer chunkBuffers.Put(buf)
		defer e.inProgress.Delete(c.id)
		bases, err := e.indexAndAddSharedBase(file, c, inherited)
		if err != nil {
			return err
		}
		return e.compress(c, bases, found)
	})
	return nil
}

// indexAndAddSharedBase indexes a chunk that can be read by itself. If it has no bases yet, and holds the
// client's boilerplate, it returns the shared base for that, and otherwise bases. It is safe for concurrent use.
func (e *encoder) indexAndAddSharedBase(file *fileEncoding, c newChunk, bases []objects.Base) ([]objects.Base, error) {
	if !c.wholeLines() || !file.readByLines() {
		return bases, nil
	}
	facts := e.blocks.readFresh(file.client, file.at, c.data, c.chunk)
	if len(bases) > 0 || facts.boilerplateLine <= c.replaces.newlines {
		return bases, nil
	}
	return e.shared.baseFor(fmt.Sprint(file.client.Name(), file.at.Role, facts.boilerplate), c.id, c.data)
}

// compress queues the smaller of a chunk's encodings: against the holders of
// its repeats, or against bases and the chunk that it replaces. It is safe for concurrent use.
func (e *encoder) compress(c newChunk, bases []objects.Base, found repeat) error {
	if len(found.bases) == 0 {
		object, err := e.encodeAgainst(c, bases)
		if err == nil {
			e.batch.add(object)
		}
		return err
	}
	object, err := e.encodeRepeat(c, found)
	if err != nil {
		return err
	}
	if rewritten := c.replaces.size > 0 && c.grownFrom == 0; rewritten || len(bases) > 0 {
		other, err := e.encodeAgainst(c, bases)
		if err != nil {
			return err
		}
		if len(other.Encoded) < len(object.Encoded) {
			object = other
		}
	}
	e.batch.add(object)
	return e.noteRepeat(c.chunk, found, object)
}

// encodeAgainst compresses a chunk against bases and the chunk that it replaces.
func (e *encoder) encodeAgainst(c newChunk, bases []objects.Base) (_ objects.Object, err error) {
	if c.replaces.size > 0 && c.replaces.id != c.id {
		if bases, err = e.appendBase(bases, c.replaces.id); err != nil {
			return objects.Object{}, err
		}
	}
	return objects.Encode(c.id, c.data, bases...)
}

// encodeChunkList queues a file's chunk list, as a delta on the previous one if that is long.
func (e *encoder) encodeChunkList(d *difference) (err error) {
	e.blocks.rememberFreshList(d.content, d.chunks)
	var bases []objects.Base
	if d.previous != nil && len(d.previous.chunks) > 2 && d.previous.content != d.content {
		bases, err = e.appendBase(nil, d.previous.content)
		if err != nil {
			return err
		}
	}
	return e.batch.encode(d.content, d.list, bases...)
}

// appendBase reads an object back from the store and appends it to bases. It
// leaves out one that is damaged, so that new bytes never depend on lost ones.
func (e *encoder) appendBase(bases []objects.Base, id objects.ID) ([]objects.Base, error) {
	base, err := e.archive.store.Base(id)
	if errors.Is(err, objects.ErrDamaged) {
		suspectUnlessLossKnown(e.archive.dir, err)
		return bases, nil
	}
	return append(bases, base), err
}
