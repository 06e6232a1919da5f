package redact

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A file that is compressed with zstd is cleaned by its content, and compressed again. It is told by
// its first bytes, and not by its name, so that a release which lacks its client cleans it too.

// ErrBrokenCompression means that a compressed file holds a value, and cannot be decompressed
// to its end. To compress it again would drop the rest.
var ErrBrokenCompression = errors.New("it holds a redacted value, and its compression is too damaged to take that out")

const zstdMagic = "\x28\xb5\x2f\xfd"

// IsCompressed reports whether a file that starts with these bytes is compressed.
func IsCompressed(start []byte) bool { return bytes.HasPrefix(start, []byte(zstdMagic)) }

// File returns a reader of a whole file, compressed or not, with the values overwritten. It adds what it finds to
// tally. A compressed file that holds none keeps its bytes. A nil Set returns source itself.
func (s *Set) File(source io.Reader, tally Tally) io.Reader {
	if s == nil {
		return source
	}
	buffered := bufio.NewReaderSize(source, len(zstdMagic))
	start, err := buffered.Peek(len(zstdMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return failedReader{err}
	case !IsCompressed(start):
		return s.Lines(buffered, tally)
	}
	compressed, err := io.ReadAll(buffered)
	if err == nil {
		compressed, err = s.cleanCompressed(compressed, tally)
	}
	if err != nil {
		return failedReader{err}
	}
	return bytes.NewReader(compressed)
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// cleanCompressed returns a compressed file with the values overwritten, or the file itself if it holds none.
func (s *Set) cleanCompressed(file []byte, tally Tally) ([]byte, error) {
	found := Tally{}
	broken := s.decompress(io.Discard, file, found) != nil
	tally.add(found)
	if found.Total().Copies == 0 {
		return file, nil
	}
	if broken {
		return nil, ErrBrokenCompression
	}
	var out bytes.Buffer
	encoder, err := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	err = errors.Join(s.decompress(encoder, file, Tally{}), encoder.Close())
	return out.Bytes(), err
}

// decompress writes the cleaned content of a compressed file, as far as that can be read.
func (s *Set) decompress(w io.Writer, file []byte, tally Tally) error {
	plain, err := Decompress(bytes.NewReader(file))
	if err != nil {
		return err
	}
	defer plain.Close()
	readable := &untilFailure{source: plain}
	_, err = io.Copy(w, s.Lines(readable, tally))
	return errors.Join(err, readable.err)
}

// Decompress returns a reader of a compressed file's content. The caller closes it.
func Decompress(file io.Reader) (io.ReadCloser, error) {
	const largestWindow = 128 << 20
	decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// An untilFailure ends where its source fails, and keeps the error.
type untilFailure struct {
	source io.Reader
	err    error
}

func (r *untilFailure) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
		err = io.EOF
	}
	return n, err
}

// Seekable is File for a source that is also read from the starts of its lines. It must first be given a position,
// which counts from the start.
func (s *Set) Seekable(source io.ReadSeeker) io.ReadSeeker {
	return &seekable{set: s, source: source}
}

type seekable struct {
	io.Reader // of what follows the last seek
	set       *Set
	source    io.ReadSeeker
}

func (r *seekable) Seek(offset int64, whence int) (int64, error) {
	if whence != io.SeekStart {
		return 0, errors.ErrUnsupported
	}
	if _, err := r.source.Seek(offset, whence); err != nil {
		return 0, err
	}
	r.Reader = r.set.File(r.source, Tally{})
	return offset, nil
}
