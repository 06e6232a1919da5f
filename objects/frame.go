package objects

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// A frameWriter puts one zstd frame together from two kinds of blocks: the
// compressor's, and ones that only copy from the dictionary. RFC 8878 has the layout.
type frameWriter struct{ out []byte }

// A block starts with three bytes, little-endian: whether it is the last (1 bit), its type (2) and its size (21).
const (
	blockHeaderSize = 3
	lastBlock       = 1
	blockTypeMask   = 3 << 1
	repeatedBlock   = 1 << 1 // it holds one byte, whatever its size
	compressedBlock = 2 << 1
	blockSizeShift  = 3
)

// startFrame starts, after prefix, a frame for content of some size.
func startFrame(prefix []byte, size int) *frameWriter {
	const magic, singleSegmentWithSize = 0xfd2fb528, 0xa0
	out := scratchBuffers.get()[:0]
	out = append(out, prefix...)
	out = binary.LittleEndian.AppendUint32(out, magic)
	out = append(out, singleSegmentWithSize)
	return &frameWriter{binary.LittleEndian.AppendUint32(out, uint32(size))}
}

func (w *frameWriter) addBlock(header int, body []byte) {
	w.out = append(w.out, byte(header), byte(header>>8), byte(header>>16))
	w.out = append(w.out, body...)
}

// compress adds data, as the blocks of a frame of its own. That is sound because the
// compressor's first block assumes nothing about earlier ones, not even their last offsets.
func (w *frameWriter) compress(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	frame, err := plain.compress(scratchBuffers.get()[:0], data, nil)
	if err != nil {
		return err
	}
	defer scratchBuffers.put(frame)
	blocks, err := new(zstd.Header).DecodeAndStrip(frame)
	if err != nil {
		return err
	}
	for len(blocks) > 0 {
		header := int(blocks[0]) | int(blocks[1])<<8 | int(blocks[2])<<16
		end := blockHeaderSize + header>>blockSizeShift
		if header&blockTypeMask == repeatedBlock {
			end = blockHeaderSize + 1
		}
		w.addBlock(header&^lastBlock, blocks[blockHeaderSize:end])
		blocks = blocks[end:]
	}
	return nil
}

// copy adds size bytes, at least shortestRun, that are the same as those which lie distance bytes earlier.
func (w *frameWriter) copy(size, distance int) {
	const portion = 64 << 10 // two of these fill a block
	for ; size >= 2*portion; size -= portion {
		w.addMatch(portion, distance)
	}
	w.addMatch(size, distance)
}

// addMatch adds a block that has no literals and one sequence. Size is from 131 bytes to 128 KiB.
func (w *frameWriter) addMatch(size, distance int) {
	const (
		bias              = 3    // sizes are stored less this, and distances plus this
		oneCodeInEachPart = 0x54 // literal length, offset and match length have no tables, but one code each
		firstSizeCode     = 36   // plus the number of extra bits, for sizes from 131 on
	)
	// Each number is stored as a code for its highest bit, and its other bits as they are.
	sizeBits, sizeRest := splitHighestBit(size - bias)
	distanceBits, distanceRest := splitHighestBit(distance + bias)
	const literals, sequences, literalLengthCode = 0, 1, 0
	body := []byte{literals, sequences, oneCodeInEachPart, literalLengthCode, distanceBits, firstSizeCode + sizeBits}

	// The bits are read backwards, from a 1 that marks their end.
	for stream := (1<<distanceBits|distanceRest)<<sizeBits | sizeRest; stream != 0; stream >>= 8 {
		body = append(body, byte(stream))
	}
	w.addBlock(compressedBlock|len(body)<<blockSizeShift, body)
}

// splitHighestBit returns the position of n's highest bit, and n without it.
func splitHighestBit(n int) (position byte, rest uint64) {
	position = byte(bits.Len(uint(n)) - 1)
	return position, uint64(n) - 1<<position
}

// finish ends the frame with an empty block, and returns the prefix and the frame. The writer cannot be used again.
func (w *frameWriter) finish() []byte {
	w.addBlock(lastBlock, nil)
	defer scratchBuffers.put(w.out)
	return slices.Clone(w.out) // which takes no more memory than it needs
}
