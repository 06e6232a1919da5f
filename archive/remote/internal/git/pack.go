package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// These limits keep a server from making a reader hold a huge object, or
// follow an endless chain of deltas.
const (
	largestObject = 4 << 20
	longestChain  = 4095
)

// IsFileError reports whether err is a failure to read or write a file on this
// machine, which says nothing about the content of the remote.
func IsFileError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// A recordingReader remembers the first failure of its file. go-git rewords
// such failures, after which they could not be told from damage.
type recordingReader struct {
	file    io.ReaderAt
	failure error
}

func (r *recordingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.file.ReadAt(p, offset)
	if r.failure == nil && IsFileError(err) {
		r.failure = err
	}
	return n, err
}

// stream returns a reader that starts at the beginning of the file.
func (r *recordingReader) stream() *io.SectionReader { return io.NewSectionReader(r, 0, math.MaxInt64) }

// cause returns the failure of the file that lies behind err, or else err.
func (r *recordingReader) cause(err error) error {
	if err != nil && r.failure != nil {
		return r.failure
	}
	return err
}

// A packIndex says where each object of a pack lies.
type packIndex struct {
	offsets map[Hash]int64
	kinds   map[Hash]plumbing.ObjectType // known only if the pack was scanned
}

// scanPack indexes the pack that stream yields, by the hashes that its objects
// turn out to have. What stream has yielded must be readable from file. After
// an error, the index lists the objects that came before it.
func scanPack(stream io.Reader, file io.ReaderAt, progress func(done, total int)) (packIndex, error) {
	index := packIndex{offsets: map[Hash]int64{}, kinds: map[Hash]plumbing.ObjectType{}}
	deltas, scanErr := index.addWholeObjects(packfile.NewScanner(stream), progress)
	deltaErr := index.addDeltas(file, deltas)
	if scanErr == nil || IsFileError(deltaErr) {
		return index, deltaErr
	}
	return index, scanErr
}

// scanSavedPack indexes as much of a pack file as is sound. It fails only if the file cannot be read.
func scanSavedPack(file io.ReaderAt) (packIndex, error) {
	recorder := &recordingReader{file: file}
	index, _ := scanPack(recorder.stream(), recorder, func(int, int) {})
	return index, recorder.failure
}

func (x packIndex) add(object rawObject, offset int64) {
	hash := object.hash()
	x.offsets[hash] = offset
	x.kinds[hash] = object.kind
}

// addWholeObjects indexes the objects that are not deltas, and returns the offsets of those that are.
func (x packIndex) addWholeObjects(scanner *packfile.Scanner, progress func(done, total int)) ([]int64, error) {
	_, count, err := scanner.Header()
	if err != nil {
		return nil, err
	}
	var deltas []int64
	var data bytes.Buffer
	for i := range int(count) {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return deltas, err
		}
		if err := inflate(scanner, header, &data); err != nil {
			return deltas, err
		}
		if header.Type.IsDelta() {
			deltas = append(deltas, header.Offset)
		} else {
			x.add(rawObject{header.Type, data.Bytes()}, header.Offset)
		}
		progress(i+1, int(count))
	}
	_, err = scanner.Checksum()
	return deltas, err
}

// addDeltas indexes the deltas at offsets. It takes several rounds, since a
// delta may come before the base that it names.
func (x packIndex) addDeltas(file io.ReaderAt, offsets []int64) error {
	for len(offsets) > 0 {
		var unresolved []int64
		var lastErr error
		for _, offset := range offsets {
			object, err := x.readAt(file, offset)
			switch {
			case err == nil:
				x.add(object, offset)
			case IsFileError(err):
				return err
			default:
				unresolved = append(unresolved, offset)
				lastErr = err
			}
		}
		if len(unresolved) == len(offsets) {
			return lastErr
		}
		offsets = unresolved
	}
	return nil
}

// inflate reads the data of the object whose header the scanner has just read.
func inflate(scanner *packfile.Scanner, header *packfile.ObjectHeader, into *bytes.Buffer) error {
	if header.Length < 0 || header.Length > largestObject {
		return fmt.Errorf("it has an object of %d bytes, and scrollback writes none over %d",
			header.Length, largestObject)
	}
	into.Reset()
	into.Grow(int(header.Length) + bytes.MinRead)
	_, _, err := scanner.NextObject(into)
	return err
}

// readAt returns the object at an offset of the pack in file, with any deltas applied.
func (x packIndex) readAt(file io.ReaderAt, offset int64) (rawObject, error) {
	recorder := &recordingReader{file: file}
	object, err := x.resolve(packfile.NewScanner(recorder.stream()), offset, 0)
	return object, recorder.cause(err)
}

// resolve reads the object at offset, which is depth steps down a chain of deltas.
func (x packIndex) resolve(scanner *packfile.Scanner, offset int64, depth int) (rawObject, error) {
	header, err := scanner.SeekObjectHeader(offset)
	if err != nil {
		return rawObject{}, err
	}
	var data bytes.Buffer
	if !header.Type.IsDelta() {
		err := inflate(scanner, header, &data)
		return rawObject{header.Type, data.Bytes()}, err
	}
	baseOffset, found := header.OffsetReference, true
	if header.Type == plumbing.REFDeltaObject {
		baseOffset, found = x.offsets[header.Reference]
	}
	if !found || depth == longestChain {
		return rawObject{}, errors.New("a delta has no base")
	}
	// The base is read first, so that a long chain holds one delta in memory at a time.
	base, err := x.resolve(scanner, baseOffset, depth+1)
	if err != nil {
		return rawObject{}, err
	}
	if _, err := scanner.SeekObjectHeader(offset); err != nil {
		return rawObject{}, err
	}
	if err := inflate(scanner, header, &data); err != nil {
		return rawObject{}, err
	}
	return applyDelta(base, data.Bytes())
}

// applyDelta patches base, unless the result would be too large. A delta starts
// with the sizes of its base and of its result.
func applyDelta(base rawObject, delta []byte) (rawObject, error) {
	errMalformed := errors.New("a delta is malformed")
	_, skip := binary.Uvarint(delta)
	if skip <= 0 {
		return rawObject{}, errMalformed
	}
	size, n := binary.Uvarint(delta[skip:])
	if n <= 0 || size > largestObject {
		return rawObject{}, errMalformed
	}
	patched, err := packfile.PatchDelta(base.data, delta)
	return rawObject{base.kind, patched}, err
}
