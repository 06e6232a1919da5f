package objects

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/y"
	"google.golang.org/protobuf/proto"

	"scrollback/internal/durable"
)

// The MANIFEST is a log of the tables made and deleted, which every open
// replays. Badger shortens it only after 10,000 deletions, and has no call or
// option to do so sooner.
const shortenAt = 64 // deletions

func readManifest(path string) (manifest badger.Manifest, err error) {
	file, err := os.Open(path)
	if err != nil {
		return manifest, blame(err)
	}
	defer file.Close()
	err = guard(ErrBroken, func() (err error) {
		manifest, _, err = badger.ReplayManifestFile(file, 0, baseOptions(filepath.Dir(path)))
		return blame(err)
	})
	return manifest, err
}

// shortenManifest replaces the MANIFEST with one that only lists its present
// tables, once Badger has read the same from both. A crash leaves one or the
// other. The caller holds the exclusive lock, and the database is closed.
func shortenManifest(dir string, manifest badger.Manifest) error {
	path := filepath.Join(dir, badger.ManifestFilename)
	header, err := manifestHeader(path)
	if err != nil {
		return err
	}
	data, err := appendCreations(header, manifest.Tables)
	if err != nil {
		return err
	}
	err = durable.Replace(path, func(draft *os.File) error {
		if _, err := draft.Write(data); err != nil {
			return err
		}
		// The store is sound whatever the draft holds, so this must not be ErrBroken.
		if drafted, err := readManifest(draft.Name()); err != nil || !maps.Equal(drafted.Tables, manifest.Tables) {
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
	header := make([]byte, 8)
	_, err = io.ReadFull(file, header)
	return header, err
}

// appendCreations appends one record: its length, its CRC-32C and its changes.
func appendCreations(data []byte, tables map[uint64]badger.TableManifest) ([]byte, error) {
	var set pb.ManifestChangeSet
	for id, table := range tables {
		set.Changes = append(set.Changes, &pb.ManifestChange{
			Id: id, Op: pb.ManifestChange_CREATE, Level: uint32(table.Level), KeyId: table.KeyID, Compression: uint32(table.Compression),
		})
	}
	changes, err := proto.Marshal(&set)
	data = binary.BigEndian.AppendUint32(data, uint32(len(changes)))
	data = binary.BigEndian.AppendUint32(data, crc32.Checksum(changes, y.CastagnoliCrcTable))
	return append(data, changes...), err
}
