package source

import (
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"scrollback/archive/clients"
	"scrollback/internal/osutil"
)

// A fileStore is the Store of a client that keeps plain files.
type fileStore struct {
	client clients.Client
	dir    string
}

func stampOf(info osutil.FileInfo) Stamp {
	return Stamp{Size: info.Size, Modified: info.Modified, Changed: info.Changed, Inode: info.Inode}
}

// Stat implements Store. Anything but a regular file counts as absent.
func (s fileStore) Stat(path string) (Stamp, error) {
	info, err := osutil.Stat(filepath.Join(s.dir, path))
	switch {
	case err == nil && info.Mode.IsRegular():
		return stampOf(info), nil
	case err == nil || osutil.IsAbsent(err):
		return Stamp{}, fs.ErrNotExist
	}
	return Stamp{}, err
}

// Read implements Store. What the client appends meanwhile is left for the next read.
func (s fileStore) Read(path string, use func(Content) error) error {
	file, err := osutil.OpenWithoutWaiting(filepath.Join(s.dir, path))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := osutil.StatOpen(file)
	if err != nil {
		return err
	}
	if !info.Mode.IsRegular() {
		return &fs.PathError{Op: "open", Path: file.Name(), Err: fs.ErrNotExist}
	}
	content := Content{
		ReadSeeker: io.NewSectionReader(file, 0, info.Size),
		Mode:       info.Mode.Perm(),
		ModTime:    info.ModTime,
	}
	if !justChanged(info) {
		content.Stamp = stampOf(info)
	}
	return use(content)
}

// justChanged reports whether the file changed within the present tick of the file system's clock. A second write in
// that tick would leave its times as they are, so its stamp cannot be trusted yet.
func justChanged(info osutil.FileInfo) bool {
	changed := time.Unix(0, info.Changed)
	tick := 100 * time.Millisecond
	if changed.Nanosecond() == 0 { // the file system keeps whole seconds
		tick = 2 * time.Second
	}
	return time.Since(changed).Abs() <= tick
}

// SameFile reports whether two paths in the config directory dir lead to one file, as they may through a link.
func SameFile(dir, path, otherPath string) bool {
	info, err := osutil.Stat(filepath.Join(dir, path))
	other, otherErr := osutil.Stat(filepath.Join(dir, otherPath))
	return err == nil && otherErr == nil && info.Device == other.Device && info.Inode == other.Inode
}
