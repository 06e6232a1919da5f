package archive

import (
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"scrollback/archive/internal/index"
	"scrollback/internal/findings"
	"scrollback/internal/parallel"
)

// A catalogBuilder keeps an archive's catalog and search index in step with its
// commits. A Writer has one, and a reader makes one when it finds the catalog
// stale. Either holds the writer lock.
type catalogBuilder struct {
	archive  *Archive
	blocks   *blockIndexer
	unsaved  bool // the catalog on disk is behind
	savedAt  time.Time
	progress func(done, total int64) // if set, it is told how many files have been analyzed
	// journalErr is load's failure to copy into the journal the commits that only
	// the store has. A writer must stop then. A reader goes on, and verify reports them.
	journalErr error
}

func newCatalogBuilder(a *Archive) *catalogBuilder {
	return &catalogBuilder{archive: a, blocks: newBlockIndexer(a)}
}

// load reads the catalog, and brings it up to date if it is stale or missing.
func (b *catalogBuilder) load() error {
	a := b.archive
	a.useCatalog(loadCatalog(a.dir))
	if a.current() {
		return nil
	}
	h, err := a.readHistory()
	if err != nil {
		return err
	}
	missing := a.catalog == nil
	if missing {
		b.discard()
		b.blocks.firstRun = len(h.commits) == 0
	}
	journalEnd, notInJournal := h.journalEnd, h.notInJournal // so that the rest of h need not stay in memory
	unseen := slices.DeleteFunc(slices.Clone(h.commits), a.catalog.hasSeen)
	if missing || a.catalog.needsReplay(unseen) {
		err = b.replay(h)
	} else {
		err = b.apply(unseen...)
	}
	if err != nil {
		return err
	}
	a.catalog.releaseFiles() // a replay has had them all in memory
	a.catalog.journalEnd = journalEnd
	if len(notInJournal) > 0 {
		b.journalErr = a.appendJournal(notInJournal)
	}
	return nil
}

// discard empties the catalog and the index. It keeps each machine's last
// number, as far as that is known, so that a lost commit's is never used again.
func (b *catalogBuilder) discard() {
	a := b.archive
	empty := emptyCatalog(a.dir)
	empty.index.version = index.Version
	if a.catalog != nil {
		empty.heads = a.catalog.heads
	}
	record, _ := findings.Read(a.dir) // at worst a number is used twice, which the next pull puts right
	for _, lost := range record.LostCommits {
		empty.advance(head{machine: lost.Machine, seq: lost.Highest()})
	}
	a.useCatalog(empty)
	_ = os.Remove(index.Path(a.dir)) // were it to stay, the next append would cut it
	_ = b.blocks.words.discard()     // and its blocks would be replaced as they are indexed again
}

// applyStored brings the catalog up to date with commits that were just stored.
func (b *catalogBuilder) applyStored(commits ...*Commit) error {
	if b.archive.catalog.needsReplay(commits) {
		return b.replayAll()
	}
	return b.apply(commits...)
}

// needsReplay reports whether commits cannot simply be applied, because they
// change the meaning or the order of those that the catalog already has.
func (c *catalog) needsReplay(commits []*Commit) bool {
	if !c.timesHold(time.Now()) {
		return true
	}
	return slices.ContainsFunc(commits, func(commit *Commit) bool {
		return commit.removes() || c.hasSeen(commit) || !c.fitsInTime(commit)
	})
}

// apply adds commits to the catalog, and analyzes the files that they change.
func (b *catalogBuilder) apply(commits ...*Commit) error {
	dirty := map[*File]bool{}
	for _, c := range commits {
		b.archive.catalog.apply(c, dirty)
	}
	return b.analyze(dirty)
}

// replayAll reads all commits, and makes a new catalog from them.
func (b *catalogBuilder) replayAll() error {
	h, err := b.archive.readHistory()
	if err != nil {
		return err
	}
	return b.replay(h)
}

// replay makes a new catalog from all commits. It reuses what the old one had
// worked out from the files' contents, so it reads only what that lacked.
// Saving it replaces the catalog's file, which then has no trace of what was removed.
// The commits take as much memory as the catalog, so replay takes them out of h as it goes.
func (b *catalogBuilder) replay(h *history) error {
	purgeDue, err := b.archive.purgeOutstanding(h.commits)
	if err != nil {
		return err
	}
	old := b.archive.catalog
	newlyRedacted := old.redactedInUnseen(h.commits)
	fresh := emptyCatalog(b.archive.dir)
	fresh.purgeDue = purgeDue
	fresh.journalEnd = h.journalEnd
	fresh.index = old.index
	fresh.firstFuture = firstFutureTime(h.commits, time.Now())
	fresh.tombstones = tombstonesInForce(h.commits)
	fresh.redactions.list = rulesIn(h.commits)
	b.archive.useCatalog(fresh)
	old.rebuild = nil // if it is damaged, there is only less to reuse
	if old.update() == nil {
		old.releaseFiles() // or every file would be in memory twice
	}
	dirty := map[*File]bool{}
	for c := range h.takeCommits {
		fresh.apply(c, dirty)
	}
	for _, last := range old.heads { // which counts only where a machine's last commits are lost
		fresh.advance(head{machine: last.machine, seq: last.seq, id: last.id})
	}
	for known := range old.eachFile {
		if f := fresh.file(known.key()); f != nil {
			f.reuse(known)
		}
	}
	fresh.reuseCleanMarks(old, newlyRedacted)
	if !fresh.purgeDue {
		fresh.copyRepeats(old)
	}
	return b.analyze(dirty)
}

