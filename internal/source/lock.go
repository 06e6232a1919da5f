package source

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"scrollback/internal/durable"
	"scrollback/internal/lockfile"
)

// Lock waits until no other restore is writing to the config directories dirs, which it creates if need be. It locks
// the directories themselves, so as to leave nothing behind.
func Lock(dirs []string) (unlock func(), err error) {
	var locks []*lockfile.File
	unlock = func() {
		for _, lock := range locks {
			lock.Close()
		}
	}
	var locked []fs.FileInfo
	for _, dir := range slices.Sorted(slices.Values(dirs)) { // in one order, so that two restores cannot deadlock
		if err := durable.MkdirAll(dir); err != nil {
			unlock()
			return nil, err
		}
		info, err := os.Stat(dir)
		if err != nil {
			unlock()
			return nil, err
		}
		if slices.ContainsFunc(locked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		locked = append(locked, info)
		lock, err := lockfile.Lock(dir)
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op == "lock" {
			continue // some network file systems cannot lock a directory
		}
		if err != nil {
			unlock()
			return nil, err
		}
		locks = append(locks, lock)
	}
	return unlock, nil
}
