package codex

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"

	"scrollback/archive/transcript"
)

// decompress returns the lines of a compressed transcript, up to any damage and at most MaxLine bytes.
func decompress(compressed []byte) ([]byte, transcript.Damage) {
	decoder, err := zstd.NewReader(bytes.NewReader(compressed),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*transcript.MaxLine))
	if err != nil {
		return nil, transcript.Broken
	}
	defer decoder.Close()
	lines, err := io.ReadAll(io.LimitReader(decoder, transcript.MaxLine+1))
	whole := lines[:bytes.LastIndexByte(lines, '\n')+1]
	switch {
	case err != nil:
		return whole, transcript.Broken
	case len(lines) > transcript.MaxLine:
		return whole, transcript.Oversized
	}
	return lines, 0
}
