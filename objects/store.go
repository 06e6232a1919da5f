package objects

import (
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"

	"scrollback/internal/lockfile"
	"scrollback/objects/internal/badgerfiles"
)

var (
	// ErrDamaged means that an object is missing or does not match its ID.
	// Badger reports some damage as absence, so the two are one error. A failure
	// to read is never ErrDamaged.
	ErrDamaged = errors.New("damaged")
	// ErrBroken means that the store's own files are damaged, and that it
	// cannot be used until Salvage has replaced it.
	ErrBroken = badgerfiles.ErrBroken
)

// The first byte of a key says what it is for.
const (
	objectSpace  = 'o'
	replicaSpace = 's'
	refSpace     = 'r'
	// The fences are two empty keys that every batch writes. They make each
	// table overlap every other, which Badger's own compaction needs. An earlier
	// release that opens this store runs that.
	lowFence  = 0x00
	highFence = 0xff
)

func key(space byte, id ID) []byte { return append([]byte{space}, id[:]...) }

func refKey(name string) []byte { return append([]byte{refSpace}, name...) }

// isOurKey reports whether key is that of an object, a replica or a ref.
func isOurKey(key []byte) bool {
	return len(key) > 1 && (key[0] == objectSpace || key[0] == replicaSpace || key[0] == refSpace)
}

// readLease is how long a reader keeps the database open between reads, and so
// the longest that it keeps a writer waiting.
const readLease = 50 * time.Millisecond

// A Store holds objects and refs. It is safe for concurrent use, and for use by
// many processes. Callers must see to it that only one at a time calls Create,
// Rewrite, Salvage or Tidy, and that none calls Put meanwhile.
type Store struct {
	dir     string
	lockDir string // empty for a private store, which no other process knows of

	mu       sync.RWMutex
	reading  *database   // open for reading until its lease ends, or nil
	used     atomic.Bool // since the lease was last renewed
	logInUse bool        // the newest value log holds values; see Flush
}

// At returns the store kept in root, without touching the disk.
func At(root string) *Store {
	return &Store{dir: filepath.Join(root, "store"), lockDir: filepath.Join(root, "locks")}
}

// A Ref gives an object a name by which it can be found.
type Ref struct {
	Name string
	ID   ID
}

// Fingerprint returns a hash that changes whenever a file of the store does, or
// the zero ID if the files cannot be listed. It takes no lock.
func (s *Store) Fingerprint() ID {
	files, err := badgerfiles.List(s.dir)
	if err != nil {
		return ID{}
	}
	return Sum(files.Listing)
}

// Size returns roughly how many bytes the store's files hold. It takes no lock.
func (s *Store) Size() (int64, error) {
	files, err := badgerfiles.List(s.dir)
	if err != nil {
		return 0, err
	}
	return files.TableBytes + files.LogBytes, nil
}

// Flush ends a run of reads or writes. The store stays usable, and leaves the
// disk alone until it is used again.
//
// Badger truncates its newest value log at the first bad byte, so one flipped
// bit would take every later value. If that log holds values, Flush opens the
// database once more, which starts a new and empty one.
func (s *Store) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	if !s.logInUse {
		return nil
	}
	s.logInUse = false
	return s.reopen()
}

// OpenEarly opens the database for reads that are about to come, unless it would
// have to wait for a writer. Those reads report any failure.
func (s *Store) OpenEarly() {
	lock, _ := lockfile.TryRLock(filepath.Join(s.lockDir, "store"))
	free := lock != nil && !s.writerWaiting()
	_ = lock.Close() // it only showed that nobody is writing
	if free {
		_ = s.view(func(*badger.Txn) error { return nil })
	}
}

// view calls read in a transaction, and opens the database first if need be.
func (s *Store) view(read func(*badger.Txn) error) error {
	for {
		s.mu.RLock()
		if s.reading != nil {
			defer s.mu.RUnlock()
			s.used.Store(true)
			return badgerfiles.Guard(ErrDamaged, func() error { return s.reading.View(read) })
		}
		s.mu.RUnlock()
		if err := s.startReading(); err != nil {
			return err
		}
	}
}

// startReading opens the database for reading, unless it is open, and starts its lease.
func (s *Store) startReading() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading != nil {
		return nil
	}
	db, err := s.openToRead()
	if err != nil {
		return err
	}
	s.reading = db
	s.lease(db)
	return nil
}

// lease closes db after readLease, unless it is in use and no writer is waiting.
// So a pager, a full pipe or a slow network holds no lock.
func (s *Store) lease(db *database) {
	time.AfterFunc(readLease, func() {
		if s.renewable(db) {
			s.lease(db)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.reading == db {
			s.stopReading()
		}
	})
}

// renewable reports whether db's lease may go on. Trying the gate can create
// that file, so it holds mu meanwhile, and never tries once Flush has closed db.
func (s *Store) renewable(db *database) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.reading == db && s.used.Swap(false) && !s.writerWaiting()
}

// stopReading closes the database if it is open for reading. The caller holds mu.
func (s *Store) stopReading() {
	if s.reading != nil {
		_ = s.reading.close(nil) // nothing was written
		s.reading = nil
	}
}

// withLock calls run with the database closed, under the lock that take gives.
func (s *Store) withLock(take func(path string) (*lockfile.File, error), run func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	lock, err := s.lock(take)
	if err != nil {
		return err
	}
	defer lock.Close()
	return run()
}
