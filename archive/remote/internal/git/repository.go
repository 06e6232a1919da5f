package git

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1" //nolint:gosec // git's checksum
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

// A Repository reads a repository on this machine straight from its files.
//
// Git's own server gives up at the first damaged object, and does not say
// whether a file was damaged or merely could not be read. A Repository reads
// one object at a time, hashes it, and tells the two cases apart.
type Repository struct {
	Objects
	// Refs holds the branches as they were when the repository was opened.
	Refs map[string]Hash

	dir     gitDir
	packs   map[string]*storedPack // by path
	damaged map[string]bool        // the paths of files that were found damaged
}

// A storedPack is a pack file of a Repository.
type storedPack struct {
	packIndex
	// unindexed says that it has no .idx file, and so git does not see it.
	unindexed bool
}

// OpenLocal opens the client's repository for reading from its files. It
// returns nil if the repository is on another machine, does not exist, or has a
// layout that only git can read.
func (c *Client) OpenLocal(ctx context.Context) (*Repository, error) {
	dir, err := c.localDir(ctx)
	if dir == "" || err != nil {
		return nil, err
	}
	if plain, err := dir.hasPlainLayout(); !plain || err != nil {
		return nil, err
	}
	r := &Repository{dir: dir, packs: map[string]*storedPack{}, damaged: map[string]bool{}}
	r.find = r.findObject
	if r.Refs, err = dir.readRefs(); err != nil {
		return nil, err
	}
	return r, r.loadPacks()
}

// DamagedFiles lists the files that reading has shown to be damaged so far,
// relative to the repository.
func (r *Repository) DamagedFiles() []string {
	var names []string
	for _, path := range slices.Sorted(maps.Keys(r.damaged)) {
		names = append(names, strings.TrimPrefix(path, r.dir.path()+string(filepath.Separator)))
	}
	return names
}

// findObject returns the first sound copy of an object.
func (r *Repository) findObject(hash Hash) (rawObject, error) {
	object, err := r.findInKnownFiles(hash)
	if !errors.Is(err, ErrDamaged) {
		return object, err
	}
	// Git may just have moved the object into a new pack.
	if err := r.loadPacks(); err != nil {
		return rawObject{}, err
	}
	return r.findInKnownFiles(hash)
}

// findInKnownFiles tries the copies of an object in the order in which git does.
func (r *Repository) findInKnownFiles(hash Hash) (rawObject, error) {
	object, err := r.findInPacks(hash, false)
	if !errors.Is(err, ErrDamaged) {
		return object, err
	}
	object, err = r.dir.readLoose(hash)
	switch {
	case errors.Is(err, ErrDamaged):
		r.damaged[r.dir.loosePath(hash)] = true
	case !errors.Is(err, fs.ErrNotExist):
		return object, err
	}
	return r.findInPacks(hash, true)
}

// findInPacks returns a sound copy of an object from the packs that have no index, or from those that do.
func (r *Repository) findInPacks(hash Hash, unindexed bool) (rawObject, error) {
	for path, pack := range r.packs {
		if _, ok := pack.offsets[hash]; !ok || pack.unindexed != unindexed {
			continue
		}
		object, err := pack.read(path, hash)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if errors.Is(err, ErrDamaged) || err == nil && unindexed {
			r.damaged[path] = true
		}
		if !errors.Is(err, ErrDamaged) {
			return object, err
		}
	}
	return rawObject{}, ErrDamaged
}

// read returns an object of the pack at path. It keeps no file open, since a
// repository may have more packs than a process may have descriptors.
func (p *storedPack) read(path string, hash Hash) (rawObject, error) {
	file, err := os.Open(path)
	if err != nil {
		return rawObject{}, err
	}
	defer file.Close()
	object, err := p.readAt(file, p.offsets[hash])
	if IsFileError(err) {
		return rawObject{}, err
	}
	if err != nil || object.hash() != hash {
		return rawObject{}, ErrDamaged
	}
	return object, nil
}

