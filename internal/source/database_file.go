package source

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"scrollback/internal/durable"
	"scrollback/internal/osutil"
	"scrollback/internal/rows"
)

// A databaseFile is one database, and what this process has found in it. That holds for as long as the database keeps
// its databaseStamp. No connection stays open between calls.
type databaseFile struct {
	client rows.Client
	path   string // absolute

	mu     sync.Mutex
	listed *databaseListing
	saved  *databaseListing // what the cache file has
	// sessions is what the client says of each session, by its name, while the database has sessionsAt.
	sessions   map[string]rows.Session
	sessionsAt databaseStamp
}

// A databaseListing is all that a database held at one time.
type databaseListing struct {
	at       databaseStamp
	sessions []stampedSession // sorted by name
	unread   string           // see rows.Client.Unread
}

type stampedSession struct {
	name  string
	stamp Stamp
}

// databaseFiles has a databaseFile for each databaseKey. Stores are opened afresh for each question, and a command
// may ask about every session in turn, so what is known of a database cannot be kept in a Store.
var databaseFiles sync.Map

type databaseKey struct {
	client rows.Client
	path   string
}

func databaseAt(client rows.Client, path string) *databaseFile {
	file, _ := databaseFiles.LoadOrStore(databaseKey{client, path}, &databaseFile{client: client, path: path})
	return file.(*databaseFile)
}

// A databaseStamp changes with every commit to a database. The zero stamp matches no database.
type databaseStamp struct {
	Main, Log Stamp // of the database and of its -wal file, which may hold all the data
	// Visible counts the pages of the log that readers see. A commit is written to the log
	// first, and can take any time to reach the disk before it becomes visible.
	Visible uint32
}

// matches reports whether the database is certain to be as it was when it had the other stamp.
func (s databaseStamp) matches(other databaseStamp) bool { return s == other && s != databaseStamp{} }

// stamp returns the database's stamp, or the zero one if that cannot be trusted.
func (f *databaseFile) stamp() databaseStamp {
	path, err := filepath.EvalSymlinks(f.path) // the log lies beside the real file
	if err != nil {
		return databaseStamp{}
	}
	main, err := osutil.Stat(path)
	if err != nil || justChanged(main) {
		return databaseStamp{}
	}
	log, err := osutil.Stat(path + "-wal")
	if osutil.IsAbsent(err) || err == nil && log.Size == 0 {
		return databaseStamp{Main: stampOf(main)}
	}
	if err != nil || justChanged(log) {
		return databaseStamp{}
	}
	return databaseStamp{Main: stampOf(main), Log: stampOf(log), Visible: visiblePages(path)}
}

// visiblePages returns the field mxFrame of the -shm file's header, or 0 if there is none.
// https://sqlite.org/walformat.html has the layout.
func visiblePages(database string) uint32 {
	const offset = 16
	index, err := osutil.OpenWithoutWaiting(database + "-shm")
	if err != nil {
		return 0
	}
	defer index.Close()
	var field [4]byte
	_, _ = index.ReadAt(field[:], offset)
	return binary.NativeEndian.Uint32(field[:])
}

