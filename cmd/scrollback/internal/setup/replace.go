package setup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"scrollback/internal/durable"
	"scrollback/internal/osutil"
)

// replaceFile replaces another program's file all at once, since that program
// may read it at any moment. It writes through symlinks, and keeps the mode and the owner.
func replaceFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Opening it refuses a read-only file, and creates the target of a dangling symlink.
	old, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer old.Close()
	info, err := old.Stat()
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if err := replaceLike(target, content, info); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// replaceLike replaces target with a file that has the mode and the owner of like.
func replaceLike(target, content string, like fs.FileInfo) error {
	dir, err := os.OpenRoot(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer dir.Close()
	return durable.ReplaceIn(dir, filepath.Base(target), ".scrollback-"+rand.Text(), 0o600, func(file *os.File) error {
		osutil.CopyOwner(file, like)
		_, err := file.WriteString(content)
		return errors.Join(err, file.Chmod(like.Mode().Perm()), file.Sync())
	})
}
