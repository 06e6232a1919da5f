package osutil

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// ErrOtherUser means that root is about to write among another user's files.
var ErrOtherUser = errors.New("run scrollback as that user, without sudo")

// CheckOwner returns ErrOtherUser if this process is root and dir belongs to
// someone else, who could not use the owner-only files that root would leave
// there. A directory that does not exist yet belongs to the owner of its nearest
// parent that does. Other users need no check: the system refuses them.
func CheckOwner(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var stat syscall.Stat_t
	err := syscall.Stat(dir, &stat)
	for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		err = syscall.Stat(dir, &stat)
	}
	if err != nil {
		return &fs.PathError{Op: "stat", Path: dir, Err: err}
	}
	if stat.Uid == 0 {
		return nil
	}
	owner := strconv.Itoa(int(stat.Uid))
	if account, err := user.LookupId(owner); err == nil {
		owner = account.Username
	}
	return fmt.Errorf("%s belongs to the user %s, who could not use what root writes there: %w", dir, owner, ErrOtherUser)
}
