package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git's checksum
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Outgoing gathers objects into a pack. Unlike go-git's encoder it looks for
// no deltas and does not compress, which would be slow and gain nothing.
type Outgoing struct {
	data     bytes.Buffer
	offsets  map[Hash]int64
	deflater *zlib.Writer
}

// packHeaderSize is the length of what packHeader returns.
const packHeaderSize = 12

// NewOutgoing returns an empty pack with room for about size bytes.
func NewOutgoing(size int) *Outgoing {
	o := &Outgoing{offsets: map[Hash]int64{}}
	o.deflater, _ = zlib.NewWriterLevel(nil, zlib.NoCompression) // the level is valid
	o.data.Grow(size + size/256 + 4<<10)
	o.data.Write(make([]byte, packHeaderSize))
	return o
}

// Size returns the bytes gathered.
func (o *Outgoing) Size() int { return o.data.Len() }

// Blob adds a file's content.
func (o *Outgoing) Blob(data []byte) Hash { return o.add(plumbing.BlobObject, data) }

// Tree adds files, which must be in order of name.
func (o *Outgoing) Tree(files ...File) (Hash, error) {
	var tree object.Tree
	for _, f := range files {
		tree.Entries = append(tree.Entries, object.TreeEntry{Name: f.Name, Mode: filemode.Regular, Hash: f.Blob})
	}
	return o.encode(&tree)
}

// Commit adds a commit that names no person or machine.
func (o *Outgoing) Commit(c Commit) (Hash, error) {
	author := object.Signature{Name: "scrollback", Email: "scrollback@invalid", When: time.Now().UTC()}
	commit := object.Commit{Author: author, Committer: author, Message: c.Message, TreeHash: c.Tree}
	if !c.Parent.IsZero() {
		commit.ParentHashes = []Hash{c.Parent}
	}
	return o.encode(&commit)
}

// encode adds a tree or a commit.
func (o *Outgoing) encode(value object.Object) (Hash, error) {
	var encoded plumbing.MemoryObject
	if err := value.Encode(&encoded); err != nil {
		return Hash{}, err
	}
	r, _ := encoded.Reader() // it is in memory
	data, err := io.ReadAll(r)
	return o.add(encoded.Type(), data), err
}

// add appends an object to the pack, unless it is there already.
func (o *Outgoing) add(kind plumbing.ObjectType, data []byte) Hash {
	hash := plumbing.ComputeHash(kind, data)
	if _, added := o.offsets[hash]; added {
		return hash
	}
	o.offsets[hash] = int64(o.data.Len())
	o.data.Write(objectHeader(kind, len(data)))
	o.deflater.Reset(&o.data)
	_, _ = o.deflater.Write(data) // a Buffer takes everything
	_ = o.deflater.Close()
	return hash
}

// objectHeader returns what precedes an object in a pack: a byte with its kind and
// the low four bits of its size, and then, if that byte's top bit is set, the other bits.
func objectHeader(kind plumbing.ObjectType, size int) []byte {
	header := []byte{byte(kind)<<4 | byte(size&0x0f)}
	rest := uint64(size >> 4)
	if rest == 0 {
		return header
	}
	header[0] |= 0x80
	return binary.AppendUvarint(header, rest)
}

func (o *Outgoing) hashes() []Hash { return slices.Collect(maps.Keys(o.offsets)) }

// read returns an object that was added.
func (o *Outgoing) read(hash Hash) (rawObject, error) {
	return packIndex{}.readAt(bytes.NewReader(o.data.Bytes()), o.offsets[hash])
}

// pack returns the finished pack.
func (o *Outgoing) pack() []byte {
	data := o.data.Bytes()
	copy(data, packHeader(len(o.offsets)))
	sum := sha1.Sum(data) //nolint:gosec // git's checksum
	return append(data, sum[:]...)
}
