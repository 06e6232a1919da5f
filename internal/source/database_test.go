package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"scrollback/archive/clients"
	"scrollback/internal/rows"
	"scrollback/internal/sqlite/sqlitetest"
)

const testSession = "opencode.db/ses_a.jsonl"

// A testDatabase is an opencode database with one session, which its client has open.
type testDatabase struct {
	Store
	t      *testing.T
	dir    string
	client *sqlitetest.Writer
}

func newTestDatabase(t *testing.T) testDatabase {
	dir := t.TempDir()
	client, err := sqlitetest.Open(filepath.Join(dir, "opencode.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	db := testDatabase{Open(clients.Named("opencode"), dir), t, dir, client}
	db.exec(`INSERT INTO session (id, title, time_updated) VALUES ('ses_a', '0', 1);
		INSERT INTO message VALUES ('msg_a', 'ses_a', 1, 1, '{"role":"user"}')`)
	return db
}

func (db testDatabase) exec(statements string) {
	db.t.Helper()
	if err := db.client.Exec(statements); err != nil {
		db.t.Fatal(err)
	}
}

func (db testDatabase) export() (export []byte) {
	db.t.Helper()
	err := db.Read(testSession, func(content Content) (err error) {
		export, err = io.ReadAll(content)
		return err
	})
	if err != nil {
		db.t.Fatal(err)
	}
	return export
}

// awaitTrustedStamp waits until the database's last change is old enough for its listing to be kept.
func (db testDatabase) awaitTrustedStamp() {
	for databaseAt(clients.Named("opencode").(Database), filepath.Join(db.dir, "opencode.db")).stamp() == (databaseStamp{}) {
		time.Sleep(20 * time.Millisecond)
	}
}

func TestAnExportKeepsEveryByteOfAValue(t *testing.T) {
	db := newTestDatabase(t)
	pieces := []string{"{", "}", "[", "]", `"a"`, ":", "1", " ", "\n", "\r", "\x00", "\xff", "é", `\`, `"`, `"\ud83d"`, "\ufeff"}
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
		value = fmt.Sprintf(rapid.SampledFrom([]string{"%s", "[%s]", `{"a":"%s"}`}).Draw(t, "frame"), value)
		column, literal := "data", fmt.Sprintf("CAST(x'%x' AS TEXT)", value)
		if rapid.Bool().Draw(t, "blob") {
			column, literal = "data:blob", fmt.Sprintf("x'%x'", value)
		}
		db.exec("REPLACE INTO part VALUES ('prt_a', 'msg_a', 'ses_a', 1, 1, " + literal + ")")
		var got []string
		for table, row := range rows.Rows(db.export()) {
			if stored := row.Get(column); table == "part" && stored.Type == gjson.String {
				got = append(got, stored.Str)
			} else if table == "part" {
				got = append(got, stored.Raw)
			}
		}
		if len(got) != 1 || got[0] != value {
			t.Fatalf("%q is exported as %q", value, got)
		}
	})
}

func TestALargeSessionIsExportedWhole(t *testing.T) {
	db := newTestDatabase(t)
	const size = 17 << 20
	db.exec(fmt.Sprintf("INSERT INTO part VALUES ('prt_a', 'msg_a', 'ses_a', 1, 1, hex(zeroblob(%d)))", size/2))
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	if export := db.export(); !bytes.Contains(export, []byte(`"`+strings.Repeat("0", size)+`"`)) {
		t.Errorf("its export has %d bytes", len(export))
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	t.Setenv("TMPDIR", filepath.Join(temp, "missing"))
	if err := db.Read(testSession, func(Content) error { return nil }); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with nowhere to put it, the error is %v", err)
	}
}

// The client here does not wait for a lock, so any that a reader held would fail its write.
func TestReadingNeitherBlocksTheClientNorSeesHalfAWrite(t *testing.T) {
	db := newTestDatabase(t)
	db.exec("PRAGMA busy_timeout = 0; PRAGMA wal_autocheckpoint = 10")
	const commits = 300
	written := make(chan error, 1)
	go func() {
		var err error
		for n := 1; n <= commits && err == nil; n++ {
			err = db.client.Exec(fmt.Sprintf(`BEGIN; INSERT INTO part VALUES ('prt_%d', 'msg_a', 'ses_a', 1, 1, '{}');
				UPDATE session SET title = %[1]d; COMMIT`, n))
			time.Sleep(time.Millisecond)
		}
		written <- err
	}()
	for parts := 0; parts < commits; {
		if _, unreadable := db.List(); len(unreadable) > 0 {
			t.Error(unreadable)
		}
		export := db.export()
		parts = bytes.Count(export, []byte(`{"type":"part"`))
		if !bytes.Contains(export, fmt.Appendf(nil, `"title":"%d"`, parts)) {
			t.Errorf("an export with %d parts has another title", parts)
		}
		if len(written) > 0 {
			break
		}
	}
	if err := <-written; err != nil {
		t.Fatal(err)
	}
}

func TestAKeptListingServesOnlyUntilTheNextCommit(t *testing.T) {
	db := newTestDatabase(t)
	client, archiveDir := clients.Named("opencode"), t.TempDir()
	db.awaitTrustedStamp()
	first, _ := db.List()
	SaveListings(client, db.dir, archiveDir)

	databaseFiles.Clear() // as in the next run
	LoadListings(client, db.dir, archiveDir)
	file := databaseAt(client.(Database), filepath.Join(db.dir, "opencode.db"))
	if again, _ := db.List(); file.saved == nil || file.listed != file.saved || !reflect.DeepEqual(again, first) {
		t.Fatalf("the cache was not used, or gives %v for %v", again, first)
	}

	db.exec("UPDATE message SET time_updated = 2")
	db.awaitTrustedStamp()
	if after, _ := db.List(); len(after) != 1 || after[0].Stamp == first[0].Stamp {
		t.Fatalf("after a change it lists %v", after)
	}
	db.exec("DELETE FROM session")
	if _, err := db.Stat(testSession); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted session has the error %v", err)
	}
}

func FuzzDecodeListing(f *testing.F) {
	f.Add(encodeListing(&databaseListing{sessions: []stampedSession{{"a.jsonl", Stamp{Size: 1}}}, unread: "more"}))
	f.Fuzz(func(t *testing.T, body []byte) {
		if l := decodeListing(body); l != nil && !bytes.Equal(encodeListing(l), body) {
			t.Errorf("%q is read as %v", body, l)
		}
	})
}
