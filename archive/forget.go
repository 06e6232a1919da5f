package archive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"scrollback/archive/transcript"
)

// Forgetting has two parts, neither of which depends on clocks. A Removal voids, for good, what named commits say of
// named files. A Tombstone keeps a session or file from being archived again until it is lifted: any machine that
// finds it has such a file issues a Removal of its own.

// A Removal voids every change to Files in each machine's commits up to Through.
type Removal struct {
	Files   []FileKey         `json:"files"`
	Through map[string]uint64 `json:"through"`
	// Owners is set by prune. For each session it lists the positions in Files of the files that the session owns or
	// uses, and whose paths do not say so.
	Owners map[string][]int `json:"owners,omitempty"`
}

// A Tombstone keeps out of the archive the file with Key or, if that is empty, every file of Session.
type Tombstone struct {
	ID      string `json:"id"`
	Client  string `json:"client"`
	Session string `json:"session,omitempty"` // with Key: the id by which the file was forgotten
	Key     string `json:"key,omitempty"`
	Project string `json:"project,omitempty"` // if it was forgotten with all of this project
	// Pruned limits the tombstone to what a session leaves behind, such as its lines of the prompt history, and to
	// the time that the session has no transcript.
	Pruned bool      `json:"pruned,omitempty"`
	Time   time.Time `json:"-"`
}

// Tombstones lists the tombstones that have not been lifted.
func (a *Archive) Tombstones() []Tombstone { return a.catalog.tombstones }

// Barring returns the tombstone that applies to a file, and whether there is one. The caller fills in the file's
// Session if only its records name it.
func (a *Archive) Barring(client string, at transcript.Location) (Tombstone, bool) {
	c := a.catalog
	c.byTarget.once.Do(func() { c.byTarget.add(c.tombstones) })
	return c.byTarget.find(client, at)
}

// A tombstoneIndex finds tombstones by what they keep out.
type tombstoneIndex struct {
	once      sync.Once
	byKey     map[FileKey]Tombstone
	bySession map[sessionKey]Tombstone
	// ofSidecars are tombstones for sidecars that an earlier release listed as sessions, under part of their names.
	ofSidecars []Tombstone
}

func (index *tombstoneIndex) add(tombstones []Tombstone) {
	index.byKey = map[FileKey]Tombstone{}
	index.bySession = map[sessionKey]Tombstone{}
	for _, t := range tombstones {
		if t.Key != "" {
			index.byKey[FileKey{t.Client, t.Key}] = t
			continue
		}
		// A session that was both pruned and forgotten counts as forgotten.
		session := sessionKey{t.Client, t.Session}
		if _, taken := index.bySession[session]; !taken || !t.Pruned {
			index.bySession[session] = t
		}
		if !t.Pruned && strings.Contains(t.Session, ".") {
			index.ofSidecars = append(index.ofSidecars, t)
		}
	}
}

func (index *tombstoneIndex) find(client string, at transcript.Location) (Tombstone, bool) {
	if t, ok := index.byKey[FileKey{client, at.Key}]; ok {
		return t, true
	}
	if at.Role == transcript.Sidecar {
		for _, t := range index.ofSidecars {
			if t.Client == client && strings.Contains(at.Key, t.Session) {
				return t, true
			}
		}
	}
	t, ok := index.bySession[sessionKey{client, at.Session}]
	return t, ok
}

// tombstonesInForce returns the tombstones in commits that none of them lifts.
func tombstonesInForce(commits []*Commit) []Tombstone {
	lifted := map[string]bool{}
	for _, c := range commits {
		for _, id := range c.Lifted {
			lifted[id] = true
		}
	}
	var inForce []Tombstone
	for _, c := range commits {
		for _, t := range c.Tombstones {
			if lifted[t.ID] || t.Key == "" && t.Session == "" {
				continue
			}
			t.Time = c.Time
			inForce = append(inForce, t)
		}
	}
	return inForce
}

// markRemoved sets Removed on the changes that a Removal covers, and gives their new content to those that were redacted.
func markRemoved(commits []*Commit) {
	defer applyReplacements(commits)
	removals := removalsByFile(commits)
	if len(removals) == 0 {
		return
	}
	for _, c := range commits {
		for i := range c.Changes {
			change := &c.Changes[i]
			change.Removed = anyCovers(removals[change.key()], c)
		}
	}
}