// open opens the database. The error is fs.ErrNotExist only if there is certainly none, or it has no tables yet.
func (f *databaseFile) open() (*rows.DB, error) {
	info, err := os.Stat(f.path)
	switch {
	case osutil.IsAbsent(err):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	db, err := rows.Open(f.path, f.client.Tables())
	switch {
	case errors.Is(err, fs.ErrNotExist): // some other file is missing
		return nil, errors.New(err.Error())
	case err == nil && db.Empty():
		db.Close()
		return nil, fs.ErrNotExist
	}
	return db, err
}

// sync returns once what the client has written would survive a power cut. It writes nothing itself.
func (f *databaseFile) sync() error {
	path, err := filepath.EvalSymlinks(f.path)
	if osutil.IsAbsent(err) {
		return nil // the caller finds that the session is missing
	}
	if err != nil {
		return err
	}
	for _, name := range []string{path + "-wal", path} {
		file, err := os.Open(name)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil && !osutil.IsAbsent(err) {
			return err
		}
	}
	return durable.SyncDir(filepath.Dir(path))
}

// current returns the last listing if the database has not changed since, or else nil. The caller holds the lock.
func (f *databaseFile) current() *databaseListing {
	if f.listed != nil && f.listed.at.matches(f.stamp()) {
		return f.listed
	}
	return nil
}

// listing returns all that the database holds.
func (f *databaseFile) listing() (*databaseListing, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l := f.current(); l != nil {
		return l, nil
	}
	db, err := f.open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	l := &databaseListing{at: f.stamp()}
	if l.unread, err = f.client.Unread(db); err != nil {
		return nil, err
	}
	if l.sessions, err = f.stampSessions(db, func(rows.Session) bool { return true }); err != nil {
		return nil, err
	}
	f.listed = l
	return l, nil
}

// stampsOf lists the sessions that are wanted.
func (f *databaseFile) stampsOf(wanted func(rows.Session) bool) ([]stampedSession, error) {
	db, err := f.open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return f.stampSessions(db, wanted)
}

// stampSessions reads each wanted session in a transaction of its own, so that the client can soon reuse its log.
func (f *databaseFile) stampSessions(db *rows.DB, wanted func(rows.Session) bool) ([]stampedSession, error) {
	sessions, err := f.client.Sessions(db)
	if err != nil {
		return nil, err
	}
	var stamped []stampedSession
	for _, session := range sessions {
		if !wanted(session) {
			continue
		}
		var stamp Stamp
		err := db.Transaction(func() (err error) {
			stamp, err = stampSession(db, session)
			return err
		})
		if err == nil {
			stamped = append(stamped, stampedSession{session.Name, stamp})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.SortFunc(stamped, func(a, b stampedSession) int { return strings.Compare(a.name, b.name) })
	return stamped, nil
}

// stampSession returns a session's stamp, in which the hash of its rows takes the place of an inode.
func stampSession(db *rows.DB, session rows.Session) (Stamp, error) {
	digest, err := db.Digest(session.ID)
	if err == nil && digest.Rows == 0 {
		err = fs.ErrNotExist // it has just been deleted
	}
	updated := session.Updated.UnixNano()
	return Stamp{Size: digest.Size, Modified: updated, Changed: updated, Inode: digest.Hash}, err
}

// stat returns the stamp of the session that has a name, or fs.ErrNotExist.
func (f *databaseFile) stat(name string) (stamp Stamp, err error) {
	f.mu.Lock()
	l := f.current()
	f.mu.Unlock()
	if l == nil {
		err = f.withSession(name, func(_ *rows.DB, _ rows.Session, found Stamp) error {
			stamp = found
			return nil
		})
		return stamp, err
	}
	i, found := slices.BinarySearchFunc(l.sessions, name, func(s stampedSession, name string) int {
		return strings.Compare(s.name, name)
	})
	if !found {
		return Stamp{}, fs.ErrNotExist
	}
	return l.sessions[i].stamp, nil
}

// withSession calls use, in one transaction, with the session that has a name. It returns fs.ErrNotExist if none has.
func (f *databaseFile) withSession(name string, use func(*rows.DB, rows.Session, Stamp) error) error {
	db, err := f.open()
	if err != nil {
		return err
	}
	defer db.Close()
	before := f.stamp()
	return db.Transaction(func() error {
		sessions, err := f.sessionsIn(db, before)
		if err != nil {
			return err
		}
		session, found := sessions[name]
		if !found {
			return fs.ErrNotExist
		}
		stamp, err := stampSession(db, session)
		if err != nil {
			return err
		}
		return use(db, session, stamp)
	})
}

// sessionsIn returns by name the sessions that a transaction sees, given the database's stamp from before it began.
func (f *databaseFile) sessionsIn(db *rows.DB, before databaseStamp) (map[string]rows.Session, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !before.matches(f.stamp()) {
		before = databaseStamp{}
	}
	if before.matches(f.sessionsAt) {
		return f.sessions, nil
	}
	sessions, err := f.client.Sessions(db)
	if err != nil {
		return nil, err
	}
	f.sessions = make(map[string]rows.Session, len(sessions))
	for _, session := range sessions {
		f.sessions[session.Name] = session
	}
	f.sessionsAt = before
	return f.sessions, nil
}
