package objects

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A compressor is a pool of zstd encoders with the same settings.
type compressor struct {
	encoders pool[*zstd.Encoder]
	level    zstd.EncoderLevel
	window   int
}

var (
	// plain is for content that stands alone.
	plain = compressor{level: zstd.SpeedDefault, window: 1 << 20}
	// quick and thorough are for deltas. The thorough level's tables remember all of a
	// large base, but take milliseconds to set up, which the snapshot after each turn would pay.
	quick    = compressor{level: zstd.SpeedFastest, window: 2 << 20}
	thorough = compressor{level: zstd.SpeedBetterCompression, window: 4 << 20}

	decoders       pool[*zstd.Decoder]
	scratchBuffers pool[[]byte]
	// dictionaryBuffers holds *[]byte. A chain of deltas takes many at once, so they must not be kept for good.
	dictionaryBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// compress appends to out a frame that holds content. The dictionary must be
// nil in every call on one compressor, or in none.
func (c *compressor) compress(out, content, dictionary []byte) (_ []byte, err error) {
	encoder := c.encoders.get()
	if encoder == nil {
		encoder, err = zstd.NewWriter(nil,
			zstd.WithEncoderLevel(c.level),
			zstd.WithWindowSize(c.window),
			zstd.WithLowerEncoderMem(true),
			zstd.WithAllLitEntropyCompression(true), // base64 has no matches, yet this saves a quarter of it
			zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), // the object's id is a stronger check
			zstd.WithZeroFrames(true))
		if err != nil {
			return nil, err
		}
	}
	defer c.encoders.put(encoder)
	if dictionary != nil {
		if err := encoder.ResetWithOptions(nil, zstd.WithEncoderDictRaw(0, dictionary)); err != nil {
			return nil, err
		}
	}
	// The frame is copied, so that out takes no more memory than it needs.
	frame := encoder.EncodeAll(content, scratchBuffers.get()[:0])
	defer scratchBuffers.put(frame)
	return append(out, frame...), nil
}

// decompress appends the content of frame to buf, and fails rather than outgrow buf's capacity.
func decompress(buf, frame, dictionary []byte) (_ []byte, err error) {
	decoder := decoders.get()
	if decoder == nil {
		decoder, err = zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1),
			zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxMemory(2*MaxSize))
		if err != nil {
			return nil, err
		}
	}
	defer decoders.put(decoder)
	option := zstd.WithDecoderDictDelete()
	if len(dictionary) > 0 {
		option = zstd.WithDecoderDictRaw(0, dictionary)
	}
	if err := decoder.ResetWithOptions(nil, option); err != nil {
		return nil, err
	}
	decoded, err := decoder.DecodeAll(frame, buf[len(buf):])
	return append(buf, decoded...), err
}

// A pool is a free list. Unlike a sync.Pool it survives garbage collection,
// which matters for codecs that take milliseconds to set up.
type pool[T any] struct {
	mu   sync.Mutex
	free []T
}

// get takes an item from the pool, or returns the zero T if it is empty.
func (p *pool[T]) get() (item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 {
		item = p.free[last]
		p.free = p.free[:last]
	}
	return item
}

// put gives an item back.
func (p *pool[T]) put(item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, item)
}
