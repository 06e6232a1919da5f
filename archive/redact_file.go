package archive

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"

	"scrollback/internal/redact"
	"scrollback/objects"
)

// A fileCleaner works out the cleaned form of every content that one file has had, and queues the new objects.
//
// It reads only the contents that no other extends. A value gives way to as many bytes, so every other
// content becomes the start of one of those. That also cleans a version that ended in the middle of a value.
type fileCleaner struct {
	archive *Archive
	batch   *objectBatch
	set     *redact.Set
	key     FileKey

	sizes      map[objects.ID]int64        // of every content
	extends    map[objects.ID][]objects.ID // the contents that each extends
	listChunks chunkLister
	cleaned    map[objects.ID]Replacement // by the content that is there now
	lastList   []objects.Base             // the chunk list that was queued last, if any
}

func (w *Writer) newFileCleaner(key FileKey, changes []datedChange) *fileCleaner {
	fc := &fileCleaner{
		archive:    w.Archive,
		batch:      w.batch,
		set:        w.catalog.redactions.Set(),
		key:        key,
		sizes:      map[objects.ID]int64{},
		extends:    map[objects.ID][]objects.ID{},
		listChunks: w.chunkLister(),
		cleaned:    map[objects.ID]Replacement{},
	}
	for _, change := range changes {
		fc.sizes[change.Content] = change.Size
		fc.extends[change.Content] = append(fc.extends[change.Content], change.Extends)
	}
	return fc
}

// run returns what is to stand for each content. It leaves out one that is lost, or cannot be cleaned.
func (fc *fileCleaner) run() (map[objects.ID]Replacement, error) {
	for _, content := range slices.Backward(fc.bySize(slices.Collect(maps.Keys(fc.sizes)))) {
		if _, done := fc.cleaned[content]; done || fc.sizes[content] == 0 {
			continue
		}
		if err := fc.cleanWithStarts(content); err != nil && !cannotBeCleaned(err) {
			return nil, err
		}
	}
	return fc.cleaned, nil
}

// bySize sorts contents, smallest first, in the same way on every machine.
func (fc *fileCleaner) bySize(contents []objects.ID) []objects.ID {
	slices.SortFunc(contents, func(a, b objects.ID) int {
		return cmp.Or(cmp.Compare(fc.sizes[a], fc.sizes[b]), bytes.Compare(a[:], b[:]))
	})
	return contents
}

// startsOf lists, smallest first, content and all that it extends and are still to be cleaned.
func (fc *fileCleaner) startsOf(content objects.ID) []objects.ID {
	starts := []objects.ID{content}
	listed := map[objects.ID]bool{}
	for i := 0; i < len(starts); i++ {
		for _, shorter := range fc.extends[starts[i]] {
			_, done := fc.cleaned[shorter]
			if size := fc.sizes[shorter]; !done && !listed[shorter] && size > 0 && size < fc.sizes[starts[i]] {
				listed[shorter] = true
				starts = append(starts, shorter)
			}
		}
	}
	return fc.bySize(starts)
}

// cleanWithStarts cleans a content, and those that it extends. A damaged chunk keeps its place in
// the new lists, so that a repair can still bring it back. A start that ends in one is left to be cleaned by itself.
func (fc *fileCleaner) cleanWithStarts(content objects.ID) error {
	chunks, err := fc.listChunks(fc.key, content)
	if err != nil {
		return err
	}
	first, err := fc.archive.store.Get(chunks[0].id, nil)
	if err == nil && redact.IsCompressed(first) {
		return fc.cleanCompressed(content, chunks)
	}
	if err != nil && !errors.Is(err, objects.ErrDamaged) {
		return err
	}
	starts := fc.startsOf(content)
	var finished []chunk
	var offset int64
	err = fc.eachCleanedChunk(chunks, func(old chunk, data []byte) error {
		pieces := pieceEncoder{fileCleaner: fc, old: old, data: data}
		for ; len(starts) > 1 && fc.sizes[starts[0]] <= offset+int64(old.size); starts = starts[1:] {
			if data != nil {
				if err := pieces.finishStart(starts[0], finished, int(fc.sizes[starts[0]]-offset)); err != nil {
					return err
				}
			}
		}
		whole, err := pieces.finishChunk()
		finished = append(finished, whole)
		offset += int64(old.size)
		return err
	})
	if err != nil {
		return err
	}
	return fc.addList(content, finished, false)
}

