package git

import (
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
)

// spoolPrefix starts the name of every file that a Download writes.
const spoolPrefix = "pack-"

// A Download holds the packs that a server has sent, in spool files.
type Download struct {
	Objects

	dir   string
	keep  bool // the files have names, and outlive the process
	packs []spooledPack
}

type spooledPack struct {
	file *os.File
	packIndex
}

// NewDownload returns an empty download that spools into dir. Its files have
// no names, so not even a kill leaves them behind.
func NewDownload(dir string) *Download {
	d := &Download{dir: dir}
	d.find = d.findObject
	return d
}

// ResumeDownload returns a download whose files stay in dir until RemoveSpool
// is called. It starts with whatever earlier ones have left there, which the
// server is then told not to send again. Only one process may use dir this way.
func ResumeDownload(dir string) (*Download, error) {
	paths, err := spoolFiles(dir)
	if err != nil {
		return nil, err
	}
	d := NewDownload(dir)
	d.keep = true
	for _, path := range paths {
		if err := d.load(path); err != nil {
			d.Close()
			return nil, err
		}
	}
	return d, nil
}

// RemoveSpool deletes the files that downloads have left in dir.
func RemoveSpool(dir string) error {
	paths, err := spoolFiles(dir)
	for _, path := range paths {
		err = errors.Join(err, removeIfPresent(path))
	}
	return err
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func spoolFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), spoolPrefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// load adds the sound part of a spool file. It deletes one that adds no blob,
// so that files do not pile up while a download keeps failing.
func (d *Download) load(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	index, err := scanSavedPack(file)
	if err != nil {
		file.Close()
		return err
	}
	for hash, kind := range index.kinds {
		if kind == plumbing.BlobObject && !d.has(hash) {
			d.packs = append(d.packs, spooledPack{file, index})
			return nil
		}
	}
	file.Close()
	return removeIfPresent(path)
}

// Close closes the download's files.
func (d *Download) Close() {
	for _, pack := range d.packs {
		pack.file.Close()
	}
	d.packs = nil
}

// Hashes lists the objects that the download holds.
func (d *Download) Hashes() []Hash {
	var hashes []Hash
	for _, pack := range d.packs {
		for hash := range pack.offsets {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

func (d *Download) has(hash Hash) bool {
	for _, pack := range d.packs {
		if _, ok := pack.offsets[hash]; ok {
			return true
		}
	}
	return false
}

func (d *Download) findObject(hash Hash) (rawObject, error) {
	for _, pack := range d.packs {
		if offset, ok := pack.offsets[hash]; ok {
			return pack.readAt(pack.file, offset)
		}
	}
	return rawObject{}, ErrAbsent
}

// haves lists what a server need not send again: each tree whose blobs are all
// here, and the other blobs. The server reads every object that it is offered,
// so one tree is cheaper for it than many blobs.
func (d *Download) haves() ([]Hash, error) {
	var haves []Hash
	covered := map[Hash]bool{}
	for _, tree := range d.hashesOf(plumbing.TreeObject) {
		complete, err := d.coverTree(tree, covered)
		if err != nil {
			return nil, err
		}
		if complete {
			haves = append(haves, tree)
		}
	}
	for _, blob := range d.hashesOf(plumbing.BlobObject) {
		if !covered[blob] {
			haves = append(haves, blob)
		}
	}
	return haves, nil
}

// hashesOf lists the download's objects of one kind, each once.
func (d *Download) hashesOf(kind plumbing.ObjectType) []Hash {
	found := map[Hash]bool{}
	for _, pack := range d.packs {
		for hash := range pack.kinds {
			if pack.kinds[hash] == kind {
				found[hash] = true
			}
		}
	}
	return slices.Collect(maps.Keys(found))
}

// coverTree reports whether all of a tree's blobs are here, and if so adds them to covered.
func (d *Download) coverTree(tree Hash, covered map[Hash]bool) (bool, error) {
	files, err := d.Tree(tree)
	if IsFileError(err) {
		return false, err
	} else if err != nil {
		return false, nil
	}
	for _, file := range files {
		if !d.has(file.Blob) {
			return false, nil
		}
	}
	for _, file := range files {
		covered[file.Blob] = true
	}
	return true, nil
}

// receive spools and indexes the pack that stream yields.
func (d *Download) receive(stream io.Reader, progress func(done, total int)) error {
	file, err := os.CreateTemp(d.dir, spoolPrefix)
	if err != nil {
		return err
	}
	if !d.keep {
		if err := removeIfPresent(file.Name()); err != nil {
			file.Close()
			return err
		}
	}
	spool := &recordingWriter{file: file}
	index, err := scanPack(io.TeeReader(stream, spool), file, progress)
	if err == nil && spool.failure == nil {
		d.packs = append(d.packs, spooledPack{file, index})
		return nil
	}
	file.Close()
	switch {
	case spool.failure != nil:
		return spool.failure
	case IsFileError(err):
		return err
	}
	return fmt.Errorf("the download is damaged or cut short: %w", err)
}

// A recordingWriter remembers a failure of its file, as a recordingReader does.
type recordingWriter struct {
	file    *os.File
	failure error
}

func (w *recordingWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if err != nil {
		w.failure = err
	}
	return n, err
}
