//go:build faults && linux

package faults

import (
	"maps"

	"golang.org/x/sys/unix"
)

// On amd64 the C library, and so git, still makes these older calls.
func init() {
	maps.Copy(systemCalls, map[int32]systemCall{
		unix.SYS_OPEN:     {"open", plainPath(0)},
		unix.SYS_STAT:     {"stat", plainPath(0)},
		unix.SYS_LSTAT:    {"stat", plainPath(0)},
		unix.SYS_ACCESS:   {"stat", plainPath(0)},
		unix.SYS_READLINK: {"readlink", plainPath(0)},
		unix.SYS_RENAME:   {"rename", plainPath(0)},
		unix.SYS_LINK:     {"link", plainPath(0)},
		unix.SYS_UNLINK:   {"unlink", plainPath(0)},
		unix.SYS_RMDIR:    {"unlink", plainPath(0)},
		unix.SYS_MKDIR:    {"mkdir", plainPath(0)},
		unix.SYS_CHMOD:    {"chmod", plainPath(0)},
	})
}
