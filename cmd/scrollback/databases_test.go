package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"scrollback/archive/clients"
	"scrollback/internal/source"
	"scrollback/internal/sqlite/sqlitetest"
)

// This file lets scripts play the clients that keep a database.

func init() {
	scriptCommands["sql"] = cmdSQL
	scriptCommands["turn"] = cmdTurn
}

// TestEveryDatabase is TestEveryClient for the clients that keep a database. $FIXTURE has the statements that fill it.
func TestEveryDatabase(t *testing.T) {
	for _, client := range clients.All() {
		if _, keepsRows := client.(source.Database); !keepsRows {
			continue
		}
		t.Run(client.Name(), func(t *testing.T) {
			t.Parallel()
			fixture, err := txtar.ParseFile("../../archive/clients/testdata/" + client.Name() + ".txtar")
			if err != nil {
				t.Fatal(err)
			}
			database := client.Roots()[0]
			i := slices.IndexFunc(fixture.Files, func(f txtar.File) bool { return f.Name == database+".sql" })
			statements := filepath.Join(t.TempDir(), "fixture.sql")
			if err := os.WriteFile(statements, fixture.Files[i].Data, 0o600); err != nil {
				t.Fatal(err)
			}
			runScripts(t, "testdata/every_database", "CLIENT="+client.Name(), "FIXTURE="+statements,
				"DATABASE="+filepath.Join(".local/share", client.Name(), database))
		})
	}
}

// sql DATABASE STATEMENTS runs them, and creates the database if need be. Double quotes in them stand for single
// ones, and backquotes for double ones. It prints the result of a SELECT. <NAME stands for that file's statements.
func cmdSQL(ts *testscript.TestScript, _ bool, args []string) {
	statements := strings.NewReplacer(`"`, `'`, "`", `"`).Replace(strings.Join(args[1:], " "))
	if name, ok := strings.CutPrefix(args[1], "<"); ok {
		statements = ts.ReadFile(name)
	}
	db, err := sqlitetest.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	if strings.HasPrefix(statements, "SELECT") {
		var text string
		text, err = db.Text(statements)
		_, _ = fmt.Fprintln(ts.Stdout(), text)
	} else {
		err = db.Exec(statements)
	}
	ts.Check(errors.Join(err, db.Close()))
}

// In these, {0} is the session, {1} the turn's number, {2} the prompt, {3} the reply and {4} the project.
const (
	opencodeTurn = `
INSERT INTO session (id, directory, title, time_created, time_updated) VALUES ({0}, {4}, {2}, 1772359200000, 1772359200000)
  ON CONFLICT DO UPDATE SET time_updated = time_updated + 1;
INSERT INTO message VALUES
  ({0} || {1} || 'a', {0}, 1772359200000 + {1} * 60000, 1, json_object('role', 'user', 'time', json_object('created', 1772359200000 + {1} * 60000))),
  ({0} || {1} || 'b', {0}, 1772359201000 + {1} * 60000, 1, json_object('role', 'assistant', 'time', json_object('created', 1772359201000 + {1} * 60000)));
INSERT INTO part VALUES
  ({0} || {1} || 'c', {0} || {1} || 'a', {0}, 1, 1, json_object('type', 'text', 'text', {2})),
  ({0} || {1} || 'd', {0} || {1} || 'b', {0}, 1, 1, json_object('type', 'text', 'text', {3}));`
	gooseTurn = `
INSERT INTO sessions (id, working_dir, name, created_at, updated_at)
  VALUES ({0}, {4}, {2}, datetime(1772359200 + {1} * 60, 'unixepoch'), datetime(1772359200 + {1} * 60, 'unixepoch'))
  ON CONFLICT DO NOTHING;
INSERT INTO messages (session_id, message_id, role, created_timestamp, content_json) VALUES
  ({0}, 'a' || {1}, 'user', 1772359200 + {1} * 60, json_array(json_object('type', 'text', 'text', {2}))),
  ({0}, 'b' || {1}, 'assistant', 1772359201 + {1} * 60, json_array(json_object('type', 'text', 'text', {3})));`
)

