package codex

import (
	"io"

	"github.com/klauspost/compress/zstd"

	"scrollback/archive/transcript"
)

// IsCompressed implements clients.Compressor. The client compresses a transcript once it is idle.
func (Client) IsCompressed(at transcript.Location) bool { return at.Whole && at.Role.IsTranscript() }

// Decompress implements clients.Compressor.
func (Client) Decompress(compressed io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(compressed,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*transcript.MaxLine))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
