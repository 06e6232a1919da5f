package objects

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dustin/go-humanize"

	"scrollback/internal/lockfile"
	"scrollback/internal/osutil"
	"scrollback/internal/recent"
	"scrollback/objects/internal/badgerfiles"
)

const (
	// bulkBatch is the size from which a batch goes to the value log. Each run
	// that writes there leaves a file behind for good, so smaller ones stay in the tables.
	bulkBatch = badgerfiles.LargeValue
	// compactAt is the number of new tables at which a writer merges them. Each
	// run leaves one, and every open maps them all.
	compactAt = 12
	// spaceMargin and fileMargin are kept free on the disk. Badger writes through
	// mapped memory, where a full disk kills the process.
	spaceMargin = 16 << 20
	fileMargin  = 16
)

// A database is an open Badger, with the lock that is held for as long as it is open.
type database struct {
	*badger.DB
	lock    *lockfile.File
	watcher *badgerfiles.FaultWatcher // nil if it is open only for reading

	replicas recent.Contents[ID] // the checked content of those that were last used as bases
}

// close closes the database and releases its lock. After any fault in writing,
// the open marker stays, so that the next open recovers as it would from a kill.
func (db *database) close(writeErr error) error {
	defer db.lock.Close()
	closeErr := db.Close()
	if db.watcher == nil {
		return closeErr
	}
	if err := errors.Join(writeErr, closeErr); err != nil {
		return err
	}
	if err := db.watcher.Err(); err != nil {
		return err
	}
	return os.Remove(filepath.Join(db.Opts().Dir, badgerfiles.OpenMarker))
}

// openToRead opens the database under the shared lock, after recovering it if a writer was killed.
func (s *Store) openToRead() (*database, error) {
	for {
		lock, err := s.lock(lockfile.RLock)
		if err != nil {
			return nil, err
		}
		recoveryDue, err := s.needsRecovery()
		if err == nil && !recoveryDue {
			return s.open(lock, s.prepareToRead)
		}
		lock.Close()
		if err != nil {
			return nil, err
		}
		if err := s.reopen(); err != nil {
			return nil, err
		}
	}
}

// needsRecovery reports whether a writer stopped short, after which Badger
// opens only for writing. The caller holds the lock.
func (s *Store) needsRecovery() (bool, error) {
	unclosed, err := osutil.Exists(filepath.Join(s.dir, badgerfiles.OpenMarker))
	if err != nil || unclosed {
		return unclosed, err
	}
	return s.swapUnfinished()
}

// reopen opens the database for writing and closes it again, which recovers it and starts a new value log.
func (s *Store) reopen() error {
	db, err := s.openToWrite(0)
	if err != nil {
		return err
	}
	return db.close(nil)
}

// openToWrite opens the database under the exclusive lock, for a batch of about batchSize bytes.
func (s *Store) openToWrite(batchSize int) (*database, error) {
	lock, err := s.lock(lockfile.Lock)
	if err != nil {
		return nil, err
	}
	if err := s.finishSwap(); err != nil {
		lock.Close()
		return nil, err
	}
	return s.open(lock, func() (badger.Options, error) { return s.prepareToWrite(batchSize) })
}

// open opens the database with the options that prepare returns. It takes over lock, which it releases on failure.
func (s *Store) open(lock *lockfile.File, prepare func() (badger.Options, error)) (*database, error) {
	db := &database{lock: lock}
	err := badgerfiles.ConfirmBroken(s.dir, func() error {
		o, err := prepare()
		if err != nil {
			return err
		}
		if !o.ReadOnly {
			db.watcher = new(badgerfiles.FaultWatcher)
			o.Logger = db.watcher
		}
		return badgerfiles.Guard(ErrBroken, func() (err error) {
			db.DB, err = badger.Open(o)
			return badgerfiles.Classify(err)
		})
	})
	if err != nil {
		lock.Close()
		return nil, err
	}
	return db, nil
}

func (s *Store) prepareToRead() (badger.Options, error) {
	_, err := badgerfiles.Inspect(s.dir)
	return badgerfiles.Options(s.dir).WithReadOnly(true), err
}

// prepareToWrite checks the files and the room on the disk, sets the open
// marker, and does the upkeep that needs a closed database.
func (s *Store) prepareToWrite(batchSize int) (badger.Options, error) {
	o := badgerfiles.Options(s.dir)
	if err := badgerfiles.UndoFailedChange(s.dir); err != nil {
		return o, err
	}
	files, err := badgerfiles.Inspect(s.dir)
	if err != nil {
		return o, err
	}
	if batchSize >= bulkBatch {
		o.ValueThreshold = badgerfiles.SmallValue
	}
	room := 2 * int64(batchSize)
	// Only a store that was closed has had its MANIFEST checked against its tables.
	compactionDue := files.LevelZero >= compactAt && !files.Unclosed
	if compactionDue {
		size, err := files.CheckNextMerge()
		if err != nil {
			return o, err
		}
		room += size
	}
	if err := needRoom(s.dir, room); err != nil {
		return o, err
	}
	for _, path := range files.Useless {
		if err := os.Remove(path); err != nil {
			return o, err
		}
	}
	if err := os.WriteFile(filepath.Join(s.dir, badgerfiles.OpenMarker), nil, 0o600); err != nil {
		return o, err
	}
	if compactionDue {
		return o, files.Compact()
	}
	return o, nil
}

// lock waits for a turn at the database, through lockfile.Lock or RLock.
// Everyone queues at a gate first, which a waiting writer keeps shut, so that
// overlapping readers cannot starve it. A private store needs no lock, and gets nil.
func (s *Store) lock(take func(path string) (*lockfile.File, error)) (*lockfile.File, error) {
	if s.lockDir == "" {
		return nil, nil
	}
	gate, err := take(filepath.Join(s.lockDir, "gate"))
	if err != nil {
		return nil, err
	}
	defer gate.Close()
	return take(filepath.Join(s.lockDir, "store"))
}

// writerWaiting reports whether the gate is shut, or cannot be tried.
func (s *Store) writerWaiting() bool {
	if s.lockDir == "" {
		return false
	}
	gate, _ := lockfile.TryRLock(filepath.Join(s.lockDir, "gate")) // on failure, the reader had better let go
	defer gate.Close()
	return gate == nil
}

// needRoom returns ENOSPC unless the disk that holds dir has room for size more bytes, and for a few more files.
func needRoom(dir string, size int64) error {
	free, err := osutil.RoomIn(dir)
	if err != nil {
		return err
	}
	if free.NoSparseFiles {
		size += badgerfiles.OpenLogsSize
	}
	if needed := uint64(size + spaceMargin); free.Bytes < needed {
		return fmt.Errorf("%w: the disk that holds %s has %s free and the store needs %s; free some and try again",
			syscall.ENOSPC, dir, humanize.Bytes(free.Bytes), humanize.Bytes(needed))
	}
	if free.Files < fileMargin {
		return fmt.Errorf("%w: the disk that holds %s has %d inodes free and the store needs %d; delete some files and try again",
			syscall.ENOSPC, dir, free.Files, fileMargin)
	}
	return nil
}
