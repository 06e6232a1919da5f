package archive

import (
	"cmp"
	"fmt"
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
	// prefix of another. It is never empty. Of those that only a search of raw
	// bytes would read it has the last few, and Archive.EveryVersion has all.
	Versions []*Version

	// statedSession is the session that commits name for an opaque file, such as
	// one of a client that this release lacks. Tombstones go by it.
	statedSession string

	number   fileNumber
	entered  bool // the catalog's table has entries for it
	abridged bool // superseded versions have been dropped from Versions
}

// A Place is where a file lies, or lay, on one machine.
type Place struct {
	Machine, Host string
	Dir, Path     string // the client's config directory, and the path within it
	Link          string // where a symlinked directory in Path led
	Gone          bool   // at that machine's last snapshot
	Time          time.Time

	content objects.ID // of the version that was last there
	stamp   Stamp      // zero unless it is on this machine
}

// A Stamp is a file's size, times and inode. A snapshot skips a file whose stamp
// is as it was, unless that is the zero Stamp.
type Stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

// A Version is one content of a file.
type Version struct {
	Commit  objects.ID // the commit that brought it
	Time    time.Time  // of that commit
	Path    string     // at which it lay then
	Size    int64
	ModTime time.Time
	Mode    fs.FileMode
	Whole   bool // it is one document rather than lines; a client may convert a transcript either way

	// Lacks counts the user and assistant records that only other versions have.
	Lacks int
	// Covered says that other versions hold all of its records and text.
	Covered bool

	content objects.ID // the id of its chunk list
	chunks  []chunk
	summary summary

	// The package's documentation describes these states.
	summarized bool     // chunks and summary are filled in
	compared   bool     // it has been compared with the file's other versions
	prefix     bool     // it is a prefix of another version, and is kept only while it is the newest
	damaged    bool     // the chunk list or a chunk was damaged when it was last read
	clean      bool     // it is known to hold no value that a redaction rule matches
	grownFrom  *Version // a summarized prefix, which saves reading the whole again; nil once it is summarized
}

// Err returns ErrDamaged if the version's chunk list is lost, so that nothing of it can be read.
func (v *Version) Err() error {
	if v.Size > 0 && len(v.chunks) == 0 {
		return fmt.Errorf("chunk list %s is %w", v.content.Short(), objects.ErrDamaged)
	}
	return nil
}

// Damage returns the flaws that the client's file had, such as a torn line, which a reader steps over.
func (v *Version) Damage() transcript.Damage { return v.summary.damage }

// Span returns the times of the version's first and last messages, which are zero if it has none.
func (v *Version) Span() (started, ended time.Time) { return v.summary.started, v.summary.ended }

func (f *File) key() FileKey { return FileKey{f.Client, f.Key} }

// sessionKey returns the key of the session whose own file f is. Its id is empty if f is loose.
func (f *File) sessionKey() sessionKey {
	if f.Session == "" && f.Role == transcript.Subagent {
		return sessionKey{f.Client, "agent-" + f.Agent} // its parent is unknown
	}
	return sessionKey{f.Client, f.Session}
}

// describesFolder reports whether f, if it is loose, says something about every session in its folder.
func (f *File) describesFolder() bool {
	return f.Folder != "" && (f.Role == transcript.Label || f.Best().summary.dir != "")
}

// newest returns the version that was archived last.
func (f *File) newest() *Version { return f.Versions[len(f.Versions)-1] }

// Best returns the version to use when none is asked for: the newest that
// lacks no message, or else the newest.
func (f *File) Best() *Version {
	for _, v := range slices.Backward(f.Versions) {
		if v.Lacks == 0 {
			return v
		}
	}
	return f.newest()
}

// SearchedVersions lists the best version and then, newest first, each other that is not Covered.
func (f *File) SearchedVersions() []*Version {
	versions := []*Version{f.Best()}
	for _, v := range slices.Backward(f.Versions) {
		if v != versions[0] && !v.Covered {
			versions = append(versions, v)
		}
	}
	return versions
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

// Files lists every file. It reads the whole catalog.
func (a *Archive) Files() []*File { return a.catalog.allFiles() }

// FileAt returns the file to which a path in source belongs, or nil.
func (a *Archive) FileAt(source Source, path string) *File {
	return a.catalog.file(FileKey{source.Client, locate(source.Client, path).Key})
}

// FilesNaming lists the files of a client that have path among their Related.
func (a *Archive) FilesNaming(client, path string) []*File {
	return slices.DeleteFunc(a.catalog.listed(relatedTerm(client, path)), func(f *File) bool {
		return f.Client != client || !slices.Contains(f.Related(), path)
	})
}

// place returns one of the places of f, which may be nil. It returns nil if f has never been there.
func (f *File) place(machine, dir, path string) *Place {
	if f == nil {
		return nil
	}
	for i := range f.Places {
		p := &f.Places[i]
		if p.Path == path && p.Dir == dir && p.Machine == machine {
			return p
		}
	}
	return nil
}

// version returns the version of f, which may be nil, that has some content, or nil.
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
