// Package sqlitetest writes the databases of tests and benchmarks, in the clients' place. The product does not use it.
package sqlitetest

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// The clients' schemas, cut down to what the tests need.
var (
	//go:embed opencode.sql
	opencodeSchema string
	//go:embed goose.sql
	gooseSchema string
)

// A Writer is a database in WAL mode that is open for writing, as a running client has it.
type Writer struct{ conn *sqlite3.Conn }

// Open opens the database at path. If there is none it creates one, with Goose's
// schema if it is named sessions.db, and otherwise with opencode's.
func Open(path string) (*Writer, error) {
	setUp := "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;"
	if _, err := os.Stat(path); err != nil && filepath.Base(path) == "sessions.db" {
		setUp += gooseSchema
	} else if err != nil {
		setUp += opencodeSchema
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	conn, err := sqlite3.Open(path)
	if err != nil {
		return nil, err
	}
	err = errors.Join(conn.BusyTimeout(time.Minute), conn.Exec(setUp))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &Writer{conn}, nil
}

// Exec runs some statements.
func (w *Writer) Exec(statements string) error { return w.conn.Exec(statements) }

// Text returns the first column of a query's first row, or "" if there is none.
func (w *Writer) Text(query string) (string, error) {
	statement, _, err := w.conn.Prepare(query)
	if err != nil {
		return "", err
	}
	var text string
	if statement.Step() {
		text = statement.ColumnText(0)
	}
	return text, statement.Close()
}

// Close closes the database, and leaves its latest changes in the -wal file, as the clients often do.
func (w *Writer) Close() error {
	_, err := w.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	return errors.Join(err, w.conn.Close())
}

// Exec runs some statements on the database at path.
func Exec(path, statements string) error {
	w, err := Open(path)
	if err != nil {
		return err
	}
	return errors.Join(w.Exec(statements), w.Close())
}

// Quote returns text as an SQL literal.
func Quote(text string) string { return sqlite3.Quote(text) }
