package clients_test

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"scrollback/archive/clients"
	"scrollback/internal/source"
	"scrollback/internal/sqlite/sqlitetest"
)

// withDatabases returns a fixture's files, with each DATABASE.sql renamed to its database and followed by its sessions.
func withDatabases(t testing.TB, c clients.Client, files []txtar.File) []txtar.File {
	t.Helper()
	i := slices.IndexFunc(files, func(f txtar.File) bool { return strings.HasSuffix(f.Name, ".sql") })
	if i < 0 {
		return files
	}
	dir := t.TempDir()
	files[i].Name = strings.TrimSuffix(files[i].Name, ".sql")
	if err := sqlitetest.Exec(filepath.Join(dir, files[i].Name), string(files[i].Data)); err != nil {
		t.Fatal(err)
	}
	store := source.Open(c, dir)
	entries, unreadable := store.List()
	if len(unreadable) > 0 {
		t.Fatal(unreadable)
	}
	for _, entry := range entries {
		err := store.Read(entry.Path, func(content source.Content) error {
			data, err := io.ReadAll(content)
			files = append(files, txtar.File{Name: entry.Path, Data: data})
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}
