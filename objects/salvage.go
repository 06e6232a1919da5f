package objects

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"scrollback/internal/lockfile"
	"scrollback/objects/internal/badgerfiles"
)

// CheckFiles returns ErrBroken if the store's own files are damaged. It reads
// the tables in full, but not the value logs, which Check covers.
func (s *Store) CheckFiles() error {
	// Opening the database first recovers it, if a writer was killed.
	if err := s.startReading(); err != nil {
		return err
	}
	return s.withLock(lockfile.RLock, func() error {
		return badgerfiles.ConfirmBroken(s.dir, func() error {
			files, err := badgerfiles.Inspect(s.dir)
			if err != nil {
				return err
			}
			return files.CheckBlocks()
		})
	})
}

// Salvage replaces the store with a new one that has every entry in its files
// that passes its checksum, and sets the old one aside. If it cannot read one of
// those files it stops, and the store stays as it was.
func (s *Store) Salvage() error {
	return s.replace(func(b *builder) (setAside bool, err error) {
		err = s.withLock(lockfile.RLock, func() error { return s.copySoundEntries(b) })
		if err != nil {
			return false, err
		}
		return true, b.flush()
	})
}

// copySoundEntries adds to b the newest value of each key in the store's files.
func (s *Store) copySoundEntries(b *builder) error {
	files, err := badgerfiles.List(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	newest := map[string]uint64{}
	return badgerfiles.Scan(slices.Concat(files.Tables, files.Logs), func(entry badgerfiles.Entry) error {
		if !isOurKey(entry.Key) || entry.Version <= newest[string(entry.Key)] {
			return nil
		}
		newest[string(entry.Key)] = entry.Version
		return b.add(bytes.Clone(entry.Key), bytes.Clone(entry.Value))
	})
}
