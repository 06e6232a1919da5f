package clients

import (
	"io"

	"scrollback/archive/transcript"
)

// A Compressor is a Client that compresses some of its transcripts. Such a file
// is Whole. Decompressed, it is read as the lines of a file that is not.
type Compressor interface {
	// IsCompressed reports whether the file at a location is compressed.
	IsCompressed(at transcript.Location) bool
	// Decompress returns a reader of a compressed file's lines. The caller closes it.
	Decompress(compressed io.Reader) (io.ReadCloser, error)
}
