package remote

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"filippo.io/age"

	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// A bundle is a batch of objects, encrypted as one age file and cut into parts
// that are the files of one git tree. Inside, each entry is a line,
// "KIND ID SIZE", and then an object in its stored form.
const (
	// largestBundle is the size at which a bundle is closed and pushed, unless the server has refused that much.
	largestBundle = 16 << 20
	// partSize gives a full bundle more than 100 parts. Git keeps a push of that
	// many objects as one pack, and serves such a pack without searching it for
	// deltas, which would take it minutes.
	partSize = 128 << 10
)

// A kind says why an object is in a bundle.
type kind uint8

const (
	kindObject  kind = iota // a chunk or a chunk list
	kindCommit              // a commit of the archive
	kindReplica             // a second copy of a base that many share, which needs no base itself
)

// kindNames gives each kind's name in a bundle. They are part of the format.
var kindNames = []string{kindObject: "object", kindCommit: "commit", kindReplica: "spare"}

// An entry locates an object in the plain text of a bundle.
type entry struct {
	kind         kind
	id           objects.ID
	bases        []objects.ID // needed to decode it
	offset, size int64
}

func (e entry) isCommit() bool { return e.kind == kindCommit }

// A bundleWriter builds one bundle after another in memory, encrypting entries as they come.
type bundleWriter struct {
	sealed  bytes.Buffer // the bundle as it will be stored
	plain   io.Writer    // encrypts into sealed, or is sealed itself
	size    int64        // of the plain text so far
	entries []entry
}

// start begins a new bundle, in the memory of the last one.
func (b *bundleWriter) start(k keys) (err error) {
	b.sealed.Reset()
	b.size = 0
	b.entries = nil
	b.plain = &b.sealed
	if k.identity != nil {
		b.plain, err = age.Encrypt(&b.sealed, k.identity.Recipient())
	}
	return err
}

// add appends an object to the bundle, and returns its entry.
func (b *bundleWriter) add(k kind, object objects.Object) (entry, error) {
	lineSize, err := fmt.Fprintf(b.plain, "%s %s %d\n", kindNames[k], object.ID, len(object.Encoded))
	if err != nil {
		return entry{}, err
	}
	if _, err := b.plain.Write(object.Encoded); err != nil {
		return entry{}, err
	}
	e := entry{
		kind:   k,
		id:     object.ID,
		bases:  object.Bases(),
		offset: b.size + int64(lineSize),
		size:   int64(len(object.Encoded)),
	}
	b.entries = append(b.entries, e)
	b.size = e.offset + e.size
	return e, nil
}

// finish closes the bundle. It returns a pack with the bundle's tree, and a
// commit for that tree which has yet to be given a count and signed.
func (b *bundleWriter) finish() (*git.Outgoing, signedCommit, error) {
	if encrypter, ok := b.plain.(io.Closer); ok {
		if err := encrypter.Close(); err != nil {
			return nil, signedCommit{}, err
		}
	}
	out := git.NewOutgoing(b.sealed.Len())
	hash := objects.Sum(b.sealed.Bytes())
	var files []git.File
	for part := range slices.Chunk(b.sealed.Bytes(), partSize) {
		// Git looks for deltas between files whose names end alike. Ending each
		// name with the hash keeps it from comparing the parts of different bundles.
		name := fmt.Sprintf("%04d.%.16s", len(files), hash)
		files = append(files, git.File{Name: name, Blob: out.Blob(part)})
	}
	tree, err := out.Tree(files...)
	commit := signedCommit{tree: tree, bundle: hash, entries: b.entries}
	b.entries = nil
	return out, commit, err
}
