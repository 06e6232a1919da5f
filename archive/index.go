package archive

import (
	"os"
	"path/filepath"
	"sync"

	"scrollback/archive/clients"
	"scrollback/archive/internal/fragments"
	"scrollback/archive/internal/index"
	"scrollback/archive/transcript"
	"scrollback/internal/durable"
	"scrollback/internal/postings"
	"scrollback/objects"
)

// An indexState is what the catalog records of the search index's file.
type indexState struct {
	version       int   // the index.Version with which it was last built in full
	size          int64 // a crash can leave an unfinished entry after this
	compactedSize int64 // its size after the last compaction
}

// A blockIndexer reads each new block once, for all caches: it adds the block
// to the search index and the word index, and returns the facts that the catalog
// needs. Package index has the entries' layout. The caller holds the writer lock.
type blockIndexer struct {
	archive   *Archive
	factsOnly bool // it leaves the indexes as they are, and so needs no lock
	firstRun  bool // the archive was empty, so the search index has nothing that is out of date
	words     wordIndexer

	mu      sync.Mutex
	entries []byte // not yet in the file

	// The encoder has each new chunk and chunk list in memory anyway. What it
	// learns from them is kept until their commit has been applied to the
	// catalog, which saves fetching them from the store again.
	freshFacts map[index.Key]*blockFacts
	freshLists map[objects.ID][]chunk
}

func newBlockIndexer(a *Archive) *blockIndexer {
	return &blockIndexer{
		archive:    a,
		words:      wordIndexer{archive: a},
		freshFacts: map[index.Key]*blockFacts{},
		freshLists: map[objects.ID][]chunk{},
	}
}

// readFresh indexes a new block, whose chunks hold data, and remembers its facts. It is safe for concurrent use.
func (ix *blockIndexer) readFresh(client clients.Client, at transcript.Location, data []byte, chunks ...chunk) *blockFacts {
	key := blockKey(client.Name(), at, chunks...)
	facts, _ := ix.read(key, client, func(use func(Lines) bool) (transcript.Damage, error) { // which cannot fail
		use(Lines{At: at, Data: data})
		return 0, nil
	})
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.freshFacts[key] = facts
	return facts
}

// rememberFreshList keeps the chunk list that has the id content.
func (ix *blockIndexer) rememberFreshList(content objects.ID, chunks []chunk) {
	ix.freshLists[content] = chunks
}

// forgetFresh drops what the encoder has learnt. No encoder may be running.
func (ix *blockIndexer) forgetFresh() {
	clear(ix.freshFacts)
	clear(ix.freshLists)
}

// chunkList returns the chunk list that has the id content.
func (ix *blockIndexer) chunkList(content objects.ID) ([]chunk, error) {
	if chunks, ok := ix.freshLists[content]; ok {
		return chunks, nil
	}
	return ix.archive.readChunkList(content)
}

// factsOf returns a block's facts, and indexes the block unless the encoder has.
// Several goroutines may call it, but not while an encoder is running.
func (ix *blockIndexer) factsOf(f *File, block Block) (*blockFacts, error) {
	key := f.BlockKey(block)
	if facts := ix.freshFacts[key]; facts != nil {
		return facts, nil
	}
	client := clients.Named(f.Client)
	if client == nil {
		return &blockFacts{}, nil
	}
	return ix.read(key, client, func(use func(Lines) bool) (transcript.Damage, error) {
		return ix.archive.BlockLines(f, block, use)
	})
}

// A blockReader passes on the content of one block, as BlockLines does.
type blockReader func(use func(Lines) bool) (transcript.Damage, error)

