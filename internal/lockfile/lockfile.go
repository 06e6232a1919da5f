// Package lockfile takes advisory locks on files, with waits that are neither
// endless nor silent.
//
// The kernel releases a lock when its holder dies, but not when the holder is
// suspended. So a holder shows that it is at work by touching the file every
// few seconds, and a waiter gives up on one that has stopped doing so.
package lockfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"scrollback/internal/osutil"
)

// touchInterval is how often a holder shows that it is at work.
const touchInterval = 2 * time.Second

// A File is a lock that is held.
type File struct {
	mu      sync.Mutex
	file    *os.File // nil once closed
	toucher *time.Timer
}

// Lock waits until it holds the lock at path alone. The path is a directory,
// or a file, which is created if need be, together with its own directory but
// none above that. A wait that takes too long ends with a *HeldError.
func Lock(path string) (*File, error) { return acquire(path, osutil.Exclusive) }

// RLock is Lock for a lock that is shared with other callers of RLock.
func RLock(path string) (*File, error) { return acquire(path, osutil.Shared) }

// TryLock is Lock without the wait. It returns nil and no error if the lock is held.
func TryLock(path string) (*File, error) { return try(path, osutil.Exclusive) }

// TryRLock is RLock without the wait. It returns nil and no error if the lock is held alone.
func TryRLock(path string) (*File, error) { return try(path, osutil.Shared) }

// Close releases the lock. It does nothing for a lock that is nil or already released.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	f.toucher.Stop()
	// A child that is being started shares the descriptor for a moment, so closing alone may not unlock.
	unlockErr := osutil.Unlock(f.file)
	closeErr := f.file.Close()
	f.file = nil
	if unlockErr != nil {
		return closeErr
	}
	return nil
}

func try(path string, mode osutil.LockMode) (*File, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	locked, err := osutil.TryLock(file, mode)
	if !locked {
		file.Close()
		return nil, err
	}
	return hold(file), nil
}

func acquire(path string, mode osutil.LockMode) (*File, error) {
	lock, err := try(path, mode)
	if lock != nil || err != nil {
		return lock, err
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	granted := make(chan error, 1)
	go func() { granted <- osutil.Lock(file, mode) }()
	finished, err := await(path, granted)
	if !finished {
		// A blocked flock cannot be cancelled, so the lock is dropped whenever it comes.
		go func() {
			<-granted
			file.Close()
		}()
		return nil, err
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return hold(file), nil
}

// open opens the lock file at path, and creates it if need be.
func open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		// One level only: were the archive's disk unmounted, more would start a second archive.
		_ = os.Mkdir(filepath.Dir(path), 0o700) // opening again reports any failure
		file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	if errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
		// Only NFS needs a lock file to be open for writing.
		if file, readErr := os.Open(path); readErr == nil {
			return file, nil
		}
	}
	return file, err
}

// hold wraps a file that is locked, and starts touching it.
func hold(file *os.File) *File {
	f := &File{file: file}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.toucher = time.AfterFunc(touchInterval, f.touch)
	return f
}

func (f *File) touch() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return
	}
	now := time.Now()
	_ = os.Chtimes(f.file.Name(), now, now) // at worst, a waiter gives up early
	f.toucher.Reset(touchInterval)
}
