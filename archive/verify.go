package archive

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"scrollback/archive/internal/index"
	"scrollback/internal/findings"
	"scrollback/objects"
)

// A Report is what a check of the archive found.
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

	scope          scope
	removals       objects.ID                    // the digest of those that had been made
	damaged        map[objects.ID]objects.Health // the objects that are not sound
	damagedInOrder []objects.ID                  // the same, with bases first
	affected       map[FileKey][]datedChange     // each file that needs one, with its versions that are lost
	repairable     []string                      // the Faults other than lost commits
	lostCommits    []findings.LostCommits
	examined       []string // the set-aside stores whose commits were compared with the archive's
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

	key FileKey
}

// A scope selects the files whose contents a check reads. Every check also
// reads all commits and the store's own files. The nil scope selects everything.
type scope func(FileKey) bool

func (s scope) includes(key FileKey) bool { return s == nil || s(key) }

// Verify reads and hashes every object that any commit needs, and remembers
// what it finds, for `status`. It tells progress, which may be nil, how many
// objects it has done of how many.
func (a *Archive) Verify(progress func(done, total int)) (*Report, error) {
	return a.checkAndRecord(nil, progress)
}

// checkAndRecord checks the files in scope, and records the outcome in the archive's findings.
func (a *Archive) checkAndRecord(files scope, progress func(done, total int)) (*Report, error) {
	report, err := a.check(files, progress)
	for errors.Is(err, errOvertaken) {
		report, err = a.check(files, progress)
	}
	if err != nil {
		recordFailedCheck(a.dir, err)
		return nil, err
	}
	// A check must work on a full or read-only disk. Whoever asked for it is told of any damage.
	_ = a.recordReport(report)
	return report, nil
}

// errOvertaken means that something was forgotten while a check or repair ran,
// so that what it took for lost may have been removed on purpose.
var errOvertaken = errors.New("something was forgotten since the check began")

func (a *Archive) check(files scope, progress func(done, total int)) (*Report, error) {
	report := &Report{SetAside: a.SetAside(), scope: files}
	if err := a.store.CheckFiles(); errors.Is(err, objects.ErrBroken) {
		report.addFault("%v", err)
	} else if err != nil {
		return nil, err
	}
	h, err := a.readHistory()
	if err != nil {
		return nil, err
	}
	needed, err := a.neededObjects(h.commits, files)
	if err != nil {
		return nil, err
	}
	report.Commits = len(h.commits)
	report.Objects = len(needed.ids)
	report.removals = removalsDigest(h.commits)
	if err := a.checkObjects(needed.ids, progress, report); err != nil {
		return nil, err
	}
	a.checkCommitCopies(h, report)
	if err := a.findLostCommits(h.commits, report); err != nil {
		return nil, err
	}
	if info, err := os.Stat(index.Path(a.dir)); err == nil && files == nil {
		report.IndexDamaged = index.SoundSize(index.Path(a.dir)) < min(info.Size(), a.catalog.index.size)
	}
	if len(report.damaged) == 0 {
		return report, nil
	}
	if err := a.findLosses(h.commits, report); err != nil {
		return nil, err
	}
	return report, a.checkNotOvertaken(report)
}

// checkNotOvertaken returns errOvertaken if something has been forgotten since report was begun.
func (a *Archive) checkNotOvertaken(report *Report) error {
	h, err := a.readHistory()
	if err == nil && removalsDigest(h.commits) != report.removals {
		return errOvertaken
	}
	return err
}

// addFault notes damage that a repair can always undo.
func (r *Report) addFault(format string, args ...any) {
	fault := fmt.Sprintf(format, args...)
	r.Faults = append(r.Faults, fault)
	r.repairable = append(r.repairable, fault)
}

// checkObjects reads and hashes ids, and notes in report those that are damaged.
func (a *Archive) checkObjects(ids []objects.ID, progress func(done, total int), report *Report) (err error) {
	done := 0
	report.damaged, err = a.store.Check(ids, func(n int) {
		done += n
		if progress != nil {
			progress(done, len(ids))
		}
	})
	if err != nil {
		return err
	}
	for _, id := range ids {
		if report.damaged[id] != objects.Sound {
			report.damagedInOrder = append(report.damagedInOrder, id)
		}
		if report.damaged[id] == objects.Weakened {
			report.addFault("one of the two copies of object %s is damaged", id.Short())
		}
	}
	return nil
}

