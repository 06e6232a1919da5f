package osutil

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// A LockMode is a kind of advisory lock on a whole file.
type LockMode int

// The modes.
const (
	Shared    LockMode = syscall.LOCK_SH
	Exclusive LockMode = syscall.LOCK_EX
)

// Lock waits, for however long it takes, until it has locked file.
func Lock(file *os.File, mode LockMode) error { return flock(file, int(mode)) }

// TryLock locks file if it can do so at once, and reports whether it did.
func TryLock(file *os.File, mode LockMode) (bool, error) {
	err := flock(file, int(mode)|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Unlock releases the lock on file.
func Unlock(file *os.File) error { return flock(file, syscall.LOCK_UN) }

// IsLocked reports whether another process holds an exclusive lock on the file at path.
func IsLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	free, err := TryLock(file, Shared)
	return err == nil && !free
}

func flock(file *os.File, how int) error {
	for {
		err := syscall.Flock(int(file.Fd()), how)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
	}
}
