package objects

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/zstd"
)

// This file has what the compressor cannot do: to write a zstd frame that only copies
// from the dictionary, and to find where a frame ends. RFC 8878 has the layout.

// A block starts with three bytes, little-endian: whether it is the last (1 bit), its type (2) and its size (21).
const (
	blockHeaderSize = 3
	lastBlock       = 1
	blockTypeMask   = 3 << 1
	repeatedBlock   = 1 << 1 // it holds one byte, whatever its size
	compressedBlock = 2 << 1
	blockSizeShift  = 3
)

// cutFrame returns the first of some frames, and the rest. If the first is
// malformed it returns all of them as that, for the decoder to refuse.
func cutFrame(frames []byte) (first, rest []byte) {
	rest, err := new(zstd.Header).DecodeAndStrip(frames)
	for err == nil && len(rest) >= blockHeaderSize {
		header := int(rest[0]) | int(rest[1])<<8 | int(rest[2])<<16
		size := header >> blockSizeShift
		if header&blockTypeMask == repeatedBlock {
			size = 1
		}
		rest = rest[min(len(rest), blockHeaderSize+size):]
		if header&lastBlock != 0 {
			return frames[:len(frames)-len(rest)], rest
		}
	}
	return frames, nil
}

// appendCopyFrame appends a frame whose content is size bytes of the dictionary,
// at least shortestRun, from distance bytes before the dictionary's end.
func appendCopyFrame(out []byte, size, distance int) []byte {
	const magic, singleSegmentWithSize = 0xfd2fb528, 0xa0
	const portion = 64 << 10 // two of these fill a block
	out = binary.LittleEndian.AppendUint32(out, magic)
	out = append(out, singleSegmentWithSize)
	out = binary.LittleEndian.AppendUint32(out, uint32(size))
	for ; size >= 2*portion; size -= portion {
		out = appendBlock(out, compressedBlock, matchBody(portion, distance))
	}
	return appendBlock(out, compressedBlock|lastBlock, matchBody(size, distance))
}

func appendBlock(out []byte, flags int, body []byte) []byte {
	header := flags | len(body)<<blockSizeShift
	out = append(out, byte(header), byte(header>>8), byte(header>>16))
	return append(out, body...)
}

// matchBody returns the body of a block that has no literals and one sequence, which
// repeats the bytes that lie distance bytes earlier. Size is from 131 bytes to 128 KiB.
func matchBody(size, distance int) []byte {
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
	return body
}

// splitHighestBit returns the position of n's highest bit, and n without it.
func splitHighestBit(n int) (position byte, rest uint64) {
	position = byte(bits.Len(uint(n)) - 1)
	return position, uint64(n) - 1<<position
}
