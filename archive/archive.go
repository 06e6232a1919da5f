// Package archive keeps every version of the clients' files, and knows which
// sessions they make up. Open reads an archive, and Lock writes to one.
//
// Commits and the objects that they name are the truth. The catalog and the
// search index are caches, rebuilt from them when they are missing or stale.
// Objects are written before the commit that names them, and a commit before
// any cache that reflects it.
package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// formatVersion covers all that is not a cache. docs/format.md describes it.
const formatVersion = 1

// ErrNoArchive means that no snapshot has been taken yet.
var ErrNoArchive = errors.New("there is no archive")

// An Archive is the catalog as it stood when opened, and the store behind it.
// It holds no lock between calls, and is safe for concurrent use.
type Archive struct {
	dir     string
	store   *objects.Store
	machine string // empty until this copy of the archive has been written to
	catalog *catalog

	assembling sync.Mutex
	assembled  *assembly

	longBlock sync.Mutex // held while a block of many chunks is in memory
}

// Empty returns an archive that holds nothing, to compare against before there is one.
func Empty() *Archive { return &Archive{catalog: &catalog{}} }

func unopened(dir string) *Archive {
	return &Archive{dir: dir, store: objects.At(dir), machine: readMachine(dir)}
}

// Open reads the archive in dir. It waits for a writer only if there is no catalog to go on.
func Open(dir string) (*Archive, error) {
	if err := checkFormat(dir); err != nil {
		return nil, err
	}
	a := unopened(dir)
	if a.catalog = loadCatalog(dir); a.current() {
		return a, nil
	}
	lock := writerLock(dir)
	defer lock.Close()
	locked, err := lock.TryLock()
	if !locked && a.catalog != nil {
		return a, nil
	}
	if err == nil && !locked {
		err = lock.Lock()
	}
	if err != nil {
		return nil, err
	}
	w := newWriter(a)
	if err := w.load(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	if w.unsaved {
		_ = w.saveCaches() // reading must work on a full disk
	}
	return a, nil
}

// Close releases the store at once, rather than when its lease runs out.
func (a *Archive) Close() error {
	if a.store == nil {
		return nil
	}
	return a.store.Flush()
}

// Dir returns the archive's directory.
func (a *Archive) Dir() string { return a.dir }

// SetAside lists the damaged stores that repairs have replaced and left for a person to delete.
func (a *Archive) SetAside() []string { return a.store.SetAside() }

// current reports whether the catalog reflects the files on disk.
func (a *Archive) current() bool {
	return a.catalog != nil && a.catalog.fingerprint == a.fingerprint()
}

func (a *Archive) fingerprint() objects.ID {
	store := a.store.Fingerprint()
	if journal, err := os.Stat(a.journalPath()); err == nil {
		return objects.Sum(fmt.Append(store[:], journal.Size(), journal.ModTime().UnixNano()))
	}
	return store
}

func writerLock(dir string) *flock.Flock {
	_ = os.Mkdir(filepath.Join(dir, "locks"), 0o700) // taking the lock reports any failure
	return flock.New(filepath.Join(dir, "locks", "writer"))
}

// Busy reports whether some process is writing to the archive in dir.
func Busy(dir string) bool {
	lock := writerLock(dir)
	defer lock.Close()
	locked, err := lock.TryLock()
	return err == nil && !locked
}

var errFormatUnreadable = fmt.Errorf("belongs to another program, or is %w", objects.ErrDamaged)

func writeFormat(dir string) error {
	return durable.WriteFile(filepath.Join(dir, "format"), fmt.Appendf(nil, "%s%d\n", formatPrefix, formatVersion))
}

const formatPrefix = "scrollback archive format "

func checkFormat(dir string) error {
	path := filepath.Join(dir, "format")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w in %s", ErrNoArchive, dir)
	} else if err != nil {
		return err
	}
	number, ours := strings.CutPrefix(strings.TrimSpace(string(data)), formatPrefix)
	switch version, err := strconv.Atoi(number); {
	case !ours || err != nil || version < 1:
		return fmt.Errorf("%s %w", path, errFormatUnreadable)
	case version > formatVersion:
		return fmt.Errorf("the archive in %s has format %d, and this release knows only up to %d: upgrade scrollback", dir, version, formatVersion)
	}
	return nil
}

// claimDir makes dir owner-only, unless it holds someone else's files.
func claimDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	ours := []string{"format", "machine", "config", "commits", "store", "cache", "locks", "log", "remote", "lost+found", ""}
	for _, entry := range entries {
		if stem, _, _ := strings.Cut(entry.Name(), "."); !slices.Contains(ours, stem) {
			return fmt.Errorf("%s is not an archive, and holds other files, such as %q: choose an empty or new directory", dir, entry.Name())
		}
	}
	return os.Chmod(dir, 0o700) //nolint:gosec // a directory needs its search bit
}

// create finishes a new archive. The caller holds the writer lock.
func (a *Archive) create() error {
	if err := a.store.Create(); err != nil {
		return err
	}
	if err := writeFormat(a.dir); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(a.dir))
}
