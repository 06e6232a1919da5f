package archive

import (
	"bytes"
	"os"
	"testing"

	"scrollback/archive/internal/index"
)

// OutdateIndex makes the archive in dir look as if a release with another index.Version had written it.
func OutdateIndex(t *testing.T, dir string) {
	t.Helper()
	c := loadCatalog(dir)
	c.index.version = index.Version + 1
	if err := c.save(dir); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(index.Path(dir), bytes.Repeat([]byte{1}, int(c.index.size)), 0o600); err != nil {
		t.Fatal(err)
	}
}
