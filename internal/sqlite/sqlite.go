// Package sqlite reads another program's SQLite database. It is the product's only use of the driver, and has no way
// to write.
//
// A reader never holds up the writer of a database in WAL mode. It leaves the database and its -wal file as they are,
// but takes its locks in the -shm file, and creates that and an empty -wal if they are missing.
package sqlite

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"scrollback/internal/osutil"
)

const (
	// patience is how long a read waits for a writer that has locked the whole database, as one does when it exits.
	patience = 2 * time.Second
	// addressSpace leaves room for the longest value that SQLite allows. Only what is used takes memory.
	addressSpace = 2 << 30
)

// A DB is a database that is open for reading. It is not safe for concurrent use.
type DB struct {
	conn     *sqlite3.Conn
	prepared map[string]*sqlite3.Stmt
}

// Open opens the database at an absolute path.
func Open(path string) (*DB, error) {
	// A -shm file that root has made would lock the database's owner out.
	if _, err := osutil.Stat(path + "-shm"); err != nil {
		if err := osutil.CheckOwner(filepath.Dir(path)); err != nil {
			return nil, err
		}
	}
	// Any other mode would have closing the database fold its -wal file into it.
	address := url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), addressSpace), address.String())
	if err != nil {
		return nil, err
	}
	if err := conn.BusyTimeout(patience); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &DB{conn: conn, prepared: map[string]*sqlite3.Stmt{}}, nil
}

// Close closes the database. Nothing was written, so a failure loses nothing.
func (db *DB) Close() {
	for _, statement := range db.prepared {
		_ = statement.Close()
	}
	_ = db.conn.Close()
}

// Transaction calls read, whose queries all see the database as it was just before.
func (db *DB) Transaction(read func() error) error {
	if err := db.conn.Exec("BEGIN"); err != nil {
		return err
	}
	err := db.conn.Exec("PRAGMA schema_version") // it is the first read that fixes the view
	if err == nil {
		err = read()
	}
	return errors.Join(err, db.conn.Exec("COMMIT"))
}

// Query calls each for every row of a query's result, until it fails. Each may run other queries.
func (db *DB) Query(query string, arguments []string, each func(Row) error) error {
	statement := db.prepared[query]
	if statement == nil {
		var err error
		if statement, _, err = db.conn.Prepare(query); err != nil {
			return err
		}
		db.prepared[query] = statement
	}
	defer func() { _ = statement.Reset() }() // it only repeats the error of the last step
	for i, argument := range arguments {
		if err := statement.BindText(i+1, argument); err != nil {
			return err
		}
	}
	for statement.Step() {
		if err := errors.Join(each(Row{statement}), statement.Err()); err != nil {
			return err
		}
	}
	return statement.Err()
}

// A Row is one row of a result. It is valid only during the call to which it is given. Its columns are counted from 0.
type Row struct{ statement *sqlite3.Stmt }

// A Type is the kind of value that a column of a row has, whatever type the table declares.
type Type uint8

// The types.
const (
	Integer = Type(sqlite3.INTEGER)
	Float   = Type(sqlite3.FLOAT)
	Text    = Type(sqlite3.TEXT)
	Blob    = Type(sqlite3.BLOB)
	Null    = Type(sqlite3.NULL)
)

// Len returns the number of columns.
func (r Row) Len() int { return r.statement.ColumnCount() }

// Type returns the type of a column's value. It must be asked before the value is.
func (r Row) Type(column int) Type { return Type(r.statement.ColumnType(column)) }

// Int returns a column's value as an integer.
func (r Row) Int(column int) int64 { return r.statement.ColumnInt64(column) }

// Float returns a column's value as a floating-point number.
func (r Row) Float(column int) float64 { return r.statement.ColumnFloat(column) }

// Text returns a column's value as text, which is empty for a null.
func (r Row) Text(column int) string { return r.statement.ColumnText(column) }

// Bytes is Text without a copy. The result is valid until the next use of the database.
func (r Row) Bytes(column int) []byte { return r.statement.ColumnRawText(column) }
