package archive

import (
	"slices"
	"strings"
	"time"

	"scrollback/archive/clients"
	"scrollback/internal/anypath"
)

// A Filter selects sessions. Its zero value selects all.
type Filter struct {
	// Projects selects what lies in any of these directories, or in one below.
	// A client's name for a project's folder selects that folder.
	Projects     []string
	Client, Host string
	Since, Until time.Time
}

// Match reports whether the filter selects s, which it does if any part of
// s falls in its times. Archive.Selects asks for a message in them.
func (f Filter) Match(s *Session) bool {
	return f.Overlaps(s.Started, s.Ended) && f.MatchPlace(s.Project, s.Files)
}

// MatchPlace reports whether the filter selects some files of one project, whatever their times.
func (f Filter) MatchPlace(project string, files []*File) bool {
	onHost := func(file *File) bool {
		return slices.ContainsFunc(file.Places, func(p Place) bool { return strings.EqualFold(p.Host, f.Host) })
	}
	holdsProject := func(dir string) bool { return Within(project, dir) || inFolderOf(dir, project, files) }
	return (f.Client == "" || strings.EqualFold(f.Client, files[0].Client)) &&
		(f.Host == "" || slices.ContainsFunc(files, onHost)) &&
		(len(f.Projects) == 0 || slices.ContainsFunc(f.Projects, holdsProject))
}

// inFolderOf reports whether files lie in the client's folder for dir, or in a
// folder called dir. The first tells the project of files that name none, even
// where the folder's name is only a hash of the directory.
func inFolderOf(dir, project string, files []*File) bool {
	at := slices.IndexFunc(files, func(f *File) bool { return f.Folder != "" })
	if at < 0 {
		return false
	}
	if files[at].Folder == dir {
		return true
	}
	client := clients.Named(files[at].Client)
	return project == "" && client != nil && isFolderFor(client, files[at].Folder, dir)
}

// isFolderFor reports whether folder is a client's name for the project dir, in some spelling of that.
func isFolderFor(client clients.Client, folder, dir string) bool {
	return slices.ContainsFunc(foldersFor(client, dir), func(name string) bool {
		return name == folder || strings.EqualFold(name, folder) && anypath.IgnoresCase(dir)
	})
}

// foldersFor returns the names that a client may give to the folder for a project: one
// for each Unicode form of dir, or for either case of a Windows path's drive letter.
func foldersFor(client clients.Client, dir string) []string {
	spellings := anypath.Forms(dir)
	if anypath.IsWindows(dir) {
		drive, rest := dir[:1], strings.TrimRight(dir[1:], `/\`)
		spellings = []string{strings.ToLower(drive) + rest, strings.ToUpper(drive) + rest}
	}
	var folders []string
	for _, spelling := range spellings {
		folders = append(folders, client.Folder(spelling))
	}
	return folders
}

// Overlaps reports whether a span of time meets the filter's.
// A span whose times are unknown passes only if the filter sets no times.
func (f Filter) Overlaps(started, ended time.Time) bool {
	lateEnough := f.Since.IsZero() || !ended.Before(f.Since)
	earlyEnough := f.Until.IsZero() || !started.IsZero() && !started.After(f.Until)
	return lateEnough && earlyEnough
}

// Within reports whether path is dir or lies below it. Either may come from
// another system, so both kinds of slash divide names. The Unicode form of a name
// does not matter, and nor does its letter case on Windows or on a disk that ignores it.
func Within(path, dir string) bool { return anypath.Within(path, dir) }
