package objects

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

const (
	// A run that writes to the value log leaves a file behind for good, so a
	// batch goes there only from this size. Smaller ones stay in the tables.
	bulkBatch = 512 << 10
	// Each run leaves one table, and every open maps them all.
	compactAt = 12
	// Badger writes through mapped memory, where a full disk is a SIGBUS.
	spaceMargin = 16 << 20
	// This file exists while the database is open for writing.
	openMarker = "WRITING"
)

// A database is an open Badger and the lock that goes with it.
type database struct {
	*badger.DB
	unlock func()
}

func (db *database) close() error {
	defer db.unlock()
	if err := db.Close(); err != nil || db.Opts().ReadOnly {
		return err
	}
	return os.Remove(filepath.Join(db.Opts().Dir, openMarker))
}

func baseOptions(dir string) badger.Options {
	o := badger.DefaultOptions(dir).WithLogger(nil)
	o.MemTableSize = 8 << 20
	o.NumMemtables = 2
	o.ValueThreshold = bulkBatch
	o.ValueLogFileSize = 2 * MaxSize
	o.Compression = options.None
	o.BlockCacheSize = 0
	o.MetricsEnabled = false
	o.DetectConflicts = false
	o.SyncWrites = true
	o.VerifyValueChecksum = true
	o.ChecksumVerificationMode = options.OnBlockRead
	// Compaction drops all that follows a damaged block, so it never runs in
	// the background: only on close, after the tables have been checked.
	o.NumCompactors = 0
	o.NumLevelZeroTablesStall = 1 << 20
	return o
}

func (s *Store) openToRead() (*database, error) {
	for {
		unlock, err := s.lock((*flock.Flock).RLock)
		if err != nil {
			return nil, err
		}
		if !s.interrupted() {
			db, err := s.openLocked(func(*layout) (badger.Options, error) { return baseOptions(s.dir).WithReadOnly(true), nil })
			return withLock(db, unlock, err)
		}
		// After a writer was killed, Badger opens only for writing.
		unlock()
		if err := s.reopen(); err != nil {
			return nil, err
		}
	}
}

func (s *Store) reopen() error {
	db, err := s.openToWrite(0)
	if err != nil {
		return err
	}
	return db.close()
}

func (s *Store) openToWrite(batchSize int) (*database, error) {
	unlock, err := s.lock((*flock.Flock).Lock)
	if err != nil {
		return nil, err
	}
	if err := s.finishSwap(); err != nil {
		return withLock(nil, unlock, err)
	}
	db, err := s.openLocked(func(files *layout) (badger.Options, error) {
		o := baseOptions(s.dir)
		if batchSize >= bulkBatch {
			o.ValueThreshold = 1 << 10
		}
		room := 2 * int64(batchSize)
		if o.CompactL0OnClose = files.levelZero >= compactAt; o.CompactL0OnClose {
			room += files.tableBytes
			if err := files.checkBlocks(); err != nil {
				return o, err
			}
		}
		if err := needRoom(s.dir, room); err != nil {
			return o, err
		}
		// Only a store that was closed has had its MANIFEST checked against its tables.
		if files.manifest.Deletions >= shortenAt && !s.interrupted() {
			if err := shortenManifest(s.dir, files.manifest); err != nil {
				return o, err
			}
		}
		// A kill can leave empty logs, on which Badger fails.
		for _, path := range files.emptyLogs {
			if err := os.Remove(path); err != nil {
				return o, err
			}
		}
		return o, os.WriteFile(filepath.Join(s.dir, openMarker), nil, 0o600)
	})
	return withLock(db, unlock, err)
}

func withLock(db *badger.DB, unlock func(), err error) (*database, error) {
	if err != nil {
		unlock()
		return nil, err
	}
	return &database{DB: db, unlock: unlock}, nil
}

func (s *Store) openLocked(prepare func(*layout) (badger.Options, error)) (db *badger.DB, err error) {
	files, err := inspect(s.dir)
	if err != nil {
		return nil, err
	}
	o, err := prepare(files)
	if err != nil {
		return nil, err
	}
	err = guard(ErrBroken, func() (err error) {
		db, err = badger.Open(o)
		return blame(err)
	})
	return db, err
}

// interrupted reports whether a writer died. The caller holds the lock.
func (s *Store) interrupted() bool {
	return exists(filepath.Join(s.dir, openMarker)) || !exists(s.dir) && exists(s.dir+readySuffix)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// lock waits for Badger's turn. Everyone queues at a gate first, which a
// waiting writer keeps shut, so that overlapping readers cannot starve it.
func (s *Store) lock(take func(*flock.Flock) error) (unlock func(), err error) {
	if s.lockDir == "" {
		return func() {}, nil
	}
	if err := os.MkdirAll(s.lockDir, 0o700); err != nil {
		return nil, err
	}
	gate, store := flock.New(filepath.Join(s.lockDir, "gate")), flock.New(filepath.Join(s.lockDir, "store"))
	if err := take(gate); err != nil {
		return nil, err
	}
	defer gate.Close()
	return func() { _ = store.Close() }, take(store)
}

// writerWaiting reports whether the gate is shut.
func (s *Store) writerWaiting() bool {
	if s.lockDir == "" {
		return false
	}
	gate := flock.New(filepath.Join(s.lockDir, "gate"))
	defer gate.Close()
	open, _ := gate.TryRLock() // on failure, the reader had better let go
	return !open
}

// blame marks err as ErrBroken unless the machine, not the files, is at fault.
// Badger flattens its errors to text.
func blame(err error) error {
	if err == nil {
		return nil
	}
	for _, passing := range []syscall.Errno{
		syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG,
		syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN, syscall.EINTR,
	} {
		if strings.Contains(err.Error(), passing.Error()) {
			return err
		}
	}
	return fmt.Errorf("%w: %s", ErrBroken, firstLine(err.Error()))
}

// guard turns the panics with which Badger meets some damage into an error of that kind.
func guard(kind error, run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %s", kind, firstLine(fmt.Sprint(cause)))
		}
	}()
	return run()
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func needRoom(dir string, size int64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	if free, needed := disk.Bavail*uint64(disk.Bsize), uint64(size+spaceMargin); free < needed {
		return fmt.Errorf("%w: the disk that holds %s has %s free and the store needs %s; free some and try again",
			syscall.ENOSPC, dir, humanize.Bytes(free), humanize.Bytes(needed))
	}
	return nil
}
