package archive

import (
	"errors"
	"os"
	"path/filepath"

	"scrollback/archive/clients"
	"scrollback/archive/internal/index"
	"scrollback/archive/internal/table"
	"scrollback/archive/internal/wire"
)

// cacheVersion must change with the catalog's layout, and with any client's
// reading of a path or record. The catalog and the index are then both rebuilt.
// A change to the index alone needs only a new index.Version.
const cacheVersion = "9"

func cacheDir(dir string) string    { return filepath.Join(dir, "cache") }
func catalogPath(dir string) string { return filepath.Join(cacheDir(dir), "catalog") }

// catalogHeader returns the first line of the catalog's file. It names the
// clients too, since a new one gives meaning to files that were opaque.
func catalogHeader() string {
	header := "scrollback catalog " + cacheVersion
	for _, client := range clients.All() {
		header += " " + client.Name()
	}
	return header + "\n"
}

// emptyCatalog returns a catalog of no files, which will replace that of the archive in dir.
func emptyCatalog(dir string) *catalog {
	return newCatalog(table.New(catalogPath(dir), catalogHeader()))
}

// loadCatalog reads the state and the rules of the catalog of the archive in dir.
// It returns nil if they are missing, damaged or of another version.
func loadCatalog(dir string) *catalog {
	t, state, err := table.Open(catalogPath(dir), catalogHeader())
	if err != nil {
		return nil
	}
	c := newCatalog(t)
	c.savedRules, _, err = t.Get(rulesKey)
	if err != nil || !wire.Decode(state, c.codeState) || !wire.Decode(c.savedRules, c.codeRules) {
		return nil
	}
	if c.index.version != index.Version { // none of its entries is of use
		c.index = indexState{version: c.index.version}
	}
	return c
}

// save writes what has changed to the catalog of the archive in dir.
func (c *catalog) save(dir string) error {
	if err := os.MkdirAll(cacheDir(dir), 0o700); err != nil {
		return err
	}
	var writeErr error
	c.read(func() error {
		if err := c.enterChanges(); err != nil {
			return err
		}
		if rules := string(wire.Encode(nil, c.codeRules)); rules != c.savedRules {
			c.table.Set(rulesKey, rules)
			c.savedRules = rules
		}
		err := c.table.Save(string(wire.Encode(nil, c.codeState)))
		if _, unreadable := errors.AsType[table.ReadError](err); unreadable {
			return err
		}
		writeErr = err
		c.recovered = false
		return nil
	})
	return errors.Join(writeErr, c.failure())
}
