//go:build faults && linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// An operation is one system call on a file.
type operation struct {
	kind string // the same for every system call that does the same thing, such as "rename"
	path string // absolute; for a rename or a link, the old name
}

// A systemCall says what a call does, and how its arguments name a file.
type systemCall struct {
	kind string
	file func(*request) string
}

// systemCalls lists the calls that the tracer sees, by number.
//
// Close and munmap are left out. The kernel carries them out even when it reports
// an error, and the tracer can only fail a call by not making it.
var systemCalls = map[int32]systemCall{
	unix.SYS_OPENAT:          {"open", pathAt(0, 1)},
	unix.SYS_OPENAT2:         {"open", pathAt(0, 1)},
	unix.SYS_NEWFSTATAT:      {"stat", pathAt(0, 1)},
	unix.SYS_STATX:           {"stat", pathAt(0, 1)},
	unix.SYS_FACCESSAT:       {"stat", pathAt(0, 1)},
	unix.SYS_FACCESSAT2:      {"stat", pathAt(0, 1)},
	unix.SYS_FSTAT:           {"fstat", descriptor(0)},
	unix.SYS_STATFS:          {"statfs", plainPath},
	unix.SYS_FSTATFS:         {"statfs", descriptor(0)},
	unix.SYS_READLINKAT:      {"readlink", pathAt(0, 1)},
	unix.SYS_GETDENTS64:      {"getdents", descriptor(0)},
	unix.SYS_LSEEK:           {"seek", descriptor(0)},
	unix.SYS_READ:            {"read", descriptor(0)},
	unix.SYS_READV:           {"read", descriptor(0)},
	unix.SYS_PREAD64:         {"read", descriptor(0)},
	unix.SYS_WRITE:           {"write", descriptor(0)},
	unix.SYS_WRITEV:          {"write", descriptor(0)},
	unix.SYS_PWRITE64:        {"write", descriptor(0)},
	unix.SYS_FALLOCATE:       {"write", descriptor(0)},
	unix.SYS_SENDFILE:        {"write", descriptor(0)},
	unix.SYS_COPY_FILE_RANGE: {"write", descriptor(2)},
	unix.SYS_MMAP:            {"mmap", descriptor(4)},
	unix.SYS_MREMAP:          {"mmap", mapping(0)},
	unix.SYS_TRUNCATE:        {"truncate", plainPath},
	unix.SYS_FTRUNCATE:       {"truncate", descriptor(0)},
	unix.SYS_FSYNC:           {"sync", descriptor(0)},
	unix.SYS_FDATASYNC:       {"sync", descriptor(0)},
	unix.SYS_SYNCFS:          {"sync", descriptor(0)},
	unix.SYS_SYNC_FILE_RANGE: {"sync", descriptor(0)},
	unix.SYS_MSYNC:           {"sync", mapping(0)},
	unix.SYS_RENAMEAT:        {"rename", pathAt(0, 1)},
	unix.SYS_RENAMEAT2:       {"rename", pathAt(0, 1)},
	unix.SYS_LINKAT:          {"link", pathAt(0, 1)},
	unix.SYS_SYMLINKAT:       {"link", pathAt(1, 2)},
	unix.SYS_UNLINKAT:        {"unlink", pathAt(0, 1)},
	unix.SYS_MKDIRAT:         {"mkdir", pathAt(0, 1)},
	unix.SYS_FCHMOD:          {"chmod", descriptor(0)},
	unix.SYS_FCHMODAT:        {"chmod", pathAt(0, 1)},
	unix.SYS_UTIMENSAT:       {"utimes", pathAt(0, 1)},
	unix.SYS_FLOCK:           {"flock", descriptor(0)},
}

// operation decodes a request. The path is empty, or not absolute, if the call is not on a file.
func (r *request) operation() operation {
	call := systemCalls[r.number]
	op := operation{kind: call.kind, path: call.file(r)}
	if r.number == unix.SYS_OPENAT && r.args[2]&unix.O_CREAT != 0 {
		op.kind = "create"
	}
	return op
}

// descriptor is for a call whose argument number fd is an open file.
func descriptor(fd int) func(*request) string {
	return func(r *request) string { return r.openFile(int32(r.args[fd])) }
}

// plainPath is for a call whose first argument is a path.
func plainPath(r *request) string { return r.resolve(unix.AT_FDCWD, r.args[0]) }

// pathAt is for a call that takes an open directory and a path that is relative to it.
func pathAt(dir, path int) func(*request) string {
	return func(r *request) string { return r.resolve(int32(r.args[dir]), r.args[path]) }
}

// mapping is for a call whose argument number address lies in a mapped file.
func mapping(address int) func(*request) string {
	return func(r *request) string {
		maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", r.thread)) // empty if the process was killed
		for line := range strings.Lines(string(maps)) {
			var start, end uint64
			if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err != nil {
				continue
			}
			if start <= r.args[address] && r.args[address] < end {
				_, path, _ := strings.Cut(strings.TrimSpace(line), " /")
				return "/" + path
			}
		}
		return ""
	}
}

// openFile returns the path behind one of the caller's descriptors.
func (r *request) openFile(fd int32) string {
	link := fmt.Sprintf("/proc/%d/fd/%d", r.thread, fd)
	if fd == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", r.thread)
	}
	path, _ := os.Readlink(link) // empty for a bad descriptor
	return path
}

// resolve reads a path from the caller's memory, and makes it absolute.
func (r *request) resolve(dir int32, address uint64) string {
	buffer := make([]byte, unix.PathMax)
	local := []unix.Iovec{{Base: &buffer[0], Len: unix.PathMax}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: unix.PathMax}}
	// The read stops at the end of the caller's memory, and reads nothing at a null pointer.
	_, _ = unix.ProcessVMReadv(int(r.thread), local, remote, 0)
	path, _, _ := bytes.Cut(buffer, []byte{0})
	if filepath.IsAbs(string(path)) {
		return filepath.Clean(string(path))
	}
	return filepath.Join(r.openFile(dir), string(path))
}