// loadPacks reads the index of each pack that is not yet known.
func (r *Repository) loadPacks() error {
	// Were the disk unmounted, every object would otherwise seem to be missing.
	if _, err := os.Stat(r.dir.path("objects")); err != nil {
		return err
	}
	entries, err := readDirIfPresent(r.dir.path("objects", "pack"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := r.dir.path("objects", "pack", entry.Name())
		isPack := strings.HasPrefix(entry.Name(), "pack-") && filepath.Ext(path) == ".pack"
		if !isPack || r.packs[path] != nil {
			continue
		}
		if err := r.loadPack(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// loadPack reads a pack's .idx file, or scans the pack if that is damaged or missing.
func (r *Repository) loadPack(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := os.ReadFile(strings.TrimSuffix(path, ".pack") + ".idx")
	pack := &storedPack{unindexed: errors.Is(err, fs.ErrNotExist)}
	if err != nil && !pack.unindexed {
		return err
	}
	offsets, checksum, sound := parseIndexFile(data)
	if sound {
		pack.offsets = offsets
		sound, err = matchesIndex(file, len(offsets), checksum)
	} else {
		pack.packIndex, err = scanSavedPack(file)
	}
	if err != nil {
		return err
	}
	if !sound && !pack.unindexed {
		r.damaged[path] = true
	}
	r.packs[path] = pack
	return nil
}

// parseIndexFile returns the offsets in a .idx file and the checksum of its pack, or false if it is damaged.
func parseIndexFile(data []byte) (offsets map[Hash]int64, packChecksum Hash, ok bool) {
	end := len(data) - sha1.Size
	if end < 0 || sha1.Sum(data[:end]) != [sha1.Size]byte(data[end:]) { //nolint:gosec // git's checksum
		return nil, Hash{}, false
	}
	index := idxfile.NewMemoryIndex()
	if idxfile.NewDecoder(bytes.NewReader(data)).Decode(index) != nil {
		return nil, Hash{}, false
	}
	entries, err := index.Entries()
	if err != nil {
		return nil, Hash{}, false
	}
	offsets = map[Hash]int64{}
	for {
		entry, err := entries.Next()
		if err != nil {
			return offsets, index.PackfileChecksum, errors.Is(err, io.EOF)
		}
		offsets[entry.Hash] = int64(entry.Offset)
	}
}

// matchesIndex reports whether a pack starts and ends as its index says. If not, git ignores all of it.
func matchesIndex(pack *os.File, count int, checksum Hash) (bool, error) {
	info, err := pack.Stat()
	if err != nil || info.Size() < packHeaderSize+sha1.Size {
		return false, err
	}
	header := make([]byte, packHeaderSize)
	if _, err := pack.ReadAt(header, 0); err != nil {
		return false, err
	}
	var trailer Hash
	if _, err := pack.ReadAt(trailer[:], info.Size()-sha1.Size); err != nil {
		return false, err
	}
	return bytes.Equal(header, packHeader(count)) && trailer == checksum, nil
}

// packHeader returns the first bytes of a pack that holds count objects.
func packHeader(count int) []byte {
	return binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count))
}

// readLoose returns an object that has a file of its own. It fails with
// fs.ErrNotExist if there is no such file, and with ErrDamaged if it is wrong.
func (d gitDir) readLoose(hash Hash) (rawObject, error) {
	file, err := os.Open(d.loosePath(hash))
	if err != nil {
		return rawObject{}, err
	}
	defer file.Close()
	stored, err := io.ReadAll(io.LimitReader(file, 2*largestObject))
	if err != nil {
		return rawObject{}, err
	}
	object, ok := parseLoose(stored)
	if !ok || object.hash() != hash {
		return rawObject{}, ErrDamaged
	}
	return object, nil
}

// parseLoose inflates the file of a loose object. Like git, it refuses bytes after the end.
func parseLoose(stored []byte) (object rawObject, ok bool) {
	rest := bytes.NewReader(stored)
	inflater, err := zlib.NewReader(rest)
	if err != nil {
		return object, false
	}
	inflated, err := io.ReadAll(io.LimitReader(inflater, 2*largestObject))
	if err != nil || rest.Len() > 0 {
		return object, false
	}
	header, data, _ := bytes.Cut(inflated, []byte{0})
	name, _, _ := bytes.Cut(header, []byte(" "))
	kind, err := plumbing.ParseObjectType(string(name))
	object = rawObject{kind, data}
	return object, err == nil && string(header)+"\x00" == looseHeader(object)
}

func looseHeader(object rawObject) string {
	return fmt.Sprintf("%s %d\x00", object.kind, len(object.data))
}

// Commits returns every sound commit in the repository, whether or not a branch leads to it.
func (r *Repository) Commits() (map[Hash]Commit, error) {
	commits := map[Hash]Commit{}
	err := r.eachObject(func(hash Hash, object rawObject) {
		if object.kind != plumbing.CommitObject {
			return
		}
		if commit, err := parseCommit(object); err == nil {
			commits[hash] = commit
		}
	})
	return commits, err
}

// FindBlob returns the content of some sound blob that match accepts, or nil.
func (r *Repository) FindBlob(match func(content []byte) bool) ([]byte, error) {
	var found []byte
	err := r.eachObject(func(_ Hash, object rawObject) {
		if found == nil && object.kind == plumbing.BlobObject && match(object.data) {
			found = object.data
		}
	})
	return found, err
}

// eachObject reads the whole repository, and calls use with each sound object.
func (r *Repository) eachObject(use func(Hash, rawObject)) error {
	hashes, err := r.dir.looseObjects()
	if err != nil {
		return err
	}
	for _, pack := range r.packs {
		hashes = slices.AppendSeq(hashes, maps.Keys(pack.offsets))
	}
	for _, hash := range hashes {
		object, err := r.findObject(hash)
		if err == nil {
			use(hash, object)
		} else if !errors.Is(err, ErrDamaged) {
			return err
		}
	}
	return nil
}
