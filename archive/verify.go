package archive

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"scrollback/archive/internal/index"
	"scrollback/objects"
)

// A Report is what a check of the whole archive found.
type Report struct {
	Commits, Objects int
	// Faults describes damage that has cost nothing so far, or whose cost is unknown.
	Faults []string
	Losses []Loss
	// IndexDamaged says that searches are slower than they need be. Their answers are right.
	IndexDamaged bool
	// Healed counts the objects that Repair stored again.
	Healed int
	// SetAside lists the damaged stores that were replaced, and left for a person to delete.
	SetAside []string

	unsound  map[objects.ID]objects.Health
	damaged  map[FileKey][]datedChange
	removals objects.ID // a digest of those that had been made
}

// Clean reports whether nothing is wrong.
func (r *Report) Clean() bool { return len(r.Faults)+len(r.Losses) == 0 }

// A Loss is a file of which some versions cannot be read.
type Loss struct {
	Client, Path string
	Session      string // empty if it has none
	Title        string
	Versions     []objects.ID // the commits that brought them
	Intact       objects.ID   // the newest commit whose version can be read, or zero
	Current      bool         // the version used by default is among them
}

// Verify reads and hashes every object that any commit needs. It tells
// progress, which may be nil, how many it has done of how many.
func (a *Archive) Verify(progress func(done, total int)) (*Report, error) {
	report := &Report{SetAside: a.SetAside(), damaged: map[FileKey][]datedChange{}}
	if err := a.store.CheckFiles(); errors.Is(err, objects.ErrBroken) {
		report.Faults = append(report.Faults, err.Error())
	} else if err != nil {
		return nil, err
	}
	h, err := a.readHistory()
	if err != nil {
		return nil, err
	}
	needed, err := a.neededObjects(h.commits)
	if err != nil {
		return nil, err
	}
	report.Commits, report.Objects, report.removals = len(h.commits), len(needed.ids), removalsDigest(h.commits)
	done := 0
	report.unsound, err = a.store.Check(needed.ids, func(n int) {
		if done += n; progress != nil {
			progress(done, len(needed.ids))
		}
	})
	if err != nil {
		return nil, err
	}
	a.checkCommits(h, report)
	if info, err := os.Stat(index.Path(a.dir)); err == nil {
		report.IndexDamaged = index.SoundSize(index.Path(a.dir)) < min(info.Size(), a.catalog.indexSize)
	}
	if len(report.unsound) == 0 {
		return report, nil
	}
	for id, health := range report.unsound {
		if health == objects.Weakened {
			report.Faults = append(report.Faults, fmt.Sprintf("one of the two copies of object %s is damaged", id.Short()))
		}
	}
	return report, a.findLosses(h.commits, report)
}

func (a *Archive) checkCommits(h *history, report *Report) {
	faultf := func(format string, args ...any) { report.Faults = append(report.Faults, fmt.Sprintf(format, args...)) }
	if h.badLines > 0 {
		faultf("%s has damaged lines: %d", journalPath(a.dir), h.badLines)
	}
	present, last := map[string]map[uint64]bool{}, map[string]uint64{}
	for _, head := range a.catalog.heads {
		last[head.machine] = head.seq
	}
	for _, c := range h.commits {
		if present[c.Machine] == nil {
			present[c.Machine] = map[uint64]bool{}
		}
		present[c.Machine][c.Seq], last[c.Machine] = true, max(last[c.Machine], c.Seq)
		// A commit that is being written right now has one copy for a moment.
		if c.Seq <= a.catalog.head(c.Machine).seq && slices.Contains(h.notInJournal, c) ||
			report.unsound[c.ID] != objects.Sound || slices.Contains(h.notInStore, c) {
			faultf("one of the two copies of commit %s is damaged", c.ID.Short())
		}
	}
	for _, machine := range slices.Sorted(maps.Keys(last)) {
		if lost := last[machine] - uint64(len(present[machine])); lost > 0 {
			faultf("%d of the %d commits of machine %s are lost, and with them the versions that only they named", lost, last[machine], machine)
		}
	}
}

func (a *Archive) findLosses(commits []*Commit, report *Report) error {
	listChunks := a.chunkLister()
	for key, changes := range changesByFile(commits) {
		f := a.catalog.file(key)
		loss := Loss{Client: key.Client, Path: changes[len(changes)-1].Path}
		for _, change := range changes {
			chunks, err := listChunks(key, change.Content)
			if err != nil && !errors.Is(err, objects.ErrDamaged) {
				return err
			}
			lost := func(c chunk) bool { return report.unsound[c.id] == objects.Lost }
			if err == nil && !lost(chunk{id: change.Content}) && !slices.ContainsFunc(chunks, lost) {
				loss.Intact = change.commit.ID
				continue
			}
			loss.Versions = append(loss.Versions, change.commit.ID)
			loss.Current = loss.Current || f != nil && f.Best().content == change.Content
			report.damaged[key] = append(report.damaged[key], change)
		}
		if len(loss.Versions) == 0 {
			continue
		}
		if s := a.SessionOf(f); s != nil {
			loss.Session, loss.Title = s.ID, s.Title
		}
		report.Losses = append(report.Losses, loss)
	}
	slices.SortFunc(report.Losses, func(a, b Loss) int { return strings.Compare(a.Path, b.Path) })
	return nil
}
