// Package source finds, reads and writes back what a client keeps in its config directory. Snapshots, restores and
// the question "is it still on disk?" all go through it.
//
// Above this package, all that a client keeps is a file with a path. Below it, that may be a real file, or a
// session's rows in a database: see Database. Paths are relative to the config directory and use forward slashes.
package source

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// A Store is what one client keeps in one config directory.
type Store interface {
	// List returns the files that the client's allow-list admits, and the paths that could not be read.
	List() (entries []Entry, unreadable []*fs.PathError)
	// Stat returns the stamp of the file at path. The error is fs.ErrNotExist if there is certainly no such file.
	Stat(path string) (Stamp, error)
	// Read opens the file at path and passes it to use. It returns a failure to open, or else use's error.
	Read(path string, use func(Content) error) error
	// Writer returns a Writer for the store. It may follow symlinks to the directories in links, which are absolute.
	Writer(links map[string]bool) Writer
}

// Open returns the store of client in the absolute directory dir, which need not exist.
func Open(client clients.Client, dir string) Store {
	if db, ok := client.(Database); ok {
		return databaseStore{client: client, rows: db, dir: dir}
	}
	return fileStore{client: client, dir: dir}
}

// Roots returns the only files and directories in dir at which a snapshot of client looks.
func Roots(client clients.Client, dir string) []string {
	if layout, ok := client.(RootsLayout); ok {
		return layout.RootsIn(dir)
	}
	return client.Roots()
}

// An Entry is a file that a Store lists.
type Entry struct {
	transcript.Location
	Path  string
	Link  string // where the last symlinked directory in Path leads
	Stamp Stamp
}

// A Stamp changes whenever its file does. The zero Stamp matches no file.
type Stamp struct {
	Size, Modified, Changed int64 // the times are in Unix nanoseconds
	Inode                   uint64
}

// A Content is an open file, as it was when it was opened.
type Content struct {
	io.ReadSeeker
	Mode    fs.FileMode
	ModTime time.Time
	Stamp   Stamp // zero if the file could change without changing it
}

// A Writer changes the files of a Store. Its methods are safe for concurrent use.
//
// Write and Remove take the stamp that the file had when the caller decided to change it, or the zero Stamp if there
// was no file, and refuse if that no longer holds.
type Writer interface {
	// Write makes the file appear whole or not at all.
	Write(file NewFile, was Stamp) error
	// Remove deletes the file at path.
	Remove(path string, was Stamp) error
	// Sync returns once all changes so far would survive a power cut.
	Sync() error
}

// A NewFile is a file to be written.
type NewFile struct {
	Path       string
	Executable bool
	ModTime    time.Time
	Fill       func(io.Writer) error // writes the content
}

// Why a Writer refuses.
var (
	errChanged  = errors.New("it changed during the restore; try again")
	errOccupied = errors.New("something else is in its place; move that away and try again")
)

// checkStamp fails unless the file at path still has the stamp was, or is still absent if that is zero.
func checkStamp(store Store, path string, was Stamp) error {
	now, err := store.Stat(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case now == was:
		return nil
	case was == Stamp{}:
		return errOccupied
	}
	return errChanged
}
