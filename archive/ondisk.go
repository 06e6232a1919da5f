package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// OnDisk reports whether a client on this machine has the session's transcript
// now: where it last lay, or at the same path in one of sources. For a session
// with no transcript, any of its files will do.
func (a *Archive) OnDisk(s *Session, sources []Source) bool {
	return slices.ContainsFunc(s.Files, func(f *File) bool {
		return (s.Transcript == nil || f == s.Transcript) && len(a.CopiesOnDisk(f, sources)) > 0
	})
}

// CopiesOnDisk lists the absolute paths at which this machine has f now, or cannot look.
func (a *Archive) CopiesOnDisk(f *File, sources []Source) []string {
	var found []string
	for _, p := range f.Places {
		var dirs []string
		if a.Here(p) && !p.Gone {
			dirs = append(dirs, p.Dir)
		}
		for _, source := range sources {
			if source.Client == f.Client && !slices.Contains(dirs, source.Dir) {
				dirs = append(dirs, source.Dir)
			}
		}
		for _, dir := range dirs {
			path := filepath.Join(dir, p.Path)
			info, err := os.Stat(path)
			absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular()
			if !absent && !slices.Contains(found, path) {
				found = append(found, path)
			}
		}
	}
	return found
}