// reuse copies into f the summaries and stamps that still hold of old, the same file in an earlier catalog.
func (f *File) reuse(old *File) {
	for _, v := range f.Versions {
		known := old.version(v.content)
		if known != nil && !known.damaged && !known.Covered { // a covered version's summary has been dropped
			v.chunks = known.chunks
			v.summary = known.summary
			v.summarized = true
		}
	}
	for i, p := range f.Places {
		known := old.place(p.Machine, p.Dir, p.Path)
		if known != nil && known.content == p.content && !p.Gone {
			f.Places[i].stamp = known.stamp
		}
	}
}

// analyze works out what commits do not say of the files that got new versions,
// and enters them in the catalog. Every commit passes through here, and a replay brings every file.
func (b *catalogBuilder) analyze(dirty map[*File]bool) error {
	a := b.archive
	if err := a.analyzeFiles(dirty, b.blocks, b.progress); err != nil {
		return err
	}
	b.blocks.flush()
	for f := range dirty {
		a.catalog.touch(f)
		if _, forgotten := a.forgottenBy(f); forgotten {
			a.catalog.enforceDue = true
		}
		if slices.ContainsFunc(f.Versions, func(v *Version) bool { return !v.clean }) {
			a.catalog.cleaningDue = true
		}
	}
	a.forgetSessions()
	b.unsaved = true
	return a.catalog.update()
}

// analyzeFiles runs a fileAnalysis of each of files, several at a time. Progress may be nil.
func (a *Archive) analyzeFiles(files map[*File]bool, blocks *blockIndexer, progress func(done, total int64)) error {
	analyzeOne := func(f *File) error { return (&fileAnalysis{archive: a, blocks: blocks, file: f}).run() }
	var done int64
	for err := range parallel.Map(maps.Keys(files), analyzeOne) {
		if err != nil {
			return err
		}
		done++
		if progress != nil {
			progress(done, int64(len(files)))
		}
	}
	return nil
}

// rebuildFiles works out every file from the commits up to heads, for a catalog
// that turns out to be damaged while in use. It writes no cache, and so needs no lock.
func (a *Archive) rebuildFiles(heads []head) ([]*File, error) {
	h, err := a.readHistory()
	if err != nil {
		return nil, err
	}
	reached := catalog{heads: heads}
	scratch := emptyCatalog(a.dir)
	scratch.redactions.list = rulesIn(h.commits)
	dirty := map[*File]bool{}
	for _, c := range h.commits {
		if reached.hasSeen(c) {
			scratch.apply(c, dirty)
		}
	}
	blocks := newBlockIndexer(a)
	blocks.factsOnly = true
	return scratch.allFiles(), a.analyzeFiles(dirty, blocks, nil)
}

// compactIndex compacts the search index, whose new size the catalog must then record.
func (b *catalogBuilder) compactIndex() error {
	b.unsaved = true
	return b.blocks.compact()
}

// save writes the catalog, as reflecting the store and the journal as they are now.
func (b *catalogBuilder) save() error {
	b.archive.catalog.fingerprint = b.archive.fingerprint()
	b.unsaved = false
	b.savedAt = time.Now()
	return b.archive.catalog.save(b.archive.dir)
}

// saveAndRelease saves the catalog, and frees the memory of its files. No *File from before may be changed afterwards.
func (b *catalogBuilder) saveAndRelease() error {
	if err := b.save(); err != nil {
		return err
	}
	b.archive.catalog.releaseFiles()
	b.archive.forgetSessions()
	return nil
}

// finish compacts the index if that is due, and saves the catalog if it has changed.
func (b *catalogBuilder) finish() error {
	b.blocks.words.finish()
	var compactErr error
	if b.blocks.outdated() || b.unsaved && b.blocks.overgrown() {
		compactErr = b.compactIndex()
	}
	if !b.unsaved && !b.archive.catalog.recovered {
		return nil
	}
	return errors.Join(compactErr, b.save())
}
