package durable

import (
	"errors"
	"io/fs"
	"os"
)

// ReplaceIn is Replace for the file called name in dir, which is not scrollback's own. It writes to a new file called
// temporary, with the permissions perm, and then renames that.
func ReplaceIn(dir *os.Root, name, temporary string, perm fs.FileMode, write func(*os.File) error) error {
	file, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil {
		err = dir.Rename(temporary, name)
	}
	if err != nil {
		_ = dir.Remove(temporary) // the first error is the one that matters
	}
	return err
}
