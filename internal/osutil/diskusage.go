package osutil

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// DiskUsage adds up the regular files under dir, without the holes in sparse
// ones. It skips what it cannot examine, since a writer may be removing files.
func DiskUsage(dir string) int64 {
	const blockSize = 512
	var total int64
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(filepath.Join(dir, path), &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG {
			total += min(stat.Size, stat.Blocks*blockSize)
		}
		return nil
	})
	return total
}
