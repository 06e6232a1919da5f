package snapshot

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// A listing is what one source holds.
type listing struct {
	source     archive.Source
	files      []archive.Found
	unreadable []*fs.PathError
	partial    bool // it has only the files of some sessions, and the prompt logs
}

// list lists sources for the archive in archiveDir.
func list(archiveDir string, sources []archive.Source) []listing {
	var listings []listing
	for _, in := range sources {
		source.LoadListings(clients.Named(in.Client), in.Dir, archiveDir)
		files, unreadable := in.Scan()
		listings = append(listings, listing{source: in, files: files, unreadable: unreadable})
	}
	return listings
}

// listSessions lists the files of the sessions whose transcripts are at these absolute
// paths. It lists all of a source that is itself among them, or whose client cannot
// say where a session's files are. It reports false if only a listing of everything will do.
func listSessions(a *archive.Archive, sources []archive.Source, transcripts []string) ([]listing, bool) {
	var listings []listing
	left := slices.Clone(transcripts)
	for _, in := range sources {
		if covered := func(abs string) bool { return needsWholeSource(in, abs) }; slices.ContainsFunc(left, covered) {
			left = slices.DeleteFunc(left, func(abs string) bool { return covered(abs) || len(sessionPaths(a, in, abs)) > 0 })
			listings = append(listings, list(a.Dir(), []archive.Source{in})...)
			continue
		}
		var paths []string
		left = slices.DeleteFunc(left, func(abs string) bool {
			own := sessionPaths(a, in, abs)
			paths = append(paths, own...)
			return len(own) > 0
		})
		if len(paths) == 0 {
			continue
		}
		files, ok := in.ScanOnly(paths)
		if !ok {
			return nil, false
		}
		listings = append(listings, listing{source: in, files: files, partial: true})
	}
	return listings, len(left) == 0
}

// needsWholeSource reports whether abs is the source's directory, or a transcript in it of which
// the client cannot name the other files.
func needsWholeSource(in archive.Source, abs string) bool {
	client := clients.Named(in.Client)
	path, inside := strings.CutPrefix(abs, in.Dir+"/")
	if _, knowsPaths := client.(source.SessionLayout); knowsPaths || client == nil || !inside {
		return abs == in.Dir
	}
	_, allowed := client.Locate(path)
	return allowed
}

// sessionPaths returns the paths in a source at which the session whose transcript is
// at abs may have files. It returns none if that is not a transcript in the source.
func sessionPaths(a *archive.Archive, in archive.Source, abs string) []string {
	client := clients.Named(in.Client)
	layout, ok := client.(source.SessionLayout)
	path, err := filepath.Rel(in.Dir, abs)
	if !ok || err != nil || !filepath.IsLocal(path) {
		return nil
	}
	at, allowed := client.Locate(path)
	if !allowed || at.Role != transcript.Main {
		return nil
	}
	paths := layout.SessionPaths(path)
	if s := a.Session(in.Client, at.Session); s != nil {
		for _, f := range s.Files {
			paths = append(paths, f.Related()...)
			if f.Role != transcript.Prompts {
				paths = append(paths, a.Latest(f).Path)
			}
		}
	}
	return paths
}
