package osutil

import "golang.org/x/sys/unix"

// lacksSparseFiles reports whether a file system is FAT, exFAT or HFS+.
func lacksSparseFiles(disk *unix.Statfs_t) bool {
	const hfsPlusMagic = 0x482b
	return disk.Type == unix.MSDOS_SUPER_MAGIC || disk.Type == unix.EXFAT_SUPER_MAGIC || disk.Type == hfsPlusMagic
}
