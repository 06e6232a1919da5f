package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"scrollback/internal/findings"
	"scrollback/internal/lockfile"
	"scrollback/objects"
)

// An Archive is the catalog as it stood when opened, and the store behind it.
// It holds no lock between calls, and is safe for concurrent use.
//
// It reads the catalog only as far as it is asked, and makes that again from the
// commits if it meets damage. Should that fail too, its lists are incomplete, and Err says why.
type Archive struct {
	dir     string
	store   *objects.Store
	machine string // empty until this copy of the archive has been written to
	catalog *catalog

	// Only a writer sets these.
	format       int
	formatRaised bool

	assembling sync.Mutex
	derived    *derived // guarded by assembling

	longBlock sync.Mutex // held while a block of many chunks is in memory
}

// derived is what has been worked out from the catalog so far. Each part is nil until it is first needed.
type derived struct {
	assembled       *assembly                 // all files sorted into sessions
	assembledAlone  map[sessionKey]*Session   // the sessions that were asked for before that
	abridgedChanges map[FileKey][]datedChange // for EveryVersion
}

// Empty returns an archive that holds nothing, to compare against before there is one.
func Empty() *Archive { return &Archive{catalog: emptyCatalog(""), derived: &derived{}} }

// unopened returns the archive in dir with no catalog yet.
func unopened(dir string) (*Archive, error) {
	machine, err := readMachine(dir)
	return &Archive{dir: dir, store: objects.At(dir), machine: machine, derived: &derived{}}, err
}

// Open reads the archive in dir. If the catalog is stale it brings that up to
// date, unless a writer is at work. It waits for one only if there is no catalog to go on.
func Open(dir string) (*Archive, error) { return open(dir, nil) }

// Refresh brings the caches in dir up to date as Open does. If they have to be
// made again, that takes a while, and progress is told how many of the files have been read.
func Refresh(dir string, progress func(done, total int64)) error {
	a, err := open(dir, progress)
	if err != nil {
		return err
	}
	return a.Close()
}

func open(dir string, progress func(done, total int64)) (*Archive, error) {
	if err := Exists(dir); err != nil {
		return nil, err
	}
	a, err := unopened(dir)
	if err != nil {
		return nil, err
	}
	a.useCatalog(loadCatalog(dir))
	if a.current() {
		return a, nil
	}
	lock, err := lockfile.TryLock(writerLockPath(dir))
	if lock == nil && a.catalog != nil {
		return a, nil
	}
	if err == nil && lock == nil {
		lock, err = lockfile.Lock(writerLockPath(dir))
	}
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	builder := newCatalogBuilder(a)
	builder.progress = progress
	if err := builder.load(); err != nil {
		if errors.Is(err, objects.ErrBroken) {
			findings.Suspect(dir, err.Error())
		}
		return nil, errors.Join(err, a.Close())
	}
	builder.blocks.words.finish()
	if builder.unsaved {
		_ = builder.save() // reading must work on a full disk
	}
	return a, nil
}

// Peek lists the sessions in dir as its catalog last had them, newest first.
// It takes no lock and rebuilds nothing, so the list may be behind, or empty.
func Peek(dir string) []*Session {
	if checkFormat(dir) != nil {
		return nil
	}
	a, err := unopened(dir)
	if err != nil {
		return nil
	}
	a.catalog = loadCatalog(dir)
	if a.catalog == nil {
		return nil
	}
	if sessions := a.Sessions(); a.Err() == nil {
		return sessions
	}
	return nil
}

// useCatalog gives the archive another catalog, which may be nil.
func (a *Archive) useCatalog(c *catalog) {
	if c != nil {
		c.rebuild = a.rebuildFiles
	}
	a.catalog = c
	a.forgetSessions()
}

// Err returns why the files or sessions that the archive has listed may be incomplete, or nil if they are not.
func (a *Archive) Err() error { return a.catalog.failure() }

// Close releases the store at once, rather than when its lease runs out. It also returns Err.
func (a *Archive) Close() error {
	if a.store == nil {
		return nil
	}
	return errors.Join(a.store.Flush(), a.Err())
}

// Dir returns the archive's directory.
func (a *Archive) Dir() string { return a.dir }

// SetAside lists the damaged stores that repairs have replaced and left for a person to delete.
func (a *Archive) SetAside() []string {
	if a.store == nil {
		return nil
	}
	return a.store.SetAside()
}

// current reports whether the catalog is known to reflect the files on disk.
func (a *Archive) current() bool {
	if a.catalog == nil || a.catalog.fingerprint == (objects.ID{}) {
		return false
	}
	return a.catalog.fingerprint == a.fingerprint() && a.catalog.timesHold(time.Now())
}

// fingerprint returns a hash that changes whenever the store or the journal does, or the zero ID if that cannot be told.
func (a *Archive) fingerprint() objects.ID {
	store := a.store.Fingerprint()
	journal, err := os.Stat(journalPath(a.dir))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return store
	case err != nil || store == objects.ID{}:
		return objects.ID{}
	}
	return objects.Sum(fmt.Append(store[:], journal.Size(), journal.ModTime().UnixNano()))
}

func writerLockPath(dir string) string { return filepath.Join(dir, "locks", "writer") }

// Busy reports whether some process is writing to the archive in dir.
func Busy(dir string) bool {
	if Exists(dir) != nil {
		return false
	}
	lock, err := lockfile.TryLock(writerLockPath(dir))
	if err != nil {
		return false
	}
	defer lock.Close()
	return lock == nil
}
