package archive

import (
	"cmp"
	"io/fs"
	"slices"
	"time"

	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A File is all that the archive has under one key, from every machine and
// every place in which it has lain. Callers must not change it.
type File struct {
	Client string
	// Location is that of its latest path, with the Session and Role that its records imply.
	transcript.Location
	Places []Place
	// Versions holds, oldest first, the newest version and each that is not a
	// prefix of another. It is never empty.
	Versions []*Version
}

// A Place is where a file lies, or lay, on one machine.
type Place struct {
	Machine, Host string
	Dir, Path     string // the client's config directory, and the path within it
	Link          string // where a symlinked directory in Path led
	Gone          bool   // at that machine's last snapshot
	Time          time.Time

	content objects.ID
	stamp   Stamp
}

// A Stamp is what the file system says of a file. An equal stamp permits a
// snapshot to skip the file. The zero Stamp equals none.
type Stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

// A Version is one content of a file.
type Version struct {
	Commit  objects.ID // the commit that brought it
	Time    time.Time  // of that commit
	Path    string     // at which it lay then
	Whole   bool       // a client may rewrite a transcript from lines to one document, or back
	Size    int64
	Mode    fs.FileMode
	ModTime time.Time

	// Lacks counts the user and assistant records that only other versions have.
	Lacks int
	// Covered says that other versions hold all of its records and text.
	Covered bool

	content objects.ID
	chunks  []chunk
	summary summary
	prefix  bool // of another version: kept only while it is the newest

	unreadable bool     // the chunk list or a chunk was damaged when last read
	derived    bool     // chunks and summary are filled in
	compared   bool     // with the file's other versions
	grownFrom  *Version // a derived prefix, which saves reading the whole again
}

// Damage is what a reader of this version has to step over.
func (v *Version) Damage() transcript.Damage { return v.summary.damage }

// Span returns the times of the version's first and last messages, which are zero if it has none.
func (v *Version) Span() (started, ended time.Time) { return v.summary.started, v.summary.ended }

func (f *File) key() FileKey { return FileKey{f.Client, f.Key} }

// Best returns the version to use when none is asked for: the newest that
// lacks no message, or else the newest.
func (f *File) Best() *Version {
	for _, v := range slices.Backward(f.Versions) {
		if v.Lacks == 0 {
			return v
		}
	}
	return f.Versions[len(f.Versions)-1]
}

// Latest returns the place to restore f to: on this machine if it ever lay
// here, one that it has not left if there is one, and otherwise the newest.
func (a *Archive) Latest(f *File) Place {
	rank := func(p Place) (rank int) {
		if p.Machine == a.machine {
			rank += 2
		}
		if !p.Gone {
			rank++
		}
		return rank
	}
	latest := f.Places[0]
	for _, p := range f.Places[1:] {
		if cmp.Or(cmp.Compare(rank(p), rank(latest)), p.Time.Compare(latest.Time)) >= 0 {
			latest = p
		}
	}
	return latest
}

// Here reports whether the place is on this machine.
func (a *Archive) Here(p Place) bool { return p.Machine == a.machine }

// Files lists every file.
func (a *Archive) Files() []*File { return a.catalog.files }

func (f *File) place(machine, dir, path string) *Place {
	if f == nil {
		return nil
	}
	for i := range f.Places {
		if p := &f.Places[i]; p.Path == path && p.Dir == dir && p.Machine == machine {
			return p
		}
	}
	return nil
}

func (f *File) version(content objects.ID) *Version {
	if f == nil {
		return nil
	}
	for _, v := range slices.Backward(f.Versions) {
		if v.content == content {
			return v
		}
	}
	return nil
}