// read returns the facts of a block, and adds the block to the search index in
// the same pass. It is safe for concurrent use.
func (ix *blockIndexer) read(key index.Key, client clients.Client, content blockReader) (*blockFacts, error) {
	var facts blockFacts
	var passages postings.Collector
	hasWords := false
	builder := index.NewEntryBuilder(client)
	skipped, err := content(func(lines Lines) bool {
		hasWords = postings.Covers(lines.At.Role)
		damage := client.Read(lines.At, lines.Data, func(r *transcript.Record) bool {
			facts.add(r)
			builder.Add(r, lines.LinesBefore)
			passages.Add(r, lines.LinesBefore)
			return true
		})
		if damage&fragments.Damage != 0 {
			for _, fragment := range fragments.Find(client, lines.At, lines.Data) {
				builder.AddFragment(fragment.Text)
			}
		}
		facts.damage |= damage
		return true
	})
	if hasWords && err == nil && !ix.factsOnly {
		passages.NoteDamage(skipped, facts.damage)
		ix.words.add(key, &passages)
	}
	facts.damage |= skipped
	entry, fits := builder.Finish(key)
	// A block that was not read whole gets no entry, so that every search comes to it and says so.
	if !ix.factsOnly && fits && err == nil && skipped == 0 && facts.damage&transcript.Oversized == 0 {
		ix.add(entry)
	}
	return &facts, err
}

// add queues an entry, and writes the queue once it is large.
func (ix *blockIndexer) add(entry index.Entry) {
	const queueLimit = 1 << 20
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.entries = entry.AppendTo(ix.entries)
	if len(ix.entries) > queueLimit {
		ix.appendToFile()
	}
}

// flush writes the entries that are queued.
func (ix *blockIndexer) flush() {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.appendToFile()
}

// appendToFile empties the queue into the file. It ignores failure, since a
// search reads any block that has no entry. The caller holds mu.
func (ix *blockIndexer) appendToFile() {
	entries := ix.entries
	ix.entries = ix.entries[:0]
	path := index.Path(ix.archive.dir)
	if len(entries) == 0 || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	state := &ix.archive.catalog.index
	expected := state.size
	if info, err := os.Stat(path); err != nil || info.Size() < expected {
		state.size = index.SoundSize(path)
		state.compactedSize = 0 // which brings on a compaction, and that fills the gaps
		ix.firstRun = ix.firstRun && expected == 0
	}
	file, err := durable.WriteAt(path, state.size, entries)
	if err == nil && file.Close() == nil {
		state.size += int64(len(entries))
	} else {
		ix.firstRun = false // the file has a gap, which a compaction fills
	}
	if ix.firstRun {
		state.compactedSize = state.size
	}
}

// outdated reports whether the file was written for another index.Version.
func (ix *blockIndexer) outdated() bool { return ix.archive.catalog.index.version != index.Version }

// overgrown reports whether the file has grown by enough since it was compacted to be worth compacting again.
// That reads the whole catalog as well, so its size counts too.
func (ix *blockIndexer) overgrown() bool {
	state := ix.archive.catalog.index
	toRead := state.compactedSize + ix.archive.catalog.table.Size()
	return state.size > state.compactedSize+toRead/8+16<<10
}

// compact drops the entries of blocks that no search reads any more, and makes again those that are missing.
func (ix *blockIndexer) compact() error {
	ix.flush()
	ix.forgetFresh()
	missing := map[index.Key]bool{}
	for f, block := range ix.searchedBlocks {
		missing[f.BlockKey(block)] = true
	}
	if err := ix.archive.Err(); err != nil {
		return err
	}
	path := index.Path(ix.archive.dir)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	size, err := index.Compact(path, missing) // which takes the keys that it keeps out of missing
	if err != nil {
		return err
	}
	state := &ix.archive.catalog.index
	state.size = size
	state.version = index.Version
	for f, block := range ix.searchedBlocks {
		if len(missing) == 0 {
			break
		}
		if key := f.BlockKey(block); missing[key] && block.Size <= transcript.MaxLine {
			delete(missing, key)
			_, _ = ix.factsOf(f, block) // a check is what reports damage
		}
	}
	ix.flush()
	state.compactedSize = state.size
	return nil
}

// searchedBlocks yields every block that a search reads.
func (ix *blockIndexer) searchedBlocks(yield func(*File, Block) bool) {
	for f := range ix.archive.catalog.eachFile {
		if f.Role == transcript.Opaque {
			continue
		}
		for _, v := range f.Versions {
			if v.Covered && v != f.Best() {
				continue
			}
			for block := range v.Blocks() {
				if !yield(f, block) {
					return
				}
			}
		}
	}
}
