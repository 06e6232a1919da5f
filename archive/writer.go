package archive

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/lockfile"
	"scrollback/objects"
)

// A Writer is the one process that may change an archive. It is not safe for
// concurrent use. Nothing that it adds is kept until Commit.
//
// It holds the writer lock and the commit in the making. The work is done by its
// parts, each of which has its own state and knows nothing of the Writer.
type Writer struct {
	*Archive
	lock *lockfile.File
	host string

	builder   *catalogBuilder // keeps the catalog and the index up to date
	batch     *objectBatch    // holds encoded objects until they are stored
	encoder   *encoder        // turns new chunks into objects
	collector *collector      // takes out of the store what is no longer needed

	next     pendingCommit
	totals   Totals
	deferred error // a purge that Lock had no room for; it stops no snapshot, and Close returns it
	failed   error // after which the catalog in memory is not to be trusted
}

// Totals is what a Writer has done.
type Totals struct {
	Commit       objects.ID // the last; zero if there was nothing to commit
	FilesChanged int
	FilesGone    int
	BytesNew     int64 // as they are in the files
	BytesStored  int64
	FormatRaised bool // the archive now has a format that earlier releases refuse
}

// Totals returns what has been done so far.
func (w *Writer) Totals() Totals {
	totals := w.totals
	totals.BytesStored = w.batch.stored
	totals.FormatRaised = w.formatRaised
	return totals
}

// A pendingCommit is what has been added since the last commit.
type pendingCommit struct {
	Commit
	// stamps has an entry for each file with a new version. They go into the
	// catalog once the commit is stored, so that the next snapshot can skip the files.
	stamps map[FileKey]pendingStamp
	// unchanged counts the files that were read and had nothing new. They take memory as well, until a checkpoint.
	unchanged int
}

type pendingStamp struct {
	dir, path string
	stamp     Stamp
}

