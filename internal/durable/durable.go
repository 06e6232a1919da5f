// Package durable writes owner-only files that a crash leaves whole or absent.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces the file at path, and returns once the new content is on
// disk. Only one process at a time may write a given path.
func WriteFile(path string, data []byte) error {
	err := Replace(path, func(file *os.File) error {
		if _, err := file.Write(data); err != nil {
			return err
		}
		return file.Sync()
	})
	if err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// Replace replaces the file at path with what write produces. It does not wait
// for the disk, so a power cut may leave the new file incomplete unless write syncs it.
func Replace(path string, write func(*os.File) error) error {
	temporary := path + ".tmp"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // the first error is the one that matters
	}
	return err
}

// WriteAt cuts the file at path down to offset and appends data. It creates
// the file if need be, and returns it open, for the caller to sync and close.
func WriteAt(path string, offset int64, data []byte) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err == nil && end != offset {
		err = file.Truncate(offset)
	}
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// MkdirAll makes the directory dir and any missing parents, and returns once
// the name of each that it made is on disk.
func MkdirAll(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	// MkdirAll accepts a directory that another process has just made, and refuses a file.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes the names in dir durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
