package osutil

import (
	"io/fs"
	"os"
	"syscall"
)

// CopyOwner gives file the owner and group of another file, as far as this user may.
func CopyOwner(file *os.File, from fs.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // only root can change the owner, and only root needs to
	}
}
