package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"filippo.io/age"

	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// A bundle is one age file, cut into parts that are the files of one git tree.
// Inside, each entry is a line, "KIND ID SIZE", and then an object in its stored form.
const (
	bundleLimit = 16 << 20
	// Git keeps a push of 100 objects or more as it came, and when it serves them
	// it does not search such a pack for deltas, which would take it minutes.
	partSize = 128 << 10
)

// A kind says why an object is in a bundle.
type kind uint8

const (
	kindObject kind = iota
	kindCommit
	kindReplica // a second copy of a base that many share; it stands alone
)

var kindNames = []string{"object", "commit", "spare"}

// An entry locates an object in a bundle.
type entry struct {
	kind         kind
	id           objects.ID
	bases        []objects.ID
	offset, size int64
}

func (e entry) isCommit() bool { return e.kind == kindCommit }

// A bundleWriter encrypts entries as they come.
type bundleWriter struct {
	sealed  bytes.Buffer
	w       io.Writer
	size    int64
	entries []entry
}

// start reuses the memory of the last bundle.
func (b *bundleWriter) start(k keys) (err error) {
	b.sealed.Reset()
	if b.w, b.size, b.entries = &b.sealed, 0, nil; k.identity != nil {
		b.w, err = age.Encrypt(&b.sealed, k.identity.Recipient())
	}
	return err
}

func (b *bundleWriter) add(k kind, object objects.Object) (entry, error) {
	n, lineErr := fmt.Fprintf(b.w, "%s %s %d\n", kindNames[k], object.ID, len(object.Encoded))
	_, err := b.w.Write(object.Encoded)
	e := entry{k, object.ID, object.Bases(), b.size + int64(n), int64(len(object.Encoded))}
	b.entries, b.size = append(b.entries, e), e.offset+e.size
	return e, errors.Join(lineErr, err)
}

// finish returns a pack with the bundle's tree, and a signedCommit that lacks its count and commit.
func (b *bundleWriter) finish() (out *git.Outgoing, l signedCommit, err error) {
	if encrypter, ok := b.w.(io.Closer); ok {
		if err := encrypter.Close(); err != nil {
			return nil, l, err
		}
	}
	out, l = git.NewOutgoing(b.sealed.Len()), signedCommit{bundle: objects.Sum(b.sealed.Bytes()), entries: b.entries}
	var files []git.File
	for part := range slices.Chunk(b.sealed.Bytes(), partSize) {
		// Git takes files whose names end alike for kin, so it compares no others with them.
		files = append(files, git.File{Name: fmt.Sprintf("%04d.%.16s", len(files), l.bundle), Blob: out.Blob(part)})
	}
	b.entries = nil
	l.tree, err = out.Tree(files...)
	return out, l, err
}
