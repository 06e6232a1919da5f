package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/lockfile"
	"scrollback/internal/parallel"
	"scrollback/internal/postings"
	"scrollback/objects"
)

func wordIndexPath(dir string) string { return filepath.Join(cacheDir(dir), "words") }

// A wordIndexer adds new blocks to the word index, whose layout package postings
// has. It ignores any failure to append, since a search indexes whatever is missing.
// The caller holds the writer lock.
type wordIndexer struct {
	archive *Archive

	mu       sync.Mutex
	builder  postings.Builder
	appended bool // the file has grown since it was compacted by this indexer
}

// add takes in a block. It is safe for concurrent use.
func (ix *wordIndexer) add(key postings.Key, passages *postings.Collector) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.builder.Add(key, passages)
	if ix.builder.Full() {
		ix.flush()
	}
}

// flush appends to the file the blocks that were added. No call of add may be running elsewhere.
func (ix *wordIndexer) flush() {
	segment := ix.builder.Finish()
	if segment != nil && os.MkdirAll(cacheDir(ix.archive.dir), 0o700) == nil {
		_ = postings.Append(wordIndexPath(ix.archive.dir), segment)
		ix.appended = true
	}
}

// finish flushes, and compacts the file if that is due.
func (ix *wordIndexer) finish() {
	ix.flush()
	if ix.appended && postings.Overgrown(wordIndexPath(ix.archive.dir), ix.archive.catalog.table.Size()) {
		_ = ix.compact() // the file stays as it was
	}
}

// compact writes the file again with just the blocks that a search reads, any that were missing included.
func (ix *wordIndexer) compact() error {
	ix.flush()
	ix.appended = false
	index := postings.Open(wordIndexPath(ix.archive.dir))
	defer index.Close()
	if _, err := ix.archive.addMissingWords(index, nil); err != nil {
		return err
	}
	return ix.archive.saveWordIndex(index)
}

// purge takes out of the file the words of all that was removed. If it cannot compact the file, it deletes it.
func (ix *wordIndexer) purge() error {
	if ix.compact() == nil {
		return nil
	}
	return ix.discard()
}

// discard deletes the file, and any that a compaction left unfinished.
func (ix *wordIndexer) discard() error {
	ix.builder = postings.Builder{}
	path := wordIndexPath(ix.archive.dir)
	for _, each := range []string{path, path + ".tmp"} {
		if err := os.Remove(each); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// WordIndex returns the word index, for this module's ranked search. The caller must close it.
//
// Only blocks that are damaged in the store are absent from it. It reads any others that the
// file lacks, telling progress, if set, how many of their bytes it has, and then mends the file.
func (a *Archive) WordIndex(progress func(done, total int64)) (*postings.Index, error) {
	opened := make(chan *postings.Index)
	go func() {
		index := postings.Open(wordIndexPath(a.dir))
		if a.store != nil {
			a.store.OpenEarly() // for the passages
		}
		opened <- index
	}()
	a.Sessions() // a search needs the whole catalog, which would otherwise be read twice
	index := <-opened
	added, err := a.addMissingWords(index, progress)
	if err != nil {
		index.Close()
		return nil, err
	}
	if added {
		_ = trySaveWordIndex(a.dir, index) // searching must work on a full disk, and beside a writer
	}
	return index, nil
}

// trySaveWordIndex saves index unless a writer is at work. It goes by the catalog
// as that is now, so that it writes no word of what was forgotten meanwhile.
func trySaveWordIndex(dir string, index *postings.Index) error {
	lock, err := lockfile.TryLock(writerLockPath(dir))
	if lock == nil {
		return err
	}
	defer lock.Close()
	now, err := unopened(dir)
	if err != nil {
		return err
	}
	now.useCatalog(loadCatalog(dir))
	if !now.current() {
		return nil
	}
	return now.saveWordIndex(index)
}

// saveWordIndex replaces the file with what index has of the catalog's blocks. The caller holds the writer lock.
func (a *Archive) saveWordIndex(index *postings.Index) error {
	live := map[postings.Key]bool{}
	for each := range a.blocksWithWords {
		live[each.key] = true
	}
	if err := errors.Join(a.Err(), os.MkdirAll(cacheDir(a.dir), 0o700)); err != nil {
		return err
	}
	return index.Compact(wordIndexPath(a.dir), live)
}

// A wordBlock is a block that belongs in the word index.
type wordBlock struct {
	key   postings.Key
	file  *File
	block Block
}

// blocksWithWords yields the blocks that belong in the word index: those of the
// transcripts and prompt histories, in each version that has text of its own.
func (a *Archive) blocksWithWords(yield func(wordBlock) bool) {
	for f := range a.catalog.eachFile {
		if !postings.Covers(f.Role) || clients.Named(f.Client) == nil {
			continue
		}
		for _, v := range f.SearchedVersions() {
			for block := range v.Blocks() {
				if !yield(wordBlock{f.BlockKey(block), f, block}) {
					return
				}
			}
		}
	}
}

// addMissingWords reads the blocks that index lacks, and adds them to it in
// memory. It passes over damaged ones, and reports whether it added any.
func (a *Archive) addMissingWords(index *postings.Index, progress func(done, total int64)) (added bool, err error) {
	var missing []wordBlock
	var done, total int64
	listed := map[postings.Key]bool{}
	for each := range a.blocksWithWords {
		if index.Block(each.key) == nil && !listed[each.key] {
			listed[each.key] = true
			missing = append(missing, each)
			total += int64(each.block.Size)
		}
	}
	var builder postings.Builder
	for read := range parallel.Map(slices.Values(missing), a.collectPassages) {
		if read.err == nil {
			builder.Add(read.key, &read.passages)
			added = true
		} else if !errors.Is(read.err, objects.ErrDamaged) {
			return false, read.err
		}
		if builder.Full() {
			index.Add(builder.Finish())
		}
		done += int64(read.block.Size)
		if progress != nil {
			progress(done, total)
		}
	}
	index.Add(builder.Finish())
	return added, a.Err()
}

// A collectedBlock is a block with its passages, or with the reason why it could not be read.
type collectedBlock struct {
	wordBlock
	passages postings.Collector
	err      error
}

func (a *Archive) collectPassages(b wordBlock) collectedBlock {
	read := collectedBlock{wordBlock: b}
	var inside transcript.Damage
	skipped, err := a.BlockLines(b.file, b.block, func(lines Lines) bool {
		inside |= clients.Named(b.file.Client).Read(lines.At, lines.Data, func(r *transcript.Record) bool {
			read.passages.Add(r, lines.LinesBefore)
			return true
		})
		return true
	})
	read.passages.NoteDamage(skipped, inside)
	read.err = err
	return read
}
