package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"scrollback/objects"
)

// ErrUnavailable is what a Supply returns for an object that it does not have at all.
var ErrUnavailable = errors.New("it is not in the backup")

// A Supply is where an import gets other machines' objects from. It is called
// under the writer lock, so it must not use the network.
type Supply interface {
	// Object returns a stored form of id. Following bases must never lead in a circle.
	Object(id objects.ID) (objects.Object, error)
	// Shared reports whether id is a base that deserves a replica.
	Shared(id objects.ID) bool
}

// An Adoption counts what an import has done so far.
type Adoption struct {
	Commits int
	Files   int // versions that came in
	// Incomplete lists the paths of versions for which the Supply lacked an object.
	Incomplete []string
	// Dropped lists the sessions, and the files without one, that were forgotten elsewhere and are now gone here.
	Dropped []string
	// Redactions counts the values that were redacted elsewhere, and are now gone here.
	Redactions int
	// Reissued counts this archive's commits that were renumbered, because their numbers turned out to be taken.
	Reissued int
	// FormatRaised says that the archive now has a format that earlier releases refuse.
	FormatRaised bool
}

// Adopt imports commits from elsewhere into the archive in dir. It checks and
// stores them with the objects that they need, and applies their tombstones and redactions.
// Where one has the same number as a commit here, the one here is renumbered.
//
// It lets go of the writer lock after each batch, and calls progress. What it
// has done is added to done, and stays if it then fails.
func Adopt(dir string, commits []objects.ID, supply Supply, done *Adoption, progress func(done, total int) error) error {
	var incoming []*Commit
	for _, id := range commits {
		c, err := suppliedCommit(supply, id)
		if err != nil {
			return err
		}
		incoming = append(incoming, c)
	}
	sortCommits(incoming)
	if c := firstClash(incoming, incoming); c != nil {
		return fmt.Errorf("two different commits claim to be number %d of machine %s", c.Seq, c.Machine)
	}
	total := len(incoming)
	for len(incoming) > 0 {
		if err := progress(total-len(incoming), total); err != nil {
			return err
		}
		w, err := Lock(dir)
		if err != nil {
			return err
		}
		im := &importer{writer: w, supply: supply, done: done}
		incoming, w.failed = im.importSome(incoming)
		done.FormatRaised = done.FormatRaised || w.formatRaised
		if err := errors.Join(w.failed, w.Close()); err != nil {
			return err
		}
	}
	return nil
}

// suppliedCommit gets a commit from supply, and checks it.
func suppliedCommit(supply Supply, id objects.ID) (*Commit, error) {
	object, err := supply.Object(id)
	if err != nil {
		return nil, err
	}
	encoded, err := object.Decode(func(objects.ID) ([]byte, error) { return nil, errors.New("a commit has no base") })
	if err != nil {
		return nil, err
	}
	return decodeCommit(encoded)
}

// An importer does one batch of an import, under one hold of the writer lock.
type importer struct {
	writer *Writer
	supply Supply
	done   *Adoption
}

// importSome imports the first of incoming, as many as fill a batch, and returns
// the rest. If the archive must be put in order first, it does only that.
func (im *importer) importSome(incoming []*Commit) (rest []*Commit, err error) {
	h, err := im.writer.readHistory()
	if err != nil {
		return nil, err
	}
	if clash := firstClash(h.commits, incoming); clash != nil {
		return incoming, im.renumber(h.commits, clash)
	}
	here := make(map[objects.ID]bool, len(h.commits))
	for _, c := range h.commits {
		here[c.ID] = true
	}
	incoming = slices.DeleteFunc(incoming, func(c *Commit) bool { return here[c.ID] })
	named := changesNamedBy(h.commits, incoming)
	all := slices.Concat(h.commits, incoming)
	markRemoved(all)
	if reinstated, err := im.reinstateContinued(h.commits, incoming); err != nil || reinstated {
		return incoming, err
	}

	copier := im.newObjectCopier()
	if overruled, err := im.overruleIncomplete(named, nextRank(all), copier); err != nil || overruled {
		return incoming, err
	}
	least := inseparable(incoming)
	n := 0
	for n < len(incoming) && (n < least || im.writer.batch.uncommitted() < batchLimit/4) {
		if err := copier.copyCommit(incoming[n]); err != nil {
			return nil, err
		}
		n++
	}
	if n == 0 {
		return nil, nil
	}
	dropped, err := im.store(incoming[:n])
	if err != nil {
		return nil, err
	}
	im.done.Commits += n
	im.done.Redactions += len(rulesIn(incoming[:n]))
	im.done.Files += copier.versions
	im.done.Incomplete = append(im.done.Incomplete, copier.incomplete...)
	im.done.Dropped = slices.Compact(slices.Sorted(slices.Values(append(im.done.Dropped, dropped...))))
	return incoming[n:], nil
}

// inseparable returns how many of the first commits must go in one batch. A batch
// must not end between a change and its removal, or a tombstone and its lifting.
func inseparable(commits []*Commit) int {
	for i, c := range slices.Backward(commits) {
		if c.removes() || slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Removed }) {
			return i + 1
		}
	}
	return 0
}

// store writes commits after the objects that are queued for them, applies them,
// and enforces their tombstones. It returns the sessions, and the files without one, that are gone as a result.
func (im *importer) store(commits []*Commit) (dropped []string, err error) {
	w := im.writer
	before := w.Files()
	if err := w.batch.storeWith(commits...); err != nil {
		return nil, err
	}
	if err := w.builder.applyStored(commits...); err != nil {
		return nil, err
	}
	if err := w.enforceTombstonesAfterImport(before); err != nil {
		return nil, err
	}
	for _, f := range before {
		if w.catalog.file(f.key()) == nil {
			dropped = append(dropped, cmp.Or(f.Session, f.Best().Path))
		}
	}
	return dropped, nil
}
