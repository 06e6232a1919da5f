package osutil

import (
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// Room is what a file system has left for this user.
type Room struct {
	Bytes uint64
	Files uint64 // the largest uint64 where there is no limit
	// NoSparseFiles says that a file takes up its whole length, even where nothing was written.
	NoSparseFiles bool
}

// RoomIn returns the room in the file system that holds dir.
func RoomIn(dir string) (Room, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return Room{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	room := Room{Bytes: disk.Bavail * uint64(disk.Bsize), Files: disk.Ffree, NoSparseFiles: lacksSparseFiles(&disk)}
	if disk.Files == 0 {
		room.Files = math.MaxUint64
	}
	return room, nil
}

// MapFile maps the file at path into memory, for reading, until unmap is
// called. A page that the system cannot read is a memory fault when touched.
func MapFile(path string) (data []byte, unmap func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	if info.Size() == 0 {
		return nil, func() {}, nil
	}
	data, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, &fs.PathError{Op: "mmap", Path: path, Err: err}
	}
	unmap = func() { _ = unix.Munmap(data) } // it fails only on a bad address
	return data, unmap, nil
}

// CheckWritable fails if this user may not add files to dir, or its disk is read-only.
func CheckWritable(dir string) error {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return &fs.PathError{Op: "write to", Path: dir, Err: err}
	}
	return nil
}