// checkCommitCopies notes each commit that is sound in only one of the journal and the store.
func (a *Archive) checkCommitCopies(h *history, report *Report) {
	if h.badLines > 0 {
		report.addFault("%s has damaged lines: %d", journalPath(a.dir), h.badLines)
	}
	oneCopy := map[*Commit]bool{}
	for _, c := range h.notInStore {
		oneCopy[c] = true
	}
	for _, c := range h.notInJournal {
		// A commit that is being written right now has one copy for a moment, and is not in the catalog yet.
		oneCopy[c] = c.Seq <= a.catalog.head(c.Machine).seq
	}
	for _, c := range h.commits {
		if oneCopy[c] || report.damaged[c.ID] != objects.Sound {
			report.addFault("one of the two copies of commit %s is damaged", c.ID.Short())
		}
	}
}

// findLostCommits notes the gaps in each machine's numbers. The loss of a
// machine's last commits leaves no gap, so it also goes by what the catalog,
// earlier checks and the set-aside stores know.
func (a *Archive) findLostCommits(commits []*Commit, report *Report) error {
	record, err := findings.Read(a.dir)
	if err != nil {
		return err
	}
	last := a.Heads()
	for _, lost := range record.LostCommits {
		last[lost.Machine] = max(last[lost.Machine], lost.Highest())
	}
	if report.scope == nil {
		var setAside []commitRef
		setAside, report.examined = a.commitsOnlySetAside(commits)
		for _, ref := range setAside {
			last[ref.machine] = max(last[ref.machine], ref.seq)
		}
	}
	present := make(map[commitNumber]bool, len(commits))
	for _, c := range commits {
		present[c.number()] = true
		last[c.Machine] = max(last[c.Machine], c.Seq)
	}
	for _, machine := range slices.Sorted(maps.Keys(last)) {
		lost := findings.LostCommits{Machine: machine}
		for seq := uint64(1); seq <= last[machine] && len(lost.Numbers) < mostLostCommits; seq++ {
			if !present[commitNumber{machine, seq}] {
				lost.Numbers = append(lost.Numbers, seq)
			}
		}
		if len(lost.Numbers) > 0 {
			report.lostCommits = append(report.lostCommits, lost)
			report.Faults = append(report.Faults, fmt.Sprintf(
				"%d of the %d commits of machine %s are lost, and with them the versions that only they named",
				len(lost.Numbers), last[machine], machine))
		}
	}
	return nil
}

// mostLostCommits bounds the list for one machine, so that a commit with a wild number cannot exhaust memory.
const mostLostCommits = 1 << 20

// findLosses works out which versions of which files the damaged objects cost.
func (a *Archive) findLosses(commits []*Commit, report *Report) error {
	report.affected = map[FileKey][]datedChange{}
	listChunks := a.chunkLister()
	for key, changes := range changesByFile(commits, report.scope) {
		var lost []datedChange
		var intact objects.ID
		for _, change := range changes {
			health, err := report.healthOf(key, change.Content, listChunks)
			if err != nil {
				return err
			}
			if health == objects.Lost {
				lost = append(lost, change)
			} else {
				intact = change.commit.ID
			}
			if health != objects.Sound {
				report.affected[key] = lost
			}
		}
		if len(lost) > 0 {
			loss := a.describeLoss(key, lost)
			loss.Path = changes[len(changes)-1].Path
			loss.Intact = intact
			report.Losses = append(report.Losses, loss)
		}
	}
	slices.SortFunc(report.Losses, func(a, b Loss) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

// healthOf returns the worst health among a version's chunk list and its chunks.
func (r *Report) healthOf(key FileKey, content objects.ID, listChunks chunkLister) (objects.Health, error) {
	chunks, err := listChunks(key, content)
	if errors.Is(err, objects.ErrDamaged) {
		return objects.Lost, nil
	}
	worst := r.damaged[content]
	for _, c := range chunks {
		worst = max(worst, r.damaged[c.id])
	}
	return worst, err
}

// describeLoss says whose file it is that has lost some versions.
func (a *Archive) describeLoss(key FileKey, lost []datedChange) Loss {
	loss := Loss{Client: key.Client, key: key}
	f := a.catalog.file(key)
	for _, change := range lost {
		loss.Versions = append(loss.Versions, change.commit.ID)
		if f != nil && f.Best().content == change.Content {
			loss.Current = true
		}
	}
	if s := a.SessionOf(f); s != nil {
		loss.Session = s.ID
		loss.Title = s.Title
	}
	return loss
}
