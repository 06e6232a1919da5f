package archive

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"scrollback/archive/internal/index"
	"scrollback/archive/transcript"
	"scrollback/internal/durable"
	"scrollback/internal/findings"
)

// load reads the catalog and brings it up to date. The caller holds the writer lock.
func (w *Writer) load() error {
	w.catalog = loadCatalog(w.dir)
	if w.current() {
		return nil
	}
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	missing := w.catalog == nil
	if missing {
		w.discardCaches()
	}
	unseen := slices.DeleteFunc(slices.Clone(h.commits), func(c *Commit) bool { return c.Seq <= w.catalog.head(c.Machine).seq })
	if missing || w.catalog.needsReplay(unseen) {
		err = w.replay(h)
	} else {
		err = w.enter(unseen...)
	}
	w.catalog.journalEnd = h.journalEnd
	if err != nil || len(h.notInJournal) == 0 {
		return err
	}
	if err := w.appendJournal(h.notInJournal); w.lock != nil {
		return err
	}
	return nil // a reader goes on; verify reports a commit that has only one copy
}

// needsReplay reports whether commits change what the catalog has made of earlier ones, so that they cannot just be applied.
func (c *catalog) needsReplay(commits []*Commit) bool {
	return !c.timesHold(time.Now()) ||
		slices.ContainsFunc(commits, func(commit *Commit) bool { return commit.removes() || !c.fitsInTime(commit) })
}

// discardCaches empties the catalog and the index. It keeps each machine's last
// number, as far as that is known, so that a lost commit's is never used again.
func (w *Writer) discardCaches() {
	fresh := &catalog{indexVersion: index.Version}
	if w.catalog != nil {
		fresh.heads = w.catalog.heads
	}
	record, _ := findings.Read(w.dir) // at worst a number is used twice, which the next pull puts right
	for _, lost := range record.LostCommits {
		fresh.advance(head{machine: lost.Machine, seq: lost.Highest()})
	}
	w.catalog = fresh
	_ = os.Remove(index.Path(w.dir)) // were it to stay, the next append would cut it
}

// enter adds commits that remove nothing to the catalog.
func (w *Writer) enter(commits ...*Commit) error {
	unsettled := map[*File]bool{}
	for _, c := range commits {
		w.catalog.apply(c, unsettled)
	}
	err := w.settle(unsettled)
	if w.kin != nil {
		for f := range unsettled {
			w.addKin(f)
		}
	}
	return err
}

// replay makes a new catalog from all commits, reusing what the old one
// had worked out from the files' contents.
func (w *Writer) replay(h *history) error {
	old := w.catalog
	w.catalog = &catalog{
		journalEnd: h.journalEnd, tombstones: tombstonesInForce(h.commits), firstFuture: firstFutureTime(h.commits, time.Now()),
		indexVersion: old.indexVersion, indexSize: old.indexSize, indexFloor: old.indexFloor,
	}
	w.known, w.kin = nil, nil
	clear(w.primerCache)
	unsettled := map[*File]bool{}
	for _, c := range h.commits {
		w.catalog.apply(c, unsettled)
	}
	for _, last := range old.heads { // of commits that are lost
		w.catalog.advance(head{machine: last.machine, seq: last.seq, id: last.id})
	}
	for _, f := range w.catalog.files {
		was := old.file(f.key())
		for _, v := range f.Versions {
			if known := was.version(v.content); known != nil && !known.unreadable && !known.Covered {
				v.chunks, v.summary, v.derived = known.chunks, known.summary, true
			}
		}
		for i, p := range f.Places {
			if known := was.place(p.Machine, p.Dir, p.Path); known != nil && known.content == p.content && !p.Gone {
				f.Places[i].stamp = known.stamp
			}
		}
	}
	due, err := w.purgeOutstanding(h.commits)
	if w.catalog.purgeDue = due; err != nil {
		return err
	}
	return w.settle(unsettled)
}

// enterStored brings the catalog up to date with commits that were just stored.
func (w *Writer) enterStored(commits ...*Commit) error {
	if !w.catalog.needsReplay(commits) {
		return w.enter(commits...)
	}
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	return w.replay(h)
}

func (w *Writer) saveCaches() error {
	if err := os.MkdirAll(filepath.Dir(catalogPath(w.dir)), 0o700); err != nil {
		return err
	}
	w.catalog.fingerprint, w.unsaved, w.savedAt = w.fingerprint(), false, time.Now()
	return w.catalog.save(w.dir)
}

func (w *Writer) addToIndex(entry index.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.newEntries = entry.AppendTo(w.newEntries); len(w.newEntries) > 1<<20 {
		w.flushIndex()
	}
}

// flushIndex ignores failure: a block that has no entry is scanned.
func (w *Writer) flushIndex() {
	entries, path := w.newEntries, index.Path(w.dir)
	if w.newEntries = entries[:0]; len(entries) == 0 || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	if info, err := os.Stat(path); err != nil || info.Size() < w.catalog.indexSize {
		w.catalog.indexSize, w.catalog.indexFloor = index.SoundSize(path), 0 // the next compaction fills the gaps
	}
	if file, err := durable.WriteAt(path, w.catalog.indexSize, entries); err == nil && file.Close() == nil {
		w.catalog.indexSize += int64(len(entries))
	}
}

// compactIndex drops the entries of blocks that no search reads any more, and
// makes again those that were lost.
func (w *Writer) compactIndex() error {
	w.flushIndex()
	clear(w.pendingFacts)
	live := map[index.Key]bool{}
	eachSearched := func(visit func(*File, Block)) {
		for _, f := range w.catalog.files {
			for _, v := range f.Versions {
				if f.Role == transcript.Opaque || v.Covered && v != f.Best() {
					continue
				}
				for block := range v.Blocks() {
					visit(f, block)
				}
			}
		}
	}
	eachSearched(func(f *File, block Block) { live[f.BlockKey(block)] = true })
	if err := os.MkdirAll(filepath.Dir(index.Path(w.dir)), 0o700); err != nil {
		return err
	}
	size, err := index.Compact(index.Path(w.dir), live)
	if err != nil {
		return err
	}
	w.catalog.indexSize = size
	w.catalog.indexVersion = index.Version
	if len(live) > 0 {
		eachSearched(func(f *File, block Block) {
			if key := f.BlockKey(block); live[key] && block.Size <= transcript.MaxLine {
				delete(live, key)
				_, _ = w.blockFacts(f, block) // verify is what reports damage
			}
		})
	}
	w.flushIndex()
	w.catalog.indexFloor, w.unsaved = w.catalog.indexSize, true
	return nil
}