// turn DATABASE SESSION N PROMPT REPLY adds a turn, N minutes after 10:00 on 1 March 2026.
// A session that is new begins in the script's working directory.
func cmdTurn(ts *testscript.TestScript, _ bool, args []string) {
	statements := opencodeTurn
	if filepath.Base(args[0]) == "sessions.db" {
		statements = gooseTurn
	}
	ts.Check(sqlitetest.Exec(ts.MkAbs(args[0]), fill(statements, args[1], args[2], args[3], args[4], ts.MkAbs("."))))
}

// fill puts each value in the place of its position, such as {0}.
func fill(statements string, values ...string) string {
	var pairs []string
	for i, value := range values {
		pairs = append(pairs, fmt.Sprintf("{%d}", i), sqlitetest.Quote(value))
	}
	return strings.NewReplacer(pairs...).Replace(statements)
}

// These do what the clients' import commands do. {0} is the document, and {1} the working directory.
const (
	opencodeImport = `
INSERT INTO session (id, parent_id, directory, title, time_created, time_updated) VALUES ({0} ->> '$.info.id',
  {0} ->> '$.info.parentID', {1}, {0} ->> '$.info.title', {0} ->> '$.info.time.created', {0} ->> '$.info.time.updated')
  ON CONFLICT DO UPDATE SET directory = {1};
INSERT OR IGNORE INTO message SELECT value ->> '$.info.id', value ->> '$.info.sessionID', value ->> '$.info.time.created',
  unixepoch() * 1000, json_remove(value -> 'info', '$.id', '$.sessionID') FROM json_each({0}, '$.messages');
INSERT OR IGNORE INTO part SELECT p.value ->> 'id', p.value ->> 'messageID', p.value ->> 'sessionID', unixepoch() * 1000,
  unixepoch() * 1000, json_remove(p.value, '$.id', '$.messageID', '$.sessionID')
  FROM json_each({0}, '$.messages') m, json_each(m.value, '$.parts') p;`
	gooseImport = `
INSERT INTO sessions (id, name, working_dir, extension_data)
  SELECT '20260401_' || (coalesce(max(0 + substr(id, 10)), 0) + 1), {0} ->> 'name', {0} ->> 'working_dir', {0} -> 'extension_data'
  FROM sessions WHERE id LIKE '20260401%';
INSERT INTO messages (session_id, message_id, role, created_timestamp, content_json, metadata_json)
  SELECT (SELECT id FROM sessions ORDER BY rowid DESC), value ->> 'id', value ->> 'role', value ->> 'created',
  value -> 'content', value -> 'metadata' FROM json_each({0}, '$.conversation');`
)

// standInOpencode is standInRecorder for opencode or kilo, with a working import command.
func standInOpencode(name string) func() {
	return func() {
		standInRecorder(name)()
		if os.Args[1] == "import" {
			standInImport(os.Getenv(strings.ToUpper(name)+"_DB"), opencodeImport)
		}
	}
}

func standInGoose() {
	standInRecorder("goose")()
	if len(os.Args) > 2 && os.Args[2] == "import" {
		standInImport(filepath.Join(os.Getenv("XDG_DATA_HOME"), "goose/sessions/sessions.db"), gooseImport)
	}
}

// standInImport imports the document that the last argument names. $IMPORT can make it "fail", or do "nothing".
func standInImport(database, statements string) {
	document, err := os.ReadFile(os.Args[len(os.Args)-1])
	dir, _ := os.Getwd()
	switch os.Getenv("IMPORT") {
	case "nothing":
	case "fail":
		err = errors.New("\x1b[31mError:\x1b[0m the document is not valid")
	default:
		err = cmp.Or(err, sqlitetest.Exec(database, fill(statements, string(document), dir)))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
