package archive

import "sync"

// A line that does not fit in one chunk, such as one with an image, makes a block of several. The encoder
// joins them as they pass, and has a worker index the block. Otherwise the commit would have to wait while
// the block is read back from the store, as it does for one that is larger or only partly new.

// mostJoinedChunks is the most chunks of a block that the encoder joins.
const mostJoinedChunks = 3

// A longBlock is the chunks of a block that have come so far.
type longBlock struct {
	start  int // the position of the first in its file
	chunks []chunk
	data   []byte
}

// longBlocks holds *longBlock, for their buffers.
var longBlocks = sync.Pool{New: func() any { return new(longBlock) }}

// indexLongBlock takes in a file's next new chunk. If that completes a block of several, it has the block indexed.
func (e *encoder) indexLongBlock(file *fileEncoding, c newChunk) {
	if c.wholeLines() || !file.readByLines() {
		return
	}
	if !c.startsMidLine {
		file.longBlock = longBlocks.Get().(*longBlock)
		*file.longBlock = longBlock{start: c.position, data: file.longBlock.data[:0]}
	}
	block := file.longBlock
	if block == nil || c.position != block.start+len(block.chunks) || len(block.chunks) == mostJoinedChunks {
		return
	}
	block.chunks = append(block.chunks, c.chunk)
	block.data = append(block.data, c.data...)
	if c.continues() {
		return
	}
	file.longBlock = nil
	e.workers.Go(func() error {
		defer longBlocks.Put(block)
		e.blocks.readFresh(file.client, file.at, block.data, block.chunks...)
		return nil
	})
}
