package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// replaceFile swaps in new content all at once, since the file's program may
// read it at any moment. It writes through symlinks, and keeps the mode and owner.
func replaceFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Opening it refuses a read-only file, and gives a dangling symlink its target.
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
	if err = renameOver(target, content, info); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func renameOver(target, content string, like fs.FileInfo) error {
	file, err := os.CreateTemp(filepath.Dir(target), ".scrollback-*")
	if err != nil {
		return err
	}
	if owner, ok := like.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root can, and only root needs to
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Chmod(like.Mode().Perm()), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), target)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error is the one that matters
	}
	return err
}