// Lock waits for its turn to write to the archive in dir, which it creates if
// need be. It finishes any forgetting or redacting that was cut short. Once it has its
// turn, it runs each of meanwhile beside its own work, and waits for them.
// A wait for a run that is suspended ends with an error that names it.
func Lock(dir string, meanwhile ...func()) (*Writer, error) {
	w, err := lockWriter(dir)
	if err != nil {
		return nil, err
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, work := range meanwhile {
		running.Go(work)
	}
	if err := w.builder.load(); err != nil {
		return nil, errors.Join(err, w.release())
	}
	if err := w.builder.journalErr; err != nil {
		return nil, errors.Join(err, w.release())
	}
	err = w.enforceTombstones()
	if w.failed == nil && errors.Is(err, syscall.ENOSPC) {
		w.deferred = fmt.Errorf("what was forgotten is still in the store's files: %w", err)
	} else if err != nil {
		return nil, errors.Join(err, w.release())
	}
	return w, nil
}

// lockWriter takes the writer lock, and returns a Writer whose catalog is not loaded yet.
func lockWriter(dir string) (*Writer, error) {
	if err := Claim(dir); err != nil {
		return nil, err
	}
	lock, err := lockfile.Lock(writerLockPath(dir))
	if err != nil {
		return nil, err
	}
	a, err := prepareForWriting(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	config, _ := ReadConfig(dir) // only the host's name is used, and a slip must not stop a restore or a repair
	hostname, _ := os.Hostname() // it is only a label
	w := &Writer{
		Archive: a,
		lock:    lock,
		host:    cmp.Or(config.Host, hostname),
		builder: newCatalogBuilder(a),
		batch:   &objectBatch{archive: a},
	}
	w.encoder = newEncoder(a, w.batch, w.builder.blocks, w.Commit)
	w.collector = &collector{archive: a, builder: w.builder}
	return w, nil
}

// prepareForWriting creates the archive and its machine id if they are missing,
// and clears away any unfinished rewrite of the store. The caller holds the writer lock.
func prepareForWriting(dir string) (*Archive, error) {
	a, err := unopened(dir)
	if err != nil {
		return nil, err
	}
	a.format, err = Format(dir)
	if errors.Is(err, ErrNoArchive) {
		err = a.create()
	}
	if err != nil {
		return nil, err
	}
	if a.machine == "" {
		if a.machine, err = renewMachine(dir); err != nil {
			return nil, err
		}
	}
	return a, a.store.Tidy()
}

// Commit durably records all that was added. It does nothing if nothing was.
//
// The order is what makes a crash harmless: the objects and the commit go into
// the store, then the commit into the journal, and only then into the catalog.
func (w *Writer) Commit() error {
	if w.failed == nil {
		w.failed = w.commit()
	}
	return w.failed
}

func (w *Writer) commit() error {
	if err := errors.Join(w.encoder.wait(), w.Err()); err != nil {
		return err
	}
	pending := w.next
	w.next = pendingCommit{}
	defer w.builder.blocks.forgetFresh()
	c := &pending.Commit
	if len(c.Changes)+len(c.Refilings) == 0 && !c.removes() {
		return nil
	}
	c.Host = w.host
	if len(c.Changes) > 0 {
		c.CleanedBy = w.catalog.redactions.Digest()
	}
	c.setFormat(w.format)
	if err := c.sealAfter(w.catalog.head(w.machine), time.Now()); err != nil {
		return err
	}
	if err := w.batch.storeWith(c); err != nil {
		return err
	}
	w.totals.Commit = c.ID
	if err := w.builder.applyStored(c); err != nil {
		return fmt.Errorf("commit %s is stored, but not yet listed: %w", c.ID.Short(), err)
	}
	for key, s := range pending.stamps {
		f := w.catalog.file(key)
		w.setStamp(f, f.place(w.machine, s.dir, s.path), s.stamp)
	}
	w.encoder.committed()
	return nil
}

// setStamp records the stamp that f has at one of its places, which may be nil.
// A part of a prompt log gets none: it would be the log's, which every prompt changes.
func (w *Writer) setStamp(f *File, place *Place, stamp Stamp) {
	if place == nil || place.stamp == stamp || f.Role == transcript.Prompts {
		return
	}
	place.stamp = stamp
	w.catalog.touch(f)
	w.builder.unsaved = true
}

// Checkpoint commits if enough has gathered that an interruption would waste
// real work. Call it between sessions, so that each commit holds whole ones.
func (w *Writer) Checkpoint() error {
	const (
		saveInterval = 3 * time.Second // each save waits for the disk
		mostFiles    = 10_000          // that stay in memory until then
	)
	if w.batch.uncommitted() < batchLimit*3/4 && len(w.next.Changes)+w.next.unchanged < changesLimit/2 {
		return nil
	}
	if err := w.Commit(); err != nil {
		return err
	}
	if time.Since(w.builder.savedAt) < saveInterval && len(w.catalog.byNumber) < mostFiles {
		return nil
	}
	return w.builder.saveAndRelease()
}

// Close does any upkeep that is due, saves the caches and lets the next writer in. It does not commit.
func (w *Writer) Close() error {
	_ = w.encoder.wait() // a failure here lost only what was never committed
	if w.failed != nil {
		return w.release()
	}
	upkeepErr := w.deferred
	if upkeepErr == nil && w.batch.stored > 0 && w.store.Cluttered() {
		if err := w.collector.rewriteStore(); err != nil {
			upkeepErr = fmt.Errorf("the snapshot is safe, but tidying the store failed: %w", err)
		}
	}
	// Flushing changes the store's files, which the catalog records, so it comes first.
	flushErr := w.store.Flush()
	saveErr := w.builder.finish()
	return errors.Join(upkeepErr, flushErr, saveErr, w.release())
}

// release closes the store and lets go of the writer lock.
func (w *Writer) release() error { return errors.Join(w.Archive.Close(), w.lock.Close()) }
