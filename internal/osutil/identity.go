package osutil

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Inode returns the number that tells the file at path from a copy of it.
func Inode(path string) (uint64, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return 0, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stat.Ino, nil
}

// SystemID returns what tells this installation of the system from others. It
// is empty where the system keeps none, as on macOS, or hides it.
func SystemID() ([]byte, error) {
	id, err := os.ReadFile("/etc/machine-id")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return id, err
}
