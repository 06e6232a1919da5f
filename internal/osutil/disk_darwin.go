package osutil

import (
	"slices"

	"golang.org/x/sys/unix"
)

// lacksSparseFiles reports whether a file system is FAT, exFAT or HFS+.
func lacksSparseFiles(disk *unix.Statfs_t) bool {
	return slices.Contains([]string{"msdos", "exfat", "hfs"}, unix.ByteSliceToString(disk.Fstypename[:]))
}
