package git

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrRefMoved means that a ref is no longer where an Update expects it, or is being moved.
var ErrRefMoved = errors.New("a branch has moved")

// Push stores objects and makes the updates, as Session.Push does, but without
// git, which refuses a push if it meets damage. It runs no hooks.
func (r *Repository) Push(updates []Update, objects *Outgoing) error {
	release, err := r.dir.beginPush(updates)
	if err != nil {
		return err
	}
	defer release()
	for hash := range objects.offsets {
		object, err := objects.read(hash)
		if err == nil {
			err = r.dir.writeLoose(object)
		}
		if err != nil {
			return err
		}
	}
	if err := r.dir.syncObjectDirs(objects.hashes()); err != nil {
		return err
	}
	return r.dir.moveRefs(updates)
}

// writeLoose writes an object to a file of its own, in place of any that is
// there. The caller syncs the directories.
func (d gitDir) writeLoose(object rawObject) error {
	var stored bytes.Buffer
	deflater, _ := zlib.NewWriterLevel(&stored, zlib.NoCompression) // the level is valid
	_, _ = deflater.Write([]byte(looseHeader(object)))              // a Buffer takes everything
	_, _ = deflater.Write(object.data)
	_ = deflater.Close()

	path := d.loosePath(object.hash())
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "tmp_obj_") // a name that `git gc` clears away
	if err != nil {
		return err
	}
	_ = file.Chmod(0o444) // as git does, on file systems that have modes
	err = writeAndClose(file, stored.Bytes())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error is the one that matters
	}
	return err
}

func writeAndClose(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// moveRefs makes the updates by git's own protocol: it writes each new value to
// a lock file, compares the old values, and renames the lock files in order.
func (d gitDir) moveRefs(updates []Update) error {
	var locks []string
	defer func() {
		for _, lock := range locks {
			_ = os.Remove(lock) // a later push clears one that stays
		}
	}()
	for _, update := range updates {
		lock := d.path(update.Ref) + lockSuffix
		if err := os.MkdirAll(filepath.Dir(lock), 0o777); err != nil {
			return err
		}
		file, err := os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return ErrRefMoved
		} else if err != nil {
			return err
		}
		locks = append(locks, lock)
		if err := writeAndClose(file, fmt.Appendln(nil, update.New)); err != nil {
			return err
		}
	}
	current, err := d.readRefs()
	if err != nil {
		return err
	}
	for _, update := range updates {
		if current[update.Ref] != update.Old {
			return ErrRefMoved
		}
	}
	for _, update := range updates {
		if err := os.Rename(locks[0], d.path(update.Ref)); err != nil {
			return err
		}
		locks = locks[1:]
		if err := d.syncRefs([]string{update.Ref}); err != nil {
			return err
		}
	}
	return nil
}

// RemoveDamagedFiles deletes the files that were found damaged, so that git can
// read the repository again. The sound objects of a damaged pack are first
// written to files of their own. No branch may still need a damaged object.
func (r *Repository) RemoveDamagedFiles() error {
	if err := r.removeCaches(); err != nil {
		return err
	}
	for path := range r.damaged {
		var err error
		if pack := r.packs[path]; pack != nil {
			err = r.unpack(path, pack)
		} else {
			err = r.removeIfStillDamaged(path)
		}
		if err == nil {
			err = syncPath(filepath.Dir(path))
		}
		if err != nil {
			return err
		}
		delete(r.damaged, path)
	}
	return nil
}

// removeIfStillDamaged deletes the file of a loose object, unless a push has since replaced it.
func (r *Repository) removeIfStillDamaged(path string) error {
	hash := parseRef(filepath.Base(filepath.Dir(path)) + filepath.Base(path))
	_, err := r.dir.readLoose(hash)
	if errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		return removeIfPresent(path)
	}
	return err
}

// unpack replaces a pack with a loose copy of each of its sound objects.
func (r *Repository) unpack(path string, pack *storedPack) error {
	var written []Hash
	for hash := range pack.offsets {
		object, err := pack.read(path, hash)
		if errors.Is(err, ErrDamaged) {
			continue
		}
		if err == nil {
			err = r.dir.writeLoose(object)
		}
		if err != nil {
			return err
		}
		written = append(written, hash)
	}
	if err := r.dir.syncObjectDirs(written); err != nil {
		return err
	}
	for _, extension := range []string{".idx", ".pack", ".keep", ".mtimes"} {
		if err := removeIfPresent(strings.TrimSuffix(path, ".pack") + extension); err != nil {
			return err
		}
	}
	delete(r.packs, path)
	return nil
}

// removeCaches deletes the files that only make git faster. They may be damaged
// themselves, or describe objects that are about to go.
func (r *Repository) removeCaches() error {
	paths := []string{r.dir.path("objects", "info", "commit-graph"), r.dir.path("objects", "info", "commit-graphs")}
	entries, err := readDirIfPresent(r.dir.path("objects", "pack"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		extension := filepath.Ext(name)
		if strings.HasPrefix(name, "multi-pack-index") || extension == ".bitmap" || extension == ".rev" {
			paths = append(paths, r.dir.path("objects", "pack", name))
		}
	}
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
