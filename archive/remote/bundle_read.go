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

// parts reads a tree's files as one.
type parts struct {
	source git.Objects
	files  []git.File
	at     int
	data   []byte // of files[at]
}

func (p *parts) load(i int) (err error) {
	if p.data == nil || p.at != i {
		p.at = i
		p.data, err = p.source.Blob(p.files[i].Blob)
	}
	if err == nil && (len(p.data) > partSize || len(p.data) < partSize && i < len(p.files)-1) {
		p.data, err = nil, errors.New("a part has the wrong size")
	}
	return err
}

func (p *parts) ReadAt(b []byte, offset int64) (n int, err error) {
	for n < len(b) {
		i, within := int((offset+int64(n))/partSize), int((offset+int64(n))%partSize)
		if i >= len(p.files) {
			return n, io.EOF
		}
		if err := p.load(i); err != nil {
			return n, err
		}
		if within >= len(p.data) {
			return n, io.EOF
		}
		n += copy(b[n:], p.data[within:])
	}
	return n, nil
}

func openParts(source git.Objects, tree git.Hash) (*io.SectionReader, error) {
	files, err := source.Tree(tree)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("it has no parts")
	}
	p := &parts{source: source, files: files}
	if err := p.load(len(files) - 1); err != nil {
		return nil, err
	}
	return io.NewSectionReader(p, 0, int64(len(files)-1)*partSize+int64(len(p.data))), nil
}

// openBundle returns the plain text of a signedCommit's bundle.
func (k keys) openBundle(source git.Objects, l *signedCommit) (*io.SectionReader, error) {
	sealed, err := openParts(source, l.tree)
	if err != nil || k.identity == nil {
		return sealed, err
	}
	plain, size, err := age.DecryptReaderAt(sealed, sealed.Size(), k.identity)
	return io.NewSectionReader(plain, 0, size), err
}

// listBundle checks a signedCommit's bundle against its hash, and lists it.
func (k keys) listBundle(source git.Objects, l *signedCommit) ([]entry, error) {
	sealed, err := openParts(source, l.tree)
	if err != nil {
		return nil, err
	}
	hasher := blake3.New()
	if _, err := io.Copy(hasher, sealed); err != nil {
		return nil, err
	}
	if objects.ID(hasher.Sum(nil)) != l.bundle {
		return nil, errors.New("it has another hash than the one that was signed")
	}
	plain, err := k.openBundle(source, l)
	if err != nil {
		return nil, err
	}
	return listEntries(plain)
}

func listEntries(plain io.Reader) (entries []entry, err error) {
	const longestHeader = 10 + 255*len(objects.ID{})
	r := bufio.NewReaderSize(plain, 2*longestHeader)
	for offset := int64(0); ; {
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
		header, _ := r.Peek(min(longestHeader, int(e.size))) // Discard fails as well
		e.bases = objects.Object{Encoded: header}.Bases()
		if _, err := r.Discard(int(e.size)); err != nil {
			return nil, fmt.Errorf("entry %d is cut short: %w", len(entries)+1, err)
		}
		entries, offset = append(entries, e), e.offset+e.size
	}
}

func parseEntry(line string) (e entry, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 3 || !slices.Contains(kindNames, fields[0]) || e.id.UnmarshalText([]byte(fields[1])) != nil {
		return e, false
	}
	size, err := strconv.ParseUint(fields[2], 10, 31)
	e.kind, e.size = kind(slices.Index(kindNames, fields[0])), int64(size)
	return e, err == nil && size <= 2*objects.MaxSize
}
