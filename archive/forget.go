package archive

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"scrollback/archive/transcript"
	"scrollback/objects"
)

// Forgetting has two parts, neither of which depends on clocks. A Removal
// voids, for good, what named commits say of named files. A Tombstone keeps a
// session or file from being archived again until it is lifted: any machine
// that finds it has such a file issues a Removal of its own.

// A Removal voids every change to Files in each machine's commits up to Through.
type Removal struct {
	Files   []FileKey         `json:"files"`
	Through map[string]uint64 `json:"through"`
}

// A Tombstone bars the file with Key or, if that is empty, every file of Session.
type Tombstone struct {
	ID      string `json:"id"`
	Client  string `json:"client"`
	Session string `json:"session,omitempty"` // with Key: the id by which the file was forgotten
	Key     string `json:"key,omitempty"`
	Project string `json:"project,omitempty"` // if it was forgotten with all of this project
	// Pruned bars only what a session leaves behind, such as its lines of the
	// prompt history, and only while it has no transcript.
	Pruned bool      `json:"pruned,omitempty"`
	Time   time.Time `json:"-"`
}

// Tombstones lists those in force.
func (a *Archive) Tombstones() []Tombstone { return a.catalog.tombstones }

type tombstoneTarget struct{ client, session, key string }

// Barring returns the tombstone that applies to a file, whose Session must be
// filled in. Only one goroutine at a time may call it.
func (a *Archive) Barring(client string, at transcript.Location) (Tombstone, bool) {
	c := a.catalog
	if c.byTarget == nil {
		c.byTarget = map[tombstoneTarget]Tombstone{}
		for _, t := range c.tombstones {
			target := tombstoneTarget{client: t.Client, key: t.Key}
			if t.Key == "" {
				target.session = t.Session
			}
			if _, taken := c.byTarget[target]; !taken || !t.Pruned {
				c.byTarget[target] = t
			}
		}
	}
	if t, ok := c.byTarget[tombstoneTarget{client: client, key: at.Key}]; ok {
		return t, true
	}
	t, ok := c.byTarget[tombstoneTarget{client: client, session: at.Session}]
	return t, ok
}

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
			if t.Time = c.Time; !lifted[t.ID] && t.Key+t.Session != "" {
				inForce = append(inForce, t)
			}
		}
	}
	return inForce
}

// markRemoved sets Removed on the changes that a Removal covers.
func markRemoved(commits []*Commit) {
	removals := map[FileKey][]*Removal{}
	for _, c := range commits {
		if c.Removal != nil {
			for _, key := range c.Removal.Files {
				removals[key] = append(removals[key], c.Removal)
			}
		}
	}
	if len(removals) == 0 {
		return
	}
	for _, c := range commits {
		for i := range c.Changes {
			c.Changes[i].Removed = slices.ContainsFunc(removals[c.Changes[i].key()], func(r *Removal) bool { return c.Seq <= r.Through[c.Machine] })
		}
	}
}

// Forget removes every version of the plan's files from the store and the
// caches, and bars them. The plan may be from before the lock was taken: what
// its tombstones bar goes too, and a prune is refused if a session has
// changed since. If Forget is cut short after its commit, the next Writer
// finishes the job.
func (w *Writer) Forget(plan *Plan) error {
	if slices.ContainsFunc(plan.tombstones, func(t Tombstone) bool { return t.Pruned }) {
		for _, f := range plan.Files {
			if now := w.catalog.file(f.key()); now != nil && now.Best().content != f.Best().content {
				return fmt.Errorf("%s has just changed, so nothing was pruned; try again", f.Best().Path)
			}
		}
	}
	if err := w.remove(plan.Files, plan.tombstones); err != nil {
		return err
	}
	return w.enforceTombstones()
}

func (w *Writer) remove(files []*File, tombstones []Tombstone) error {
	for _, t := range tombstones {
		t.ID = randomID()
		w.next.Tombstones = append(w.next.Tombstones, t)
	}
	if len(files) > 0 {
		w.next.Removal = &Removal{Through: map[string]uint64{}}
		for _, f := range files {
			w.next.Removal.Files = append(w.next.Removal.Files, f.key())
		}
		for _, h := range w.catalog.heads {
			w.next.Removal.Through[h.machine] = h.seq
		}
	}
	if err := w.Commit(); err != nil {
		return err
	}
	return w.purge()
}

// Lift lets what the tombstones bar be archived again.
func (w *Writer) Lift(tombstones []Tombstone) error {
	for _, t := range tombstones {
		w.next.Lifted = append(w.next.Lifted, t.ID)
	}
	return w.Commit()
}

// enforceTombstones removes the files that a tombstone bars, which
// another machine's commits can bring, and finishes any removal.
func (w *Writer) enforceTombstones() error {
	var barred []*File
	for _, f := range w.catalog.files {
		if t, ok := w.Barring(f.Client, f.Location); ok && !t.Pruned {
			barred = append(barred, f)
		}
	}
	if len(barred) == 0 {
		return w.purge()
	}
	return w.remove(barred, nil)
}

// purgedRef names, in a store, the removals that were applied when it was written.
const purgedRef = "purged"

func removalsDigest(commits []*Commit) objects.ID {
	var ids []string
	for _, c := range commits {
		if c.Removal != nil {
			ids = append(ids, c.ID.String())
		}
	}
	if len(ids) == 0 {
		return objects.ID{}
	}
	slices.Sort(ids)
	return objects.Sum([]byte(strings.Join(ids, "")))
}

func (a *Archive) purgeOutstanding(commits []*Commit) (bool, error) {
	digest := removalsDigest(commits)
	if digest == (objects.ID{}) {
		return false, nil
	}
	refs, err := a.store.Refs()
	return !slices.Contains(refs, objects.Ref{Name: purgedRef, ID: digest}), err
}

// purge takes removed bytes out of every file. The caches go first, since the
// new store is what says that the job is done.
func (w *Writer) purge() error {
	if !w.catalog.purgeDue {
		return nil
	}
	if err := w.compactIndex(); err != nil {
		return err
	}
	if err := w.saveCaches(); err != nil {
		return err
	}
	if err := w.rewriteStore(); err != nil {
		return err
	}
	w.catalog.purgeDue = false
	return w.saveCaches()
}
