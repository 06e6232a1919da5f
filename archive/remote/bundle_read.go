package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"filippo.io/age"
	"github.com/zeebo/blake3"

	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// A partsReader reads the parts of a bundle as one file. It holds one part in memory at a time.
type partsReader struct {
	source git.Objects
	files  []git.File
	loaded int    // the index of the part in data
	data   []byte // nil until a part is loaded
}

// openParts returns the stored form of the bundle in tree.
func openParts(source git.Objects, tree git.Hash) (*io.SectionReader, error) {
	files, err := source.Tree(tree)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("it has no parts")
	}
	parts := &partsReader{source: source, files: files}
	last := len(files) - 1
	if err := parts.load(last); err != nil {
		return nil, err
	}
	return io.NewSectionReader(parts, 0, int64(last)*partSize+int64(len(parts.data))), nil
}

// load makes part i the one in memory.
func (p *partsReader) load(i int) error {
	if p.data != nil && p.loaded == i {
		return nil
	}
	data, err := p.source.Blob(p.files[i].Blob)
	if err != nil {
		return err
	}
	isLast := i == len(p.files)-1
	if len(data) > partSize || len(data) < partSize && !isLast {
		return errors.New("a part has the wrong size")
	}
	p.loaded = i
	p.data = data
	return nil
}

// ReadAt implements io.ReaderAt.
func (p *partsReader) ReadAt(b []byte, offset int64) (n int, err error) {
	for n < len(b) {
		position := offset + int64(n)
		part := int(position / partSize)
		within := int(position % partSize)
		if part >= len(p.files) {
			return n, io.EOF
		}
		if err := p.load(part); err != nil {
			return n, err
		}
		if within >= len(p.data) {
			return n, io.EOF
		}
		n += copy(b[n:], p.data[within:])
	}
	return n, nil
}

// openBundle returns the plain text of a commit's bundle.
func (k keys) openBundle(source git.Objects, commit *signedCommit) (*io.SectionReader, error) {
	sealed, err := openParts(source, commit.tree)
	if err != nil || k.identity == nil {
		return sealed, err
	}
	plain, size, err := age.DecryptReaderAt(sealed, sealed.Size(), k.identity)
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(plain, 0, size), nil
}

// listBundle checks a commit's bundle against the hash that was signed, and returns its entries.
func (k keys) listBundle(source git.Objects, commit *signedCommit) ([]entry, error) {
	sealed, err := openParts(source, commit.tree)
	if err != nil {
		return nil, err
	}
	hasher := blake3.New()
	if _, err := io.Copy(hasher, sealed); err != nil {
		return nil, err
	}
	if objects.ID(hasher.Sum(nil)) != commit.bundle {
		return nil, errors.New("it has another hash than the one that was signed")
	}
	plain, err := k.openBundle(source, commit)
	if err != nil {
		return nil, err
	}
	return listEntries(plain)
}

// listEntries reads the plain text of a bundle to its end, and returns its entries.
func listEntries(plain io.Reader) ([]entry, error) {
	// An object starts with a header of ten bytes and up to 255 bases.
	const longestHeader = 10 + 255*len(objects.ID{})
	r := bufio.NewReaderSize(plain, 2*longestHeader)
	var entries []entry
	var offset int64
	for {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		e, ok := parseEntry(string(line))
		if !ok {
			return nil, fmt.Errorf("entry %d is malformed", len(entries)+1)
		}
		e.offset = offset + int64(len(line))
		header, err := r.Peek(min(longestHeader, int(e.size)))
		if err == nil {
			e.bases = objects.Object{Encoded: header}.Bases()
			_, err = r.Discard(int(e.size))
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d is cut short: %w", len(entries)+1, err)
		}
		entries = append(entries, e)
		offset = e.offset + e.size
	}
}

// parseEntry reads the line "KIND ID SIZE". It leaves the offset and the bases to the caller.
func parseEntry(line string) (e entry, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return e, false
	}
	kindIndex := slices.Index(kindNames, fields[0])
	idErr := e.id.UnmarshalText([]byte(fields[1]))
	size, sizeErr := strconv.ParseUint(fields[2], 10, 31)
	if kindIndex < 0 || idErr != nil || sizeErr != nil || size > 2*objects.MaxSize {
		return e, false
	}
	e.kind = kind(kindIndex)
	e.size = int64(size)
	return e, true
}
