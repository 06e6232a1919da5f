package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"scrollback/internal/lockfile"
)

// This file makes a push to a repository on this machine safe from power cuts.
// Git syncs the files that it writes, if asked, but never their directories,
// and it does not clear away what a crash has left.

// lockSuffix ends the name of the file by which git locks a ref.
const lockSuffix = ".lock"

// Git holds a ref's lock for a moment. A lock file counts as left by a crash if
// it is older than staleLockAge, or has been watched for staleLockWait.
const (
	staleLockAge  = time.Minute
	staleLockWait = 3 * time.Second
)

// beginPush clears stale locks from the refs of updates. Until release is
// called, it keeps other runs from taking this push's own locks for stale.
func (d gitDir) beginPush(updates []Update) (release func(), err error) {
	if err := d.clearStaleLocks(updates); err != nil {
		return nil, err
	}
	shared, err := lockfile.RLock(d.path())
	if _, held := errors.AsType[*lockfile.HeldError](err); held || errors.Is(err, context.Canceled) {
		return nil, err
	}
	// Some network file systems cannot lock a directory. The age of a lock file then decides alone.
	return func() { shared.Close() }, nil
}

// clearStaleLocks deletes the lock files that a crash has left on the refs of updates.
func (d gitDir) clearStaleLocks(updates []Update) error {
	found := map[string]fs.FileInfo{}
	recent := false
	for _, update := range updates {
		path := d.path(update.Ref) + lockSuffix
		if info, err := os.Lstat(path); err == nil {
			found[path] = info
			recent = recent || time.Since(info.ModTime()) < staleLockAge
		}
	}
	if len(found) == 0 {
		return nil
	}
	exclusive, err := lockfile.TryLock(d.path())
	if exclusive == nil && err == nil {
		return nil // another push is running, and the locks may be its own
	}
	defer exclusive.Close()
	const step = 50 * time.Millisecond
	for waited := time.Duration(0); recent && len(found) > 0 && waited < staleLockWait; waited += step {
		time.Sleep(step)
		maps.DeleteFunc(found, hasChanged)
	}
	maps.DeleteFunc(found, hasChanged)
	for path := range found {
		if err := removeIfPresent(path); err != nil {
			return err
		}
	}
	return nil
}

// hasChanged reports whether the file at path is gone, or is no longer as before describes it.
func hasChanged(path string, before fs.FileInfo) bool {
	now, err := os.Lstat(path)
	return err != nil || !os.SameFile(now, before) || !now.ModTime().Equal(before.ModTime())
}

// replaceDamagedCopies writes those of objects whose files are there but
// damaged, such as the empty files that a power cut leaves. Git would take each
// for the object itself, and not write it.
func (d gitDir) replaceDamagedCopies(objects *Outgoing) error {
	for hash := range objects.offsets {
		_, err := d.readLoose(hash)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if !errors.Is(err, ErrDamaged) {
			return err
		}
		object, err := objects.read(hash)
		if err == nil {
			err = d.writeLoose(object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// syncPush returns once all that git has written for a push is on disk.
func (d gitDir) syncPush(updates []Update, objects *Outgoing) error {
	var files, refs []string
	for hash := range objects.offsets {
		files = append(files, d.loosePath(hash)) // git before 2.36 does not sync them
	}
	for _, update := range updates {
		refs = append(refs, update.Ref)
		if update.Old.IsZero() { // the repository itself may be new
			files = append(files, d.path("HEAD"), d.path("config"), d.path("refs"), d.path(), filepath.Dir(d.path()))
		}
	}
	if err := syncPaths(files); err != nil {
		return err
	}
	if err := d.syncObjectDirs(objects.hashes()); err != nil {
		return err
	}
	return d.syncRefs(refs)
}

// SyncLocal returns once the names of objects and refs are on disk, if the
// repository is on this machine. A push that was killed may have left them in
// memory only, and a reader that counted on them would take a later power cut
// for a rollback.
func (c *Client) SyncLocal(ctx context.Context, objects []Hash, refs []string) error {
	dir, err := c.localDir(ctx)
	if dir == "" || err != nil {
		return err
	}
	if err := dir.syncObjectDirs(objects); err != nil {
		return err
	}
	return dir.syncRefs(refs)
}

// syncObjectDirs syncs the directories that may hold objects.
func (d gitDir) syncObjectDirs(objects []Hash) error {
	dirs := []string{d.path("objects"), d.path("objects", "pack")}
	for _, hash := range objects {
		dirs = append(dirs, filepath.Dir(d.loosePath(hash)))
	}
	return syncPaths(dirs)
}

// syncRefs syncs the files of refs, and their directories.
func (d gitDir) syncRefs(refs []string) error {
	paths := []string{d.path("refs", "heads")}
	for _, ref := range refs {
		paths = append(paths, d.path(ref), filepath.Dir(d.path(ref)))
	}
	return syncPaths(paths)
}

// syncPaths syncs each of paths once. It syncs several at a time, so that they share the wait for the disk.
func syncPaths(paths []string) error {
	var group errgroup.Group
	group.SetLimit(16)
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		group.Go(func() error { return syncPath(path) })
	}
	return group.Wait()
}

// syncPath syncs a file or directory, if it exists and its file system can.
func syncPath(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	err = file.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) {
		return nil
	}
	return err
}
