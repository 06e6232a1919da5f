// Package durable writes owner-only files that a crash leaves whole or absent.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// WriteFile replaces path, and returns once the new content is on disk.
// Only one process at a time may write a given path.
func WriteFile(path string, data []byte) error {
	err := Replace(path, func(file *os.File) error {
		_, err := file.Write(data)
		return errors.Join(err, file.Sync())
	})
	if err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// Replace swaps in what write produces, without waiting for the disk. It suits
// a cache that has a checksum.
func Replace(path string, write func(*os.File) error) error {
	temporary := path + ".tmp"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // the first error is the one that matters
	}
	return err
}

// WriteAt cuts the file at path, which it creates if need be, down to offset
// and appends data, returning the open file.
func WriteAt(path string, offset int64, data []byte) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if end, err := file.Seek(0, io.SeekEnd); err != nil || end != offset {
		if err := errors.Join(err, file.Truncate(offset)); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	if _, err := file.WriteAt(data, offset); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// SyncDir makes the names in dir durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
