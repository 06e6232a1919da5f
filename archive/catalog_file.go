package archive

import (
	"os"
	"path/filepath"
	"unsafe"

	"scrollback/archive/clients"
	"scrollback/archive/internal/index"
	"scrollback/archive/internal/wire"
	"scrollback/internal/durable"
)

// cacheVersion must change with the catalog's layout, and with any client's
// reading of a path or record. The catalog and the index are then both rebuilt.
// A change to the index alone needs only a new index.Version.
const cacheVersion = "3"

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

// loadCatalog reads the catalog of the archive in dir. It returns nil if that is missing, damaged or of another version.
func loadCatalog(dir string) *catalog {
	body, ok := durable.ReadCache(catalogPath(dir), catalogHeader())
	if !ok {
		return nil
	}
	return decodeCatalog(body)
}

// decodeCatalog returns nil if body is malformed. The catalog's strings point into body, which must never change.
func decodeCatalog(body []byte) *catalog {
	c := new(catalog)
	if !wire.Decode(unsafe.String(unsafe.SliceData(body), len(body)), c.code) { //nolint:gosec // see above
		return nil
	}
	if c.index.version != index.Version { // none of its entries is of use
		c.index = indexState{version: c.index.version}
	}
	return c
}

// save writes the catalog of the archive in dir.
func (c *catalog) save(dir string) error {
	const bytesPerFile = 700 // about the usual, which saves growing the buffer
	if err := os.MkdirAll(cacheDir(dir), 0o700); err != nil {
		return err
	}
	body := wire.Encode(make([]byte, 0, bytesPerFile*len(c.files)), c.code)
	return durable.WriteCache(catalogPath(dir), catalogHeader(), body)
}
