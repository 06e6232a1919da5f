package osutil

import (
	"errors"
	"io/fs"
	"os"
)

// Exists reports whether there is anything at path. It never takes a failure to look for an answer.
func Exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	return err == nil, UnlessMissing(err)
}

// UnlessMissing returns err, or nil if it only says that a file does not exist.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