// removalsByFile lists, for each file, the removals in commits that name it.
func removalsByFile(commits []*Commit) map[FileKey][]*Removal {
	removals := map[FileKey][]*Removal{}
	for _, c := range commits {
		if c.Removal == nil {
			continue
		}
		for _, key := range c.Removal.Files {
			removals[key] = append(removals[key], c.Removal)
		}
	}
	return removals
}

// anyCovers reports whether one of removals reaches as far as commit c.
func anyCovers(removals []*Removal, c *Commit) bool {
	return slices.ContainsFunc(removals, func(r *Removal) bool { return c.Seq <= r.Through[c.Machine] })
}

// Forget removes every version of the plan's files from the store and the caches, and keeps them from being archived
// again. The plan may be from before the lock was taken: a forgotten session's newer files go too, and a prune is
// refused if one of its sessions has changed since. If Forget is cut short after its commit, the next Writer finishes
// the job.
func (w *Writer) Forget(plan *Plan) error {
	if plan.prune {
		if err := w.checkStillPrunable(plan); err != nil {
			return err
		}
	}
	if err := w.remove(plan); err != nil {
		return err
	}
	return w.enforceTombstones()
}

// checkStillPrunable fails if a file of the plan has changed, or has gained a session that the plan does not know.
func (w *Writer) checkStillPrunable(plan *Plan) error {
	planned := make(map[FileKey]*File, len(plan.Files))
	for _, f := range plan.Files {
		planned[f.key()] = f
	}
	for _, s := range w.Sessions() {
		changed := func(f *File) bool {
			was := planned[f.key()]
			return was == nil || was.Best().content != f.Best().content
		}
		if plan.takes(s) && slices.ContainsFunc(s.Files, changed) {
			return fmt.Errorf("session %s has just changed, so nothing was pruned; try again", s.ShortID)
		}
		for _, f := range s.Shared {
			if planned[f.key()] != nil && (changed(f) || !plan.takes(s)) {
				return fmt.Errorf("%s has just been used, so nothing was pruned; try again", f.Best().Path)
			}
		}
	}
	return nil
}

// remove commits the plan's tombstones and the removal of its files, and then erases their bytes.
func (w *Writer) remove(plan *Plan) error {
	for _, t := range plan.tombstones {
		t.ID = randomID()
		w.next.Tombstones = append(w.next.Tombstones, t)
	}
	if len(plan.Files) > 0 {
		w.next.Removal = plan.removal(w.Heads())
	}
	if err := w.Commit(); err != nil {
		return err
	}
	return w.collector.purge()
}

// Lift cancels tombstones, so that what they kept out is archived again.
func (w *Writer) Lift(tombstones []Tombstone) error {
	for _, t := range tombstones {
		w.next.Lifted = append(w.next.Lifted, t.ID)
	}
	return w.Commit()
}

// enforceTombstones removes the forgotten files that the archive still has, which another machine's commits can
// bring, and cleans the versions that hold a redacted value. It finishes any such work that was cut short.
func (w *Writer) enforceTombstones() error { return w.enforceTombstonesAfterImport(nil) }

// enforceTombstonesAfterImport is enforceTombstones, given the files that the archive had before an import. It also
// takes the attachments of those that are now forgotten, since a release that does not know attachments leaves them.
func (w *Writer) enforceTombstonesAfterImport(before []*File) error {
	if err := w.enforceRules(); err != nil {
		return err
	}
	if len(w.Tombstones()) == 0 || !w.catalog.enforceDue && before == nil {
		return w.collector.purge()
	}
	plan := newPlan()
	for _, f := range w.Files() {
		if t, ok := w.forgottenBy(f); ok {
			plan.addOwnFile(f, t)
		}
	}
	if forgotten := slices.Concat(plan.Files, before); len(forgotten) > 0 {
		needed := w.namedByRemaining(plan)
		for _, f := range forgotten {
			if t, ok := w.forgottenBy(f); ok {
				w.addAttachments(plan, f, t, needed)
			}
		}
	}
	if len(plan.Files) == 0 {
		w.catalog.enforceDue = false
		return w.collector.purge()
	}
	return w.remove(plan)
}

// forgottenBy returns the tombstone by which f was forgotten, and whether there is one. A prune's does not count.
func (a *Archive) forgottenBy(f *File) (Tombstone, bool) {
	at := f.Location
	at.Session = cmp.Or(at.Session, f.statedSession)
	t, ok := a.Barring(f.Client, at)
	return t, ok && !t.Pruned
}
