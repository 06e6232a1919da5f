package archive

import (
	"errors"
	"os"
	"slices"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// RepairOptions says where a repair may find lost bytes. Any field may be nil.
type RepairOptions struct {
	Sources []Source
	// Fetch calls found with the content of any of lost that it can get
	// elsewhere. It may be called again for what that content refers to.
	// No lock is held while it runs.
	Fetch    func(lost []objects.ID, found func(content []byte) error) error
	Progress func(done, total int)
}

// Repair checks the archive in dir, stores again what is damaged, rebuilds the
// caches, and reports what is still wrong. It discards nothing. It looks for
// lost bytes in the archive itself, the stores that were set aside, the sources,
// and last through Fetch. A store whose own files are damaged is set aside
// first, and replaced with all that is sound in it.
func Repair(dir string, options RepairOptions) (*Report, error) {
	err := Exists(dir)
	if isDamage(err) {
		err = repairFormat(dir, err)
	}
	if err != nil {
		return nil, err
	}
	return repair(dir, nil, options, rebuildCaches)
}

// A cachePolicy says what a repair does with the catalog and the index.
type cachePolicy int

const (
	keepCaches    cachePolicy = iota // work out again only what was damaged
	rebuildCaches                    // trust nothing in them
)

// mostRepairRounds bounds the checks in one repair. It takes several, because a
// repaired chunk list can show more damage, and a repaired base less.
const mostRepairRounds = 8

// repair checks the files in scope and repairs them. It takes the writer lock
// only for short steps, so that snapshots go on meanwhile.
func repair(dir string, files scope, options RepairOptions, caches cachePolicy) (*Report, error) {
	err := withBareWriter(dir, func(w *Writer) error {
		salvaged, err := salvageIfBroken(w.store)
		if err != nil {
			return err
		}
		regained, err := repairCommits(w)
		if salvaged || regained {
			files = nil // either may bear on any file
		}
		return err
	})
	if err != nil {
		recordFailedCheck(dir, err)
		return nil, err
	}
	var first, last *Report
	stored := 0
	for round := 1; ; round++ {
		report, n, err := repairRound(dir, files, options, round < mostRepairRounds)
		stored += n
		if errors.Is(err, errOvertaken) {
			continue
		} else if err != nil {
			return nil, err
		}
		if first == nil {
			first = report
		}
		last = report
		if n == 0 {
			break
		}
		files = report.affectedFiles()
	}
	last.Objects = max(first.Objects, last.Objects)
	last.Healed = stored
	last.IndexDamaged = first.IndexDamaged && caches == keepCaches
	return last, withBareWriter(dir, func(w *Writer) error { return refreshCaches(w, last, caches) })
}

// repairRound checks the files in scope and, if asked to, stores what it can find of their damaged objects.
func repairRound(dir string, files scope, options RepairOptions, search bool) (report *Report, stored int, err error) {
	a, err := Open(dir)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = a.Close() }() // it was only read
	report, err = a.checkAndRecord(files, options.Progress)
	if err != nil || len(report.damaged) == 0 || !search {
		return report, 0, err
	}
	r := newObjectRepairer(a, report)
	if err := r.searchHere(options.Sources); err != nil || r.stored > 0 || options.Fetch == nil {
		return report, r.stored, err
	}
	if err := options.Fetch(r.stillWanted(), r.offer); err != nil {
		return report, r.stored, err
	}
	err = r.flush()
	return report, r.stored, err
}

// withBareWriter calls run with a Writer whose catalog is not loaded yet, since loading needs a sound store.
func withBareWriter(dir string, run func(*Writer) error) error {
	w, err := lockWriter(dir)
	if err != nil {
		return err
	}
	w.failed = run(w)
	return errors.Join(w.failed, w.Close())
}

// repairFormat writes the format file again, if the journal shows that dir is
// an archive that this release can read. Otherwise it returns cause.
func repairFormat(dir string, cause error) error {
	h, err := readJournal(dir)
	if err != nil || len(h.commits) == 0 || h.badLines > 0 {
		return cause
	}
	return writeFormat(dir, formatOf(h.commits))
}

// salvageIfBroken salvages the store if its own files are damaged, and reports whether it did.
func salvageIfBroken(store *objects.Store) (bool, error) {
	err := store.CheckFiles()
	if !errors.Is(err, objects.ErrBroken) {
		return false, err
	}
	return true, store.Salvage()
}

// repairCommits gives every commit that has a sound copy anywhere both of its
// copies again. It reports whether any had been left only in a set-aside store.
func repairCommits(w *Writer) (bool, error) {
	if err := w.builder.load(); err != nil {
		return false, err
	}
	h, err := w.readHistory()
	if err != nil {
		return false, err
	}
	regained, err := w.readSetAsideCommits(h.commits)
	if err != nil {
		return false, err
	}
	damaged, err := w.commitsDamagedInStore(h.commits)
	if err != nil {
		return false, err
	}
	toStore := slices.Concat(h.notInStore, damaged, regained)
	if len(toStore)+len(h.notInJournal)+h.badLines == 0 {
		return false, nil
	}
	if h.badLines > 0 {
		if err := setJournalAside(w.dir); err != nil {
			return false, err
		}
	}
	if err := w.batch.storeWith(toStore...); err != nil {
		return false, err
	}
	if err := replaceJournal(w.dir, slices.Concat(h.commits, regained)); err != nil {
		return false, err
	}
	if len(regained) == 0 {
		return false, w.builder.load()
	}
	return true, w.builder.replayAll()
}

// commitsDamagedInStore returns those of commits whose copy in the store is damaged.
func (a *Archive) commitsDamagedInStore(commits []*Commit) ([]*Commit, error) {
	ids := make([]objects.ID, len(commits))
	for i, c := range commits {
		ids[i] = c.ID
	}
	health, err := a.store.Check(ids, nil)
	return slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return health[c.ID] == objects.Sound }), err
}

// setJournalAside keeps a copy of the journal, since a damaged line may be all that is left of a commit.
func setJournalAside(dir string) error {
	journal, err := os.ReadFile(journalPath(dir))
	if err != nil {
		return err
	}
	return durable.WriteFile(journalPath(dir)+".damaged-"+objects.Sum(journal).Short(), journal)
}

// refreshCaches brings the catalog into line with a repair. It marks the
// versions that are still lost, so that a snapshot stores them again should
// they ever come back.
func refreshCaches(w *Writer, report *Report, caches cachePolicy) error {
	if err := w.builder.load(); err != nil {
		return err
	}
	if caches == rebuildCaches {
		w.builder.discard()
	}
	if caches == rebuildCaches || report.Healed > 0 {
		if err := w.builder.replayAll(); err != nil {
			return err
		}
	}
	for key, lost := range report.affected {
		for _, change := range lost {
			f := w.catalog.file(key)
			if v := f.version(change.Content); v != nil && !v.damaged {
				v.damaged = true
				w.catalog.touch(f)
				w.builder.unsaved = true
			}
		}
	}
	return w.enforceTombstones()
}
