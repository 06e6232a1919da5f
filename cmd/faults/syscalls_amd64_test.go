//go:build faults && linux

package faults

import (
	"maps"

	"golang.org/x/sys/unix"
)

// On amd64 the C library, and so git, still makes these older calls.
func init() {
	maps.Copy(systemCalls, map[int32]systemCall{
		unix.SYS_OPEN:     {"open", plainPath},
		unix.SYS_STAT:     {"stat", plainPath},
		unix.SYS_LSTAT:    {"stat", plainPath},
		unix.SYS_ACCESS:   {"stat", plainPath},
		unix.SYS_READLINK: {"readlink", plainPath},
		unix.SYS_RENAME:   {"rename", plainPath},
		unix.SYS_LINK:     {"link", plainPath},
		unix.SYS_UNLINK:   {"unlink", plainPath},
		unix.SYS_RMDIR:    {"unlink", plainPath},
		unix.SYS_MKDIR:    {"mkdir", plainPath},
		unix.SYS_CHMOD:    {"chmod", plainPath},
	})
}
