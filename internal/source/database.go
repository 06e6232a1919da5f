package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"scrollback/archive/clients"
)

// A Database is a clients.Client that keeps its sessions in a database rather than in files. It presents each session
// as a file of JSON lines, under a path that its Locate accepts, so that all above this package works unchanged.
// Each method is one transaction, and is durable when it returns.
type Database interface {
	// Stamps returns the stamp of each session, by its path. A stamp is never zero, and changes with any of the
	// session's rows. Its Size is that of the export, and Modified is the session's last activity.
	Stamps(configDir string) (map[string]Stamp, error)
	// Stamp returns one session's stamp, or fs.ErrNotExist.
	Stamp(configDir, path string) (Stamp, error)
	// Export writes a session's rows, and returns their stamp. The same rows always give the same bytes.
	Export(configDir, path string, w io.Writer) (Stamp, error)
	// Import replaces a session's rows with exported ones.
	Import(configDir, path string, r io.Reader) error
	// Delete removes a session's rows.
	Delete(configDir, path string) error
}

// A databaseStore is the Store, and the Writer, of a Database.
type databaseStore struct {
	client clients.Client
	db     Database
	dir    string
}

// List implements Store.
func (s databaseStore) List() (entries []Entry, unreadable []*fs.PathError) {
	stamps, err := s.db.Stamps(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		// Every root is named, so that none of the sessions under them is taken for deleted.
		for _, root := range s.client.Roots() {
			unreadable = append(unreadable, &fs.PathError{Op: "read", Path: s.dir + "/" + root, Err: err})
		}
		return nil, unreadable
	}
	for _, path := range slices.Sorted(maps.Keys(stamps)) {
		if at, ok := s.client.Locate(path); ok {
			entries = append(entries, Entry{Location: at, Path: path, Stamp: stamps[path]})
		}
	}
	return entries, nil
}

// Stat implements Store.
func (s databaseStore) Stat(path string) (Stamp, error) { return s.db.Stamp(s.dir, path) }

// Read implements Store. The export is held in memory, so that its transaction ends before the slow work begins.
func (s databaseStore) Read(path string, use func(Content) error) error {
	var rows bytes.Buffer
	stamp, err := s.db.Export(s.dir, path, &rows)
	if err != nil {
		return err
	}
	return use(Content{
		ReadSeeker: bytes.NewReader(rows.Bytes()),
		Mode:       0o600,
		ModTime:    time.Unix(0, stamp.Modified),
		Stamp:      stamp,
	})
}

// Writer implements Store.
func (s databaseStore) Writer(map[string]bool) Writer { return s }

// Write implements Writer.
func (s databaseStore) Write(file NewFile, was Stamp) error {
	var rows bytes.Buffer
	if err := file.Fill(&rows); err != nil {
		return err
	}
	if err := checkStamp(s, file.Path, was); err != nil {
		return err
	}
	return s.db.Import(s.dir, file.Path, &rows)
}

// Remove implements Writer.
func (s databaseStore) Remove(path string, was Stamp) error {
	if err := checkStamp(s, path, was); err != nil {
		return err
	}
	return s.db.Delete(s.dir, path)
}

// Sync implements Writer. Each change was durable when it was made.
func (s databaseStore) Sync() error { return nil }
