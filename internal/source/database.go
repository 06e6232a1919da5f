package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrollback/archive/clients"
	"scrollback/internal/rows"
)

// A Database is a clients.Client that keeps its sessions in SQLite rather than in files. Its Store presents each
// session as a file of JSON lines, and only reads. Import puts a session back.
type Database = rows.Client

// A databaseStore is the Store of a Database. The Size in its stamps is only an estimate.
type databaseStore struct {
	client clients.Client
	rows   rows.Client
	dir    string
}

// List implements Store. It reads only the databases that have changed since they were last listed.
func (s databaseStore) List() (entries []Entry, unreadable []*fs.PathError) {
	fail := func(name string, err error) {
		unreadable = append(unreadable, &fs.PathError{Op: "read", Path: s.dir + "/" + name, Err: err})
	}
	names, err := s.rows.Databases(s.dir)
	if err != nil {
		fail("", err)
	}
	for _, name := range names {
		l, err := s.file(name).listing()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			fail(name, err) // its sessions' paths start with this one, so none is taken for deleted
			continue
		}
		if l.unread != "" {
			fail(name+" (in part)", errors.New(l.unread))
		}
		entries = slices.Grow(entries, len(l.sessions))
		for _, session := range l.sessions {
			entries = append(entries, s.entry(name, session))
		}
	}
	return entries, unreadable
}

// listOnly is ListOnly. A path names a session by the client's id, and stands for its subagents too.
func (s databaseStore) listOnly(paths []string) (entries []Entry, ok bool) {
	ids := map[string]bool{}
	for _, each := range paths {
		ids[strings.TrimSuffix(path.Base(each), rows.Extension)] = true
	}
	names, err := s.rows.Databases(s.dir)
	if err != nil {
		return nil, false
	}
	for _, name := range names {
		sessions, err := s.file(name).stampsOf(func(session rows.Session) bool { return ids[session.ID] || ids[session.Root] })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, false
		}
		for _, session := range sessions {
			entries = append(entries, s.entry(name, session))
		}
	}
	return entries, true
}

func (s databaseStore) entry(database string, session stampedSession) Entry {
	entry := Entry{Path: database + "/" + session.name, Stamp: session.stamp}
	entry.Location, _ = s.client.Locate(entry.Path) // a client locates every name that it gives
	return entry
}

// file returns the database at a path in the store.
func (s databaseStore) file(name string) *databaseFile {
	return databaseAt(s.rows, filepath.Join(s.dir, name))
}

// split returns the database in which a session's path lies, and the rest of the path.
func (s databaseStore) split(path string) (*databaseFile, string, error) {
	names, err := s.rows.Databases(s.dir)
	for _, name := range names {
		if rest, found := strings.CutPrefix(path, name+"/"); found {
			return s.file(name), rest, nil
		}
	}
	if err == nil {
		err = fs.ErrNotExist
	}
	return nil, "", err
}

// Stat implements Store.
func (s databaseStore) Stat(path string) (Stamp, error) {
	file, name, err := s.split(path)
	if err != nil {
		return Stamp{}, err
	}
	return file.stat(name)
}

// Read implements Store. It exports the session first, so that the transaction has ended before the slow work begins.
func (s databaseStore) Read(path string, use func(Content) error) error {
	content := Content{Mode: 0o600}
	var export spool
	defer export.close()
	file, name, err := s.split(path)
	if err == nil {
		err = file.withSession(name, func(db *rows.DB, session rows.Session, stamp Stamp) (err error) {
			content.Stamp = stamp
			content.ModTime = time.Unix(0, stamp.Modified)
			content.ReadSeeker, err = export.fill(stamp.Size, func(w io.Writer) error {
				return s.rows.Export(db, session, rows.NewWriter(w))
			})
			return err
		})
	}
	if err != nil {
		return &fs.PathError{Op: "read", Path: filepath.Join(s.dir, path), Err: err}
	}
	return use(content)
}

// A spool holds one export: in memory, or else in a temporary file that has no name.
type spool struct{ file *os.File }

// fill returns what write writes, which is of about that size.
func (s *spool) fill(size int64, write func(io.Writer) error) (io.ReadSeeker, error) {
	const largestInMemory = 16 << 20
	if size <= largestInMemory {
		buffer := bytes.NewBuffer(make([]byte, 0, size+size/4))
		err := write(buffer)
		return bytes.NewReader(buffer.Bytes()), err
	}
	var err error
	if s.file, err = os.CreateTemp("", "scrollback-export-"); err != nil {
		return nil, fmt.Errorf("it is too large for memory: %v", err) //nolint:errorlint // it must not pass for a session that is gone
	}
	buffered := bufio.NewWriterSize(s.file, 256<<10)
	if err := errors.Join(os.Remove(s.file.Name()), write(buffered), buffered.Flush()); err != nil {
		return nil, err
	}
	_, err = s.file.Seek(0, io.SeekStart)
	return s.file, err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// Writer implements Store, with a Writer that refuses every change.
func (s databaseStore) Writer(map[string]bool) Writer { return refusingWriter{s.client} }

type refusingWriter struct{ client clients.Client }

func (w refusingWriter) Write(file NewFile, was Stamp) error { return w.Remove(file.Path, was) }

func (w refusingWriter) Remove(string, Stamp) error {
	return fmt.Errorf("it is in the database of %s, which scrollback never writes to", w.client.Title())
}

func (refusingWriter) Sync() error { return nil }

// Import has a client take in an exported session, and returns what it has to say of the result. The clients
// do not wait for the disk, so this does.
func Import(client Database, in rows.Import) (note string, err error) {
	if note, err = client.Import(in); err != nil {
		return "", err
	}
	file, _, err := databaseStore{rows: client, dir: in.ConfigDir}.split(in.Path)
	if err != nil {
		return "", err
	}
	return note, file.sync()
}

// HasSessions reports whether dir has a database of the client's, or sessions that it cannot read.
func HasSessions(client Database, dir string) bool {
	names, err := client.Databases(dir)
	return err != nil || slices.ContainsFunc(names, func(name string) bool { return exists(dir, name) })
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// ImportPath returns the path that an archived session gets when it is imported in the config directory dir:
// the same, unless its database is not there. It then goes in the one that the client uses.
func ImportPath(client Database, dir, path string) string {
	names, _ := client.Databases(dir) // the first is known even so
	for _, name := range names {
		if strings.HasPrefix(path, name+"/") && (name == names[0] || exists(dir, name)) {
			return path
		}
	}
	_, rest, _ := strings.Cut(path, "/")
	return names[0] + "/" + rest
}

// UnknownColumns lists the columns of a client's databases in dir that this release does not know, and so leaves out.
func UnknownColumns(client clients.Client, dir string) []string {
	store, ok := Open(client, dir).(databaseStore)
	if !ok {
		return nil
	}
	var columns []string
	names, _ := store.rows.Databases(dir) // List reports what cannot be read
	for _, name := range names {
		if db, err := store.file(name).open(); err == nil {
			columns = append(columns, db.UnknownColumns...)
			db.Close()
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}
