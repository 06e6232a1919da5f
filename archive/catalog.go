package archive

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"scrollback/archive/clients"
	"scrollback/archive/internal/index"
	"scrollback/archive/internal/wire"
	"scrollback/internal/durable"
	"scrollback/objects"
)

// cacheVersion must change with the catalog's layout, and with any client's
// reading of a path or record. The catalog and the index are then both rebuilt.
// A change to the index alone needs only a new index.Version.
const cacheVersion = "3"

// The catalog is the outcome of all commits. It is one file, read whole, so
// that a listing or a snapshot with nothing to do never opens the store.
type catalog struct {
	fingerprint  objects.ID // of the store and journal that it reflects
	journalEnd   int64
	indexVersion int // the index.Version with which the index was last built in full
	indexSize    int64
	indexFloor   int64 // its size after the last compaction
	purgeDue     bool  // the store may still hold what a Removal covers

	firstFuture time.Time // the earliest recorded time that was not believed for being in the future

	heads      []head
	files      []*File
	refilings  []datedRefiling
	tombstones []Tombstone // those in force
	primers    []primer
	logs       []readLog

	byKey    map[FileKey]*File
	byTarget tombstoneIndex
}

// A head is a machine's latest commit.
type head struct {
	machine string
	seq     uint64
	id      objects.ID
	time    time.Time
}

// A readLog is a prompt log of which every part is archived.
type readLog struct {
	path  string // absolute
	stamp Stamp
}

type datedRefiling struct {
	Refiling
	machine string
	time    time.Time
}

func (c *catalog) head(machine string) head {
	if i := slices.IndexFunc(c.heads, func(h head) bool { return h.machine == machine }); i >= 0 {
		return c.heads[i]
	}
	return head{machine: machine}
}

func (c *catalog) advance(to head) {
	if to.seq > c.head(to.machine).seq {
		c.heads = append(slices.DeleteFunc(c.heads, func(h head) bool { return h.machine == to.machine }), to)
	}
}

// file builds its map on first use, so only one goroutine may call it.
func (c *catalog) file(key FileKey) *File {
	if c.byKey == nil {
		c.byKey = make(map[FileKey]*File, len(c.files))
		for _, f := range c.files {
			c.byKey[f.key()] = f
		}
	}
	return c.byKey[key]
}

// apply enters a commit, and adds to unsettled the files that got a version.
func (c *catalog) apply(commit *Commit, unsettled map[*File]bool) {
	c.advance(head{commit.Machine, commit.Seq, commit.ID, commit.Time})
	for _, refiling := range commit.Refilings {
		c.refilings = append(c.refilings, datedRefiling{refiling, commit.Machine, commit.Time})
	}
	for _, change := range commit.Changes {
		if !change.Removed {
			c.applyChange(commit, change, unsettled)
		}
	}
}

func (c *catalog) applyChange(commit *Commit, change Change, unsettled map[*File]bool) {
	at := locate(change.Client, change.Path)
	f := c.file(FileKey{change.Client, at.Key})
	place := f.place(commit.Machine, change.Dir, change.Path)
	if change.Gone {
		if place != nil {
			place.Gone, place.stamp = true, Stamp{}
		}
		return
	}
	if f == nil {
		f = &File{Client: change.Client, Location: at}
		c.files, c.byKey[f.key()] = append(c.files, f), f
	}
	// Content that merely turns up again, or somewhere else, is no newer for it.
	rewritten := place != nil && place.content != change.Content
	if place == nil {
		f.Places = append(f.Places, Place{})
		place = &f.Places[len(f.Places)-1]
	}
	*place = Place{Machine: commit.Machine, Host: commit.Host, Dir: change.Dir, Path: change.Path, Link: change.Link, Time: commit.Time, content: change.Content}
	unsettled[f] = true

	v := f.version(change.Content)
	if v != nil && !rewritten {
		v.derived = v.derived && !v.unreadable
		return
	}
	if v == nil {
		v = &Version{content: change.Content, Size: change.Size}
		f.Versions = append(f.Versions, v)
	}
	v.Commit, v.Time, v.Mode, v.ModTime = commit.ID, commit.Time, change.Mode, change.ModTime
	v.Path, v.Whole = change.Path, at.Whole
	v.derived = v.derived && !v.Covered && !v.unreadable
	v.Covered, v.prefix, v.compared = false, false, false
	if shorter := f.version(change.Extends); shorter != nil && shorter != v {
		if v.grownFrom = shorter.grownFrom; shorter.derived && !shorter.unreadable {
			v.grownFrom = shorter
		}
		f.Versions = slices.DeleteFunc(f.Versions, func(v *Version) bool { return v == shorter })
	}
}

func catalogPath(dir string) string { return filepath.Join(dir, "cache", "catalog") }

// catalogHeader also names the clients, since a new one gives meaning to files that were opaque.
func catalogHeader() string {
	header := "scrollback catalog " + cacheVersion
	for _, client := range clients.All() {
		header += " " + client.Name()
	}
	return header + "\n"
}

// loadCatalog returns nil if the catalog is missing, damaged or of another version.
func loadCatalog(dir string) *catalog {
	data, err := os.ReadFile(catalogPath(dir))
	if err != nil {
		return nil
	}
	return decodeCatalog(data)
}

// decodeCatalog keeps data.
func decodeCatalog(data []byte) *catalog {
	header, end := catalogHeader(), len(data)-crc32.Size
	if end < len(header) || string(data[:len(header)]) != header || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil
	}
	var c catalog
	if !wire.Decode(unsafe.String(&data[0], end)[len(header):], c.code) { //nolint:gosec // data never changes again
		return nil
	}
	if c.indexVersion != index.Version { // none of its entries is of use
		c.indexSize, c.indexFloor = 0, 0
	}
	return &c
}

func (c *catalog) save(dir string) error {
	data := wire.Encode(append(make([]byte, 0, 700*len(c.files)), catalogHeader()...), c.code)
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return durable.Replace(catalogPath(dir), func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}
