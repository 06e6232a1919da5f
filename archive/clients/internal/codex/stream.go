package codex

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"

	"scrollback/archive/internal/lineruns"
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

// readCompressed yields the records of a compressed transcript, up to any damage to the compression.
// It holds one run of lines at a time, however large the whole is.
func readCompressed(compressed []byte, yield func(*transcript.Record) bool) transcript.Damage {
	plain, err := Client{}.Decompress(bytes.NewReader(compressed))
	if err != nil {
		return transcript.Broken
	}
	defer plain.Close()
	var inLines transcript.Damage
	inStream := lineruns.Split(plain, func(run []byte, linesBefore int) bool {
		more := true
		inLines |= transcript.ReadJSONLines(run, decodeRecord, func(r *transcript.Record) bool {
			r.Line += linesBefore
			more = yield(r)
			return more
		})
		return more
	})
	return inStream | inLines
}
