package secrets

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/internal/osutil"
	"scrollback/internal/redact"
	"scrollback/internal/source"
)

// A DiskFile is a client's file that holds a value, or could not be read.
type DiskFile struct {
	Path     string // absolute; for a session in a database, the database's
	Session  string
	Archived *archive.File // nil if the archive has nothing under its key
	Tally    redact.Tally
	// Obstacle says why it is not cleaned, or is nil.
	Obstacle error

	found *archive.Found // nil unless a snapshot would list it
}

var (
	errRunning     = errors.New("its session may be running; end that, and run `scrollback redact --reapply`")
	errDatabase    = errors.New("scrollback never writes to a client's database; delete the session in the client, and restore it")
	errNotArchived = errors.New("scrollback changes only the files that it archives; edit or delete it yourself")
)

// A diskSearch looks for values in the clients' directories.
type diskSearch struct {
	archive *archive.Archive
	set     *redact.Set
	// spotless, if set, reports whether a file is known to hold no value, and so need not be read.
	spotless func(archive.Found) bool
	// everything has it also read the files in a source that are never archived, and those at the paths elsewhere.
	everything bool
	elsewhere  []string
}

// run returns the files that hold a value, or could not be read.
func (s diskSearch) run(ctx context.Context, sources []archive.Source) ([]*DiskFile, error) {
	files := s.candidates(sources)
	var group errgroup.Group
	group.SetLimit(workers())
	for _, file := range files {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			s.read(file)
			return nil
		})
	}
	_ = group.Wait() // each file keeps its own error
	files = slices.DeleteFunc(files, func(file *DiskFile) bool { return len(file.Tally) == 0 && file.Obstacle == nil })
	noteRunning(files)
	return files, ctx.Err()
}

// candidates lists the files to read.
func (s diskSearch) candidates(sources []archive.Source) []*DiskFile {
	var files []*DiskFile
	var others []string
	listed := map[string]bool{}
	for _, in := range sources {
		found, unreadable := in.Scan()
		for _, failure := range unreadable {
			listed[failure.Path] = true
			files = append(files, &DiskFile{Path: failure.Path, Obstacle: failure.Err})
		}
		for _, each := range found {
			listed[each.Abs()] = true
			if s.spotless == nil || !s.spotless(each) {
				files = append(files, s.diskFile(each))
			}
		}
		if s.everything {
			others = append(others, s.filesIn(in.Dir)...)
		}
	}
	if s.everything {
		others = append(others, s.elsewhere...)
	}
	for _, path := range others {
		if !listed[path] {
			listed[path] = true
			files = append(files, &DiskFile{Path: path})
		}
	}
	return files
}

func (s diskSearch) diskFile(found archive.Found) *DiskFile {
	file := &DiskFile{Path: found.Abs(), Session: found.Session, Archived: s.archive.FileAt(found.Source, found.Path), found: &found}
	if file.Archived != nil {
		file.Session = cmp.Or(file.Session, file.Archived.Session)
	}
	if inDatabase(found) {
		file.Path = enclosingFile(file.Path)
	}
	return file
}

func inDatabase(found archive.Found) bool {
	_, is := clients.Named(found.Client).(source.Database)
	return is
}

// enclosingFile returns the longest start of path that exists. A session's path goes on from that of its database.
func enclosingFile(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
	}
	return path
}

// filesIn lists the regular files below dir, as far as it can be read. It passes
// over the archive, and the packages and repositories that plugins bring.
func (s diskSearch) filesIn(dir string) []string {
	var paths []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		switch {
		case err != nil: // a scan reports the directories that hold sessions
		case entry.IsDir() && (path == s.archive.Dir() || entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// read sets a file's Tally, and any Obstacle but that it is running.
func (s diskSearch) read(file *DiskFile) {
	if file.Obstacle != nil {
		return
	}
	file.Tally = redact.Tally{}
	count := func(content io.Reader) error {
		_, err := io.Copy(io.Discard, s.set.File(content, file.Tally))
		return err
	}
	var err error
	if file.found != nil {
		err = file.found.Use(func(in archive.Input) error { return count(in.Content) })
	} else {
		err = useFile(file.Path, count)
	}
	switch {
	case err != nil && !osutil.IsAbsent(err):
		file.Obstacle = err
	case len(file.Tally) == 0:
	case file.found == nil && databaseName().MatchString(file.Path):
		file.Obstacle = errDatabase
	case file.found == nil:
		file.Obstacle = errNotArchived
	case inDatabase(*file.found):
		file.Obstacle = errDatabase
	}
}

// databaseName matches the path of an SQLite database, or of its log.
var databaseName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(?:db|sqlite3?)(?:-wal|-journal)?$`) })

func useFile(path string, use func(io.Reader) error) error {
	file, err := osutil.OpenWithoutWaiting(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

// noteRunning gives an Obstacle to each file of a session that its client may have open.
// The client has the value in memory, and would write it again.
func noteRunning(files []*DiskFile) {
	running := map[archive.Source][]string{}
	for _, file := range files {
		if file.Obstacle != nil {
			continue
		}
		in := file.found.Source
		if _, known := running[in]; !known {
			running[in] = runningSessions(in)
		}
		if file.Session != "" && slices.Contains(running[in], file.Session) {
			file.Obstacle = errRunning
		}
	}
}

func runningSessions(in archive.Source) []string {
	registry, ok := clients.Named(in.Client).(clients.Registry)
	if !ok {
		return nil
	}
	var sessions []string
	for _, process := range registry.Processes(in.Dir) {
		if !process.Dead() {
			sessions = append(sessions, process.Session)
		}
	}
	return sessions
}
