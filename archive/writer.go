package archive

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"scrollback/archive/internal/index"
	"scrollback/archive/internal/parallel"
	"scrollback/internal/lockfile"
	"scrollback/objects"
)

// A Writer is the one process that may change an archive. It is not safe for
// concurrent use. Nothing that it adds is kept until Commit.
type Writer struct {
	*Archive
	lock    *lockfile.File
	host    string
	totals  Totals
	unsaved bool // the catalog on disk is behind
	savedAt time.Time
	putOff  error // what Lock could not finish, which stops no snapshot
	failed  error // after which the catalog in memory is not to be trusted

	next       Commit
	stamps     []pendingStamp
	nextKeys   map[FileKey]objects.ID
	nextRoots  map[recordHash]bool
	chunkLists map[objects.ID][]chunk
	known      map[objects.ID]bool    // chunks that are stored or on their way
	kin        map[recordHash][]*File // sessions, by the records with which a fork may begin
	sinceLast  int64                  // bytes stored since the last commit

	encoding     *errgroup.Group
	mu           sync.Mutex // guards what the encoders share: these, and the catalog's primers
	batch        []objects.Object
	batchSize    int
	pendingFacts map[index.Key]*blockFacts
	newEntries   []byte // for the index
	primerCache  map[objects.ID]objects.Base
}

// Totals is what a Writer has done.
type Totals struct {
	Commit       objects.ID // the last; zero if there was nothing to commit
	FilesChanged int
	FilesGone    int
	BytesNew     int64 // as they are in the files
	BytesStored  int64
}

// Totals returns what has been done so far.
func (w *Writer) Totals() Totals { return w.totals }

func newWriter(a *Archive) *Writer {
	w := &Writer{Archive: a, encoding: new(errgroup.Group), primerCache: map[objects.ID]objects.Base{}}
	w.encoding.SetLimit(parallel.Workers() + 1)
	w.startCommit()
	return w
}

func (w *Writer) startCommit() {
	w.next, w.stamps, w.sinceLast = Commit{}, nil, 0
	w.nextKeys, w.nextRoots = map[FileKey]objects.ID{}, map[recordHash]bool{}
	w.chunkLists, w.pendingFacts = map[objects.ID][]chunk{}, map[index.Key]*blockFacts{}
}

// Lock waits for its turn to write to the archive in dir, which it creates if
// need be. It finishes any forgetting that was cut short. Once it has its
// turn, it runs each of meanwhile beside its own work, and waits for them.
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
	if err = w.load(); err == nil {
		if err = w.enforceTombstones(); w.failed == nil && errors.Is(err, syscall.ENOSPC) {
			w.putOff, err = fmt.Errorf("what was forgotten is still in the store's files: %w", err), nil
		}
	}
	if err != nil {
		return nil, errors.Join(err, w.release())
	}
	return w, nil
}

// lockWriter returns a Writer that has no catalog yet.
func lockWriter(dir string) (*Writer, error) {
	if err := Claim(dir); err != nil {
		return nil, err
	}
	config, _ := ReadConfig(dir) // only the host's name is used, and a slip must not stop a restore or a repair
	lock, err := lockfile.Lock(writerLockPath(dir))
	if err != nil {
		return nil, err
	}
	a, err := unopened(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	w := newWriter(a)
	hostname, _ := os.Hostname() // it is only a label
	w.lock, w.host = lock, cmp.Or(config.Host, hostname)
	if err = checkFormat(dir); errors.Is(err, ErrNoArchive) {
		err = w.create()
	}
	if err == nil && w.machine == "" {
		w.machine, err = renewMachine(dir)
	}
	if err == nil {
		err = w.store.Tidy()
	}
	if err != nil {
		return nil, errors.Join(err, w.release())
	}
	return w, nil
}

// Commit durably records all that was added. It does nothing if nothing was.
func (w *Writer) Commit() error {
	if w.failed == nil {
		w.failed = w.commit()
	}
	return w.failed
}

func (w *Writer) commit() error {
	if err := w.encoding.Wait(); err != nil {
		return err
	}
	defer w.startCommit()
	c := w.next
	if len(c.Changes)+len(c.Refilings) == 0 && !c.removes() {
		return nil
	}
	head := w.catalog.head(w.machine)
	c.Machine, c.Seq, c.Parent, c.Host, c.Time = w.machine, head.seq+1, head.id, w.host, time.Now().UTC()
	if !c.Time.After(head.time) {
		c.Time = head.time.Add(time.Nanosecond).UTC()
	}
	if err := c.seal(); err != nil {
		return err
	}
	stored, err := w.storeCommits(w.batch, &c)
	if err != nil {
		return err
	}
	w.batch, w.batchSize = nil, 0
	w.totals.Commit, w.totals.BytesStored = c.ID, w.totals.BytesStored+stored
	if err := w.enterStored(&c); err != nil {
		return fmt.Errorf("commit %s is stored, but not yet listed: %w", c.ID.Short(), err)
	}
	for _, s := range w.stamps {
		if place := w.catalog.file(s.key).place(w.machine, s.dir, s.path); place != nil {
			place.stamp = s.stamp
		}
	}
	return nil
}

// Checkpoint commits if enough has gathered that an interruption would waste
// real work. Call it between sessions, so that each commit holds whole ones.
func (w *Writer) Checkpoint() error {
	w.mu.Lock()
	gathered := w.sinceLast + int64(w.batchSize)
	w.mu.Unlock()
	if gathered < batchLimit*3/4 && len(w.next.Changes) < changesLimit/2 {
		return nil
	}
	if err := w.Commit(); err != nil || time.Since(w.savedAt) < 3*time.Second {
		return err
	}
	return w.saveCaches()
}

// Close sees to upkeep, saves the caches and lets the next writer in. It does not commit.
func (w *Writer) Close() error {
	_ = w.encoding.Wait() // a failure here lost only what was never committed
	if w.failed != nil {
		return w.release()
	}
	err := w.putOff
	if err == nil && w.totals.BytesStored > 0 && w.store.Cluttered() {
		if err = w.rewriteStore(); err != nil {
			err = fmt.Errorf("the snapshot is safe, but tidying the store failed: %w", err)
		}
	}
	err = errors.Join(err, w.store.Flush())
	if indexOutdated := w.catalog.indexVersion != index.Version; w.unsaved || indexOutdated {
		if cat := w.catalog; indexOutdated || cat.indexSize > cat.indexFloor+cat.indexFloor/8+16<<10 {
			err = errors.Join(err, w.compactIndex())
		}
		err = errors.Join(err, w.saveCaches())
	}
	return errors.Join(err, w.release())
}

func (w *Writer) release() error { return errors.Join(w.Archive.Close(), w.lock.Close()) }
