// Package rows is how a client that keeps its sessions in SQLite describes them, and what such clients have in common.
//
// A database is never archived as a file, since it holds credentials. Each session's rows are exported as a file of
// JSON lines instead (lines.go), and that is archived like any transcript. Only the columns that a Table lists are
// read. A session goes back through the client's own import command (import.go).
package rows

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"scrollback/internal/sqlite"
)

// A Client is a clients.Client that keeps its sessions in databases. A session's path is that of its database, a
// slash, and the session's Name. There is no such file on disk.
type Client interface {
	// Databases lists the paths in configDir that may be databases. The first is the one that the client would use.
	// It also returns an error if sessions may lie elsewhere, as in the files of an older release.
	Databases(configDir string) ([]string, error)
	// Tables is the allow-list. The first has a row for each session.
	Tables() []Table
	// Sessions lists the sessions of a database, subagents included.
	Sessions(db *DB) ([]Session, error)
	// Unread says what shows that a database has conversations outside its Tables, or returns "".
	Unread(db *DB) (string, error)
	// Export writes a session's rows. What changes with each turn comes last, so that earlier chunks stay the same.
	Export(db *DB, s Session, w *Writer) error
	// Import has the client take in an exported session. It returns what the person should know of the result, or "".
	Import(Import) (note string, err error)
}

// A Copier is a Client whose import always makes a new session, which then stands for the archived one. It takes in
// no subagent. The import of any other Client keeps the id, adds the rows that are missing, and changes none.
type Copier interface {
	// ImportsCopy only marks the client.
	ImportsCopy()
}

// A Session is a session or subagent in a database.
type Session struct {
	ID      string // the client's own
	Root    string // the ID of the session that it is, or whose subagent it is
	Name    string // the rest of its path
	Parent  string // the archive's id of its session, if it is a subagent whose Name does not say so
	Updated time.Time
}

// RootOf follows a session's parents, which are given by id, to the first that has
// none. A session whose parents lead in a circle is its own root.
func RootOf(id string, parents map[string]string) string {
	root := id
	for range len(parents) + 1 {
		if parents[root] == "" {
			return root
		}
		root = parents[root]
	}
	return id
}

// Extension ends the name of every exported session.
const Extension = ".jsonl"

// Escape returns an id in a form that is safe as one element of a path. It changes no id that a client makes.
func Escape(id string) string {
	if id == "" || id[0] == '.' {
		return "%" + url.PathEscape(id)
	}
	return url.PathEscape(id)
}

// A Table says which columns of a table are archived.
type Table struct {
	Name  string
	Owner string // the column that holds the id of a row's session

	// Required and Optional are the columns that are archived. A database that lacks a required one has an unknown
	// schema. If none is required, the table may be missing too.
	Required, Optional []string
	// JSON lists those of them that hold JSON as text.
	JSON []string
	// LeftOut lists the columns that are known, and not archived.
	LeftOut []string

	// Markers is a list of SQL expressions, of which one changes whenever a row does. It spares reading the rows to
	// find the sessions that have changed. The first is the row's size. Without it, every archived column is read.
	Markers string
}

// errUnknownSchema means that a database is not laid out in a way that this release can read.
var errUnknownSchema = errors.New("its schema is not known")

// A DB is a client's database, open for reading. It is not safe for concurrent use.
type DB struct {
	*sqlite.DB
	tables []*table // those that the database has
	// UnknownColumns lists, as TABLE.COLUMN, those that a later release of the client has added. They are not archived.
	UnknownColumns []string
}

// A table is a Table as one database has it.
type table struct {
	Table
	columns    []string // those that are archived and present
	selectList string
}

// Open opens the database at an absolute path, and checks that it has the tables.
// One that has no table at all, as when the client is just creating it, is Empty.
func Open(path string, tables []Table) (*DB, error) {
	opened, err := sqlite.Open(path)
	if err != nil {
		return nil, err
	}
	db := &DB{DB: opened}
	err = db.Transaction(func() error {
		if found, err := db.Any("SELECT 1 FROM sqlite_schema"); err != nil || !found {
			return err
		}
		for _, t := range tables {
			if err := db.addTable(t); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// addTable notes which of a table's columns the database has.
func (db *DB) addTable(t Table) error {
	present, err := db.ColumnsOf(t.Name)
	switch {
	case err != nil || len(present) == 0 && len(t.Required) == 0:
		return err
	case len(present) == 0:
		return fmt.Errorf("%w, as it has no table %s: upgrade scrollback", errUnknownSchema, t.Name)
	}
	for _, column := range append([]string{t.Owner}, t.Required...) {
		if !slices.Contains(present, column) {
			return fmt.Errorf("%w, as it has no column %s.%s: upgrade scrollback", errUnknownSchema, t.Name, column)
		}
	}
	allowed := slices.Concat(t.Required, t.Optional)
	for _, column := range present {
		if column != t.Owner && !slices.Contains(allowed, column) && !slices.Contains(t.LeftOut, column) {
			db.UnknownColumns = append(db.UnknownColumns, t.Name+"."+column)
		}
	}
	columns := slices.DeleteFunc(allowed, func(column string) bool { return !slices.Contains(present, column) })
	db.tables = append(db.tables, &table{Table: t, columns: columns, selectList: `"` + strings.Join(columns, `", "`) + `"`})
	return nil
}

// Empty reports whether the database has no tables yet.
func (db *DB) Empty() bool { return len(db.tables) == 0 }

// ColumnsOf lists all the columns of any table, or none if there is no such table.
func (db *DB) ColumnsOf(table string) ([]string, error) {
	var columns []string
	err := db.Query("SELECT name FROM pragma_table_info(?)", []string{table}, func(row sqlite.Row) error {
		columns = append(columns, row.Text(0))
		return nil
	})
	return columns, err
}

// Any reports whether a query has a result.
func (db *DB) Any(query string) (found bool, err error) {
	err = db.Query(query+" LIMIT 1", nil, func(sqlite.Row) error {
		found = true
		return nil
	})
	return found, err
}

// A Row is the archived columns of one row of a table. It is valid only during the call to which it is given.
type Row struct {
	values sqlite.Row
	table  *table
}

// Select calls each for the rows of a table that a clause, such as "WHERE id = ?", selects.
// An optional table that is missing has none.
func (db *DB) Select(name, clause string, arguments []string, each func(Row) error) error {
	i := slices.IndexFunc(db.tables, func(t *table) bool { return t.Name == name })
	if i < 0 {
		return nil
	}
	t := db.tables[i]
	return db.Query("SELECT "+t.selectList+" FROM "+name+" "+clause, arguments, func(values sqlite.Row) error {
		return each(Row{values, t})
	})
}

// Text returns the value of a required column as text.
func (r Row) Text(column string) string { return r.values.Text(slices.Index(r.table.columns, column)) }

// Int returns the value of a required column as an integer.
func (r Row) Int(column string) int64 { return r.values.Int(slices.Index(r.table.columns, column)) }