// eachCleanedChunk calls each with every one of chunks and its cleaned bytes, which are nil if they cannot be read.
func (fc *fileCleaner) eachCleanedChunk(chunks []chunk, each func(old chunk, data []byte) error) error {
	buf := make([]byte, maxChunk)
	for block := range (&Version{chunks: chunks}).Blocks() {
		lines := fc.set.Lines(&chunkReader{archive: fc.archive, chunks: block.chunks}, redact.Tally{})
		for _, old := range block.chunks {
			data := buf[:old.size]
			if _, err := io.ReadFull(lines, data); errors.Is(err, objects.ErrDamaged) {
				data = nil
			} else if err != nil {
				return err
			}
			if err := each(old, data); err != nil {
				return err
			}
		}
	}
	return nil
}

// A pieceEncoder queues ever longer starts of one cleaned chunk, each as an addition to the one before.
type pieceEncoder struct {
	*fileCleaner
	old      chunk
	data     []byte         // nil if the chunk is damaged
	previous []objects.Base // the piece that was queued last, if any
}

// piece describes the chunk's first size bytes.
func (e *pieceEncoder) piece(size int) chunk {
	return chunk{id: objects.Sum(e.data[:size]), size: size, newlines: bytes.Count(e.data[:size], []byte{'\n'})}
}

// finishStart cleans a content that consists of the chunks before this one, and its first size bytes.
func (e *pieceEncoder) finishStart(content objects.ID, before []chunk, size int) error {
	last := e.piece(size)
	chunks := append(slices.Clip(before), last)
	if objects.Sum(encodeChunkList(chunks)) != content {
		if err := e.queue(last); err != nil {
			return err
		}
	}
	return e.addList(content, chunks, false)
}

// finishChunk queues the whole chunk if it has changed, and returns it.
func (e *pieceEncoder) finishChunk() (chunk, error) {
	if e.data == nil {
		return e.old, nil
	}
	whole := e.piece(len(e.data))
	if whole == e.old {
		return whole, nil
	}
	return whole, e.queue(whole)
}

// queue queues a piece, which becomes the base of the next.
func (e *pieceEncoder) queue(piece chunk) (err error) {
	e.previous, err = e.queueObject(piece.id, e.data[:piece.size], e.previous)
	return err
}

// queueObject queues content as a delta on bases, and returns it as the base for another.
func (fc *fileCleaner) queueObject(id objects.ID, content []byte, bases []objects.Base) ([]objects.Base, error) {
	if len(bases) > 0 && bases[0].ID == id {
		return bases, nil
	}
	object, err := objects.Encode(id, content, bases...)
	if err != nil {
		return nil, err
	}
	fc.batch.add(object)
	_, err = fc.batch.storeIfFull()
	return []objects.Base{object.AsBase(content)}, err
}

// addList notes that chunks are the cleaned form of content, and queues their list if that is new.
func (fc *fileCleaner) addList(content objects.ID, chunks []chunk, recompressed bool) (err error) {
	list := encodeChunkList(chunks)
	id := objects.Sum(list)
	fc.cleaned[content] = Replacement{Content: id, Size: totalSize(chunks), Recompressed: recompressed}
	if id != content {
		fc.lastList, err = fc.queueObject(id, list, fc.lastList)
	}
	return err
}

// cleanCompressed cleans a content that is a compressed file.
func (fc *fileCleaner) cleanCompressed(content objects.ID, old []chunk) error {
	var chunks []chunk
	file := fc.set.File(&chunkReader{archive: fc.archive, chunks: old}, redact.Tally{})
	err := cutChunks(file, func(c chunk, data []byte) (err error) {
		chunks = append(chunks, c)
		if !slices.Contains(old, c) {
			_, err = fc.queueObject(c.id, data, nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	return fc.addList(content, chunks, true)
}
