package archive

import (
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// This file is the exported face of package source, which does the work.

// TemporaryPrefix starts the name of a file that a restore has yet to finish. No scan lists one.
const TemporaryPrefix = source.TemporaryPrefix

// A Source is one client's config directory.
type Source struct {
	Client string `toml:"client"`
	Dir    string `toml:"dir"` // absolute
}

// A Found is a file in a Source that may be archived.
type Found struct {
	Source
	transcript.Location
	Path  string
	Link  string // where the last symlinked directory in Path leads
	Stamp Stamp

	part *Input // set for a part of a prompt log, which is held in memory
}

// An Input is a file that is open for reading.
type Input struct {
	Source
	Path, Link string
	Mode       fs.FileMode
	ModTime    time.Time
	Stamp      Stamp // zero if the file could change without changing it
	Content    io.ReadSeeker
}

func (s Source) store() source.Store { return source.Open(clients.Named(s.Client), s.Dir) }

// Scan lists the regular files that the client's allow-list admits, and what could not be read. It follows symlinks,
// except to a directory that it has seen, to the parts of the config directory that are not archived, and to any
// directory that holds the config directory.
func (s Source) Scan() (files []Found, unreadable []*fs.PathError) {
	if clients.Named(s.Client) == nil {
		return nil, nil
	}
	entries, unreadable := s.store().List()
	return s.found(entries), unreadable
}

// ScanOnly is Scan for the files at some paths, and in the directories there. It reports false if Scan might
// list them otherwise, as when one cannot be read or is reached through a symlink to another part of the source.
func (s Source) ScanOnly(paths []string) (files []Found, ok bool) {
	entries, ok := source.ListOnly(clients.Named(s.Client), s.Dir, paths)
	return s.found(entries), ok
}

func (s Source) found(entries []source.Entry) []Found {
	files := make([]Found, len(entries))
	for i := range entries {
		entry := &entries[i]
		files[i] = Found{
			Source:   s,
			Location: entry.Location,
			Path:     entry.Path,
			Link:     entry.Link,
			Stamp:    Stamp(entry.Stamp),
		}
	}
	return files
}

// Abs returns the file's absolute path.
func (f Found) Abs() string { return filepath.Join(f.Dir, f.Path) }

// Use opens the file, passes it to use, and returns use's error. A failure to open it is a ReadError.
func (f Found) Use(use func(Input) error) error {
	if f.part != nil {
		_, _ = f.part.Content.Seek(0, io.SeekStart) // it is in memory
		return use(*f.part)
	}
	var useErr error
	err := f.store().Read(f.Path, func(content source.Content) error {
		useErr = use(Input{
			Source:  f.Source,
			Path:    f.Path,
			Link:    f.Link,
			Mode:    content.Mode,
			ModTime: content.ModTime,
			Stamp:   Stamp(content.Stamp),
			Content: content.ReadSeeker,
		})
		return nil
	})
	if err != nil {
		return ReadError{err}
	}
	return useErr
}

// Unchanged reports whether the file still has the stamp with which it was found.
func (f Found) Unchanged() bool {
	stamp, err := f.store().Stat(f.Path)
	return err == nil && Stamp(stamp) == f.Stamp
}
