package badgerfiles

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"google.golang.org/protobuf/proto"

	"scrollback/internal/durable"
	"scrollback/internal/osutil"
)

// The MANIFEST is Badger's log of the tables that it has made and deleted. After
// a header, each record is a length, a CRC-32C and a set of changes.
const (
	manifestHeaderSize = 8
	recordHeaderSize   = 8
)

// readManifest replays the MANIFEST at path, with Badger's own reader.
func readManifest(path string) (manifest badger.Manifest, err error) {
	file, err := os.Open(path)
	if err != nil {
		return manifest, Classify(err)
	}
	defer file.Close()
	err = Guard(ErrBroken, func() (err error) {
		manifest, _, err = badger.ReplayManifestFile(file, 0, Options(filepath.Dir(path)))
		return Classify(err)
	})
	return manifest, err
}

// replaceManifest replaces the MANIFEST with one that lists tables, once Badger
// has read that back. A crash leaves one or the other. It also drops the history
// that every open replays. The caller holds the exclusive lock, and the database is closed.
func replaceManifest(dir string, tables map[uint64]badger.TableManifest) error {
	path := filepath.Join(dir, badger.ManifestFilename)
	header, err := manifestHeader(path)
	if err != nil {
		return err
	}
	data, err := appendCreations(header, tables)
	if err != nil {
		return err
	}
	err = durable.Replace(path, func(draft *os.File) error {
		if _, err := draft.Write(data); err != nil {
			return err
		}
		// The store is sound whatever the draft holds, so this must not be ErrBroken.
		drafted, err := readManifest(draft.Name())
		if err != nil || !maps.Equal(drafted.Tables, tables) {
			return fmt.Errorf("%s does not read back as it was written", draft.Name())
		}
		return draft.Sync()
	})
	if err != nil {
		return err
	}
	return durable.SyncDir(dir)
}

// manifestHeader returns the magic and versions with which a MANIFEST starts.
func manifestHeader(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header := make([]byte, manifestHeaderSize)
	_, err = io.ReadFull(file, header)
	return header, err
}

// appendCreations appends to data one record that creates all of tables.
func appendCreations(data []byte, tables map[uint64]badger.TableManifest) ([]byte, error) {
	var set pb.ManifestChangeSet
	for id, entry := range tables {
		set.Changes = append(set.Changes, &pb.ManifestChange{
			Id:          id,
			Op:          pb.ManifestChange_CREATE,
			Level:       uint32(entry.Level),
			KeyId:       entry.KeyID,
			Compression: uint32(entry.Compression),
		})
	}
	changes, err := proto.Marshal(&set)
	data = binary.BigEndian.AppendUint32(data, uint32(len(changes)))
	data = binary.BigEndian.AppendUint32(data, crc32.Checksum(changes, y.CastagnoliCrcTable))
	return append(data, changes...), err
}

// UndoFailedChange cuts the MANIFEST's last record off, if Badger has itself
// taken back what that record says. When Badger has written a record and then
// fails to sync it, it deletes the new tables and keeps what they were made
// from, but the record stays. The caller holds the exclusive lock.
func UndoFailedChange(dir string) error {
	unclosed, err := osutil.Exists(filepath.Join(dir, OpenMarker))
	if err != nil || !unclosed {
		return err
	}
	path := filepath.Join(dir, badger.ManifestFilename)
	data, err := os.ReadFile(path)
	if err != nil {
		return osutil.UnlessMissing(err) // Inspect reports a missing one
	}
	changes, offset := lastRecord(data)
	if len(changes) == 0 || offset == manifestHeaderSize { // the first record is written with the file
		return nil
	}
	takenBack, err := wasTakenBack(dir, changes)
	if err != nil || !takenBack {
		return err
	}
	file, err := durable.WriteAt(path, int64(offset), nil)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// lastRecord returns the changes in the last sound record of a MANIFEST, and
// the offset of that record. It returns no changes if anything follows it.
func lastRecord(data []byte) (changes []*pb.ManifestChange, offset int) {
	for offset = manifestHeaderSize; offset+recordHeaderSize <= len(data); {
		start := offset + recordHeaderSize
		end := start + int(binary.BigEndian.Uint32(data[offset:]))
		if end < len(data) {
			offset = end
			continue
		}
		var set pb.ManifestChangeSet
		sum := binary.BigEndian.Uint32(data[offset+4:])
		if end > len(data) || crc32.Checksum(data[start:], y.CastagnoliCrcTable) != sum || proto.Unmarshal(data[start:], &set) != nil {
			break
		}
		return set.Changes, offset
	}
	return nil, 0
}

// wasTakenBack reports whether a table that changes create is gone, while all
// that it was made from is still there: the tables that they delete, or else a write-ahead log.
func wasTakenBack(dir string, changes []*pb.ManifestChange) (bool, error) {
	files, err := List(dir)
	if err != nil {
		return false, err
	}
	createdIsGone := false
	sourceIsThere := slices.ContainsFunc(files.Logs, func(path string) bool { return filepath.Ext(path) == ".mem" })
	for _, change := range changes {
		info, err := os.Stat(table.NewFilename(change.Id, dir))
		if err := osutil.UnlessMissing(err); err != nil {
			return false, err
		}
		gone := err != nil || info.Size() == 0 // Badger empties a table before it deletes it
		switch {
		case change.Op == pb.ManifestChange_CREATE:
			createdIsGone = createdIsGone || gone
		case gone:
			return false, nil
		default:
			sourceIsThere = true
		}
	}
	return createdIsGone && sourceIsThere, nil
}
