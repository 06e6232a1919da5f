package osutil

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A FileInfo is what the system says of a file, including the parts that fs.FileInfo leaves out.
type FileInfo struct {
	// Mode holds the permissions, and fs.ModeDir, fs.ModeSymlink or fs.ModeIrregular unless the file is regular.
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	// Modified and Changed are the times of the last change to the content and to the inode, in Unix nanoseconds.
	Modified, Changed int64
	Device, Inode     uint64
}

func fileInfo(stat *unix.Stat_t) FileInfo {
	mode := fs.FileMode(stat.Mode).Perm()
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return FileInfo{
		Mode:     mode,
		Size:     stat.Size,
		ModTime:  time.Unix(stat.Mtim.Unix()),
		Modified: stat.Mtim.Nano(),
		Changed:  stat.Ctim.Nano(),
		Device:   uint64(stat.Dev), //nolint:unconvert // Dev is narrower on macOS
		Inode:    stat.Ino,
	}
}

// Stat describes the file at path, following symlinks.
func Stat(path string) (FileInfo, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return FileInfo{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return fileInfo(&stat), nil
}

// StatOpen describes an open file.
func StatOpen(file *os.File) (FileInfo, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return FileInfo{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return fileInfo(&stat), nil
}

// OpenWithoutWaiting opens a file for reading, and returns at once even if it is a FIFO that has no writer.
func OpenWithoutWaiting(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// IsAbsent reports whether err says that there is nothing at a path, rather than that it could not be looked at.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// RemoveEmptyDir removes a directory that is empty. Unlike os.Remove, it never takes a file or a symlink.
func RemoveEmptyDir(path string) error { return syscall.Rmdir(path) }

// A Dir is an open directory. Looking at its entries by name spares the system a walk of the whole path.
// Its methods return the system's error without a path.
type Dir struct {
	fd   int
	file *os.File
}

// WorkingDir returns the current directory, in which absolute paths serve as names too. It needs no Close.
func WorkingDir() Dir { return Dir{fd: unix.AT_FDCWD} }

// Lstat describes the entry called name, without following a symlink.
func (d Dir) Lstat(name string) (FileInfo, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return FileInfo{}, err
	}
	return fileInfo(&stat), nil
}

// OpenDir opens the directory called name.
func (d Dir) OpenDir(name string) (Dir, error) {
	fd, err := unix.Openat(d.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Dir{}, err
	}
	return Dir{fd: fd, file: os.NewFile(uintptr(fd), name)}, nil
}

// Names lists the entries of a directory from OpenDir, in no order. With an error it returns those read so far.
func (d Dir) Names() ([]string, error) { return d.file.Readdirnames(0) }

// Close releases a directory from OpenDir.
func (d Dir) Close() { d.file.Close() }
