package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

func (v *conn) push() error {
	if err := v.pull(git.Pushing); err != nil {
		return err
	}
	s := &sender{conn: v, store: objects.At(v.dir), needed: map[objects.ID]bool{}, damaged: map[objects.ID]bool{}}
	defer s.store.Flush() //nolint:errcheck // it was only read
	removals := v.state.Purged
	if !v.partial {
		removals = chainedRemovalsDigest(v.commits)
	}
	purgeDue := removals != v.state.Purged
	work, err := s.plan(purgeDue || len(v.state.Unsent) > 0)
	if err != nil {
		return err
	}
	var obsolete map[*signedCommit]bool
	if s.counted = v.held; purgeDue {
		obsolete = s.findObsolete()
		s.counted = v.index.objects(obsolete)
	}
	if err := s.sendAll(work); err != nil {
		return err
	}
	if len(obsolete) > 0 {
		if err := s.drop(obsolete); err != nil {
			return err
		}
	}
	v.state.Purged, v.state.UpToDate = removals, len(v.state.Unsent) == 0
	return nil
}

// A sender puts into bundles what the remote lacks.
type sender struct {
	*conn
	store    *objects.Store
	counted  *objectSet          // what the remote holds for good, with the open bundle
	needed   map[objects.ID]bool // by the commits that were planned
	unlisted []objects.ID        // chunk lists that cannot be read
	damaged  map[objects.ID]bool

	unpushed map[objects.ID]bool // commits
	bases    []objects.ID        // of the deltas that were sent

	ref         string
	bundle      bundleWriter
	done, total int
}

// A shipment is a commit and the objects that it needs.
type shipment struct {
	commit *archive.Commit
	needs  []objects.ID
}

// plan returns the commits that the remote lacks, or all, each machine's together.
func (s *sender) plan(all bool) (work []shipment, err error) {
	rank := map[string]int{}
	s.unpushed = map[objects.ID]bool{}
	for _, c := range s.commits {
		if s.held.has(c.ID) && !all {
			continue
		}
		s.unpushed[c.ID] = !s.held.has(c.ID)
		if _, seen := rank[c.Machine]; !seen {
			rank[c.Machine] = len(rank)
		}
		work = append(work, shipment{commit: c})
	}
	slices.SortStableFunc(work, func(a, b shipment) int { return rank[a.commit.Machine] - rank[b.commit.Machine] })
	for i := range work {
		ids, unlisted, err := s.archive.Needs(work[i].commit)
		if err != nil {
			return nil, err
		}
		s.unlisted, s.needed[work[i].commit.ID] = append(s.unlisted, unlisted...), true
		for _, id := range ids {
			if !s.needed[id] {
				s.needed[id], work[i].needs = true, append(work[i].needs, id)
			}
		}
	}
	return work, s.archive.Close()
}

// sendAll puts each commit on its own machine's branch, whoever pushes it, so
// that compare-and-swap keeps two commits from ever having one number there.
func (s *sender) sendAll(work []shipment) error {
	for id := range s.needed {
		if !s.counted.has(id) {
			s.total++
		}
	}
	for _, each := range work {
		if ref := machinePrefix + each.commit.Machine; ref != s.ref {
			if err := s.flush(); err != nil {
				return err
			}
			s.ref = ref
		}
		for _, id := range each.needs {
			if err := s.send(id); err != nil {
				return err
			}
		}
		if !s.counted.has(each.commit.ID) {
			object, err := each.commit.Object()
			if err == nil {
				err = s.add(kindCommit, object)
			}
			if err != nil {
				return err
			}
		}
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.state.Unsent = slices.Collect(maps.Keys(s.damaged))
	s.result.Unsent = len(s.damaged)
	return s.sendReplicas()
}

// send goes on past damage, so that one bad object does not end all backups.
func (s *sender) send(id objects.ID) error {
	if s.counted.has(id) || s.damaged[id] {
		return nil
	}
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	object, err := s.store.Object(id)
	for _, base := range object.Bases() {
		if s.needed[base] {
			if err := s.send(base); err != nil {
				return err
			}
		}
	}
	if s.counted.has(id) { // the remote has a delta that waited for those bases
		return nil
	}
	if slices.ContainsFunc(object.Bases(), func(base objects.ID) bool { return !s.counted.has(base) }) {
		object, err = s.alone(id)
	}
	if errors.Is(err, objects.ErrDamaged) {
		// Noted at once, since its commit may be pushed before this run is cut short.
		s.damaged[id], s.state.UpToDate = true, false
		if !slices.Contains(s.state.Unsent, id) {
			s.state.Unsent = append(s.state.Unsent, id)
		}
		return nil
	} else if err != nil {
		return err
	}
	s.bases = append(s.bases, object.Bases()...)
	return s.add(kindObject, object)
}

func (s *sender) alone(id objects.ID) (objects.Object, error) {
	content, err := s.store.Get(id, nil)
	if err != nil {
		return objects.Object{}, err
	}
	return objects.Encode(id, content)
}

// sendReplicas gives each base that the archive keeps twice a second copy, in a bundle apart from the first.
func (s *sender) sendReplicas() error {
	for _, id := range s.bases {
		if s.counted.replicated[id] {
			continue
		}
		shared, err := s.store.HasSpare(id)
		if err == nil && shared {
			var object objects.Object
			if object, err = s.alone(id); err == nil {
				err = s.add(kindReplica, object)
			}
		}
		if err != nil && !errors.Is(err, objects.ErrDamaged) {
			return err
		}
	}
	return s.flush()
}

func (s *sender) add(k kind, object objects.Object) error {
	if s.bundle.size+int64(len(object.Encoded)) > bundleLimit {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if len(s.bundle.entries) == 0 {
		if err := s.bundle.start(s.keys); err != nil {
			return err
		}
	}
	e, err := s.bundle.add(k, object)
	s.counted.add(location{entry: &e})
	s.done++
	s.progress("pushing", min(s.done, s.total), s.total)
	return err
}

// flush pushes the open bundle as the next signedCommit of its branch.
func (s *sender) flush() error {
	if len(s.bundle.entries) == 0 {
		return nil
	}
	out, l, err := s.bundle.finish()
	if s.bundle.entries = nil; err != nil {
		return err
	}
	next := &branch{ref: s.ref}
	was := s.index.branch(s.ref)
	if was != nil {
		next.commits = slices.Clip(was.commits)
	}
	l.count = was.tip().count + 1
	added, err := s.keys.writeCommit(out, s.ref, was.tip().commit, l, nil)
	if err != nil {
		return err
	}
	next.commits = append(next.commits, added)
	// A new branch moves the root too, as a rewrite does, so that neither can miss the other.
	if err := s.update(out, was == nil, next); err != nil {
		return err
	}
	for _, e := range l.entries {
		if e.kind == kindCommit && s.unpushed[e.id] {
			s.result.Pushed++
		}
	}
	s.notePushed(s.counted)
	return s.remember()
}

// update moves branches from where the remoteIndex has them, all or none, and notes it in the remoteIndex.
func (v *conn) update(out *git.Outgoing, withRoot bool, branches ...*branch) error {
	if withRoot {
		least := minCounts{}
		for _, b := range slices.Concat(v.index.branches, branches) {
			least[b.ref] = b.tip().count
		}
		delete(least, rootRef)
		root := v.index.branch(rootRef)
		added, err := v.keys.writeCommit(out, rootRef, root.tip().commit, signedCommit{tree: root.tip().tree, count: root.tip().count + 1}, least)
		if err != nil {
			return err
		}
		branches = append(branches, &branch{rootRef, append(slices.Clip(root.commits), added)})
	}
	var updates []git.Update
	for _, b := range branches {
		updates = append(updates, git.Update{Ref: b.ref, Old: v.index.branch(b.ref).tip().commit, New: b.tip().commit})
	}
	if err := v.swap(updates, out); err != nil {
		return err
	}
	v.result.BytesSent += int64(out.Size())
	for _, b := range branches {
		v.index.set(b)
	}
	return nil
}

// swap tells a race that was lost from a push that the server will not take.
func (v *conn) swap(updates []git.Update, out *git.Outgoing) error {
	dial := func() (err error) {
		if v.session == nil {
			if v.session, err = v.client.Dial(v.ctx, git.Pushing); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(updates, func(u git.Update) bool { return v.session.Refs[u.Ref] != u.Old }) {
			return errMoved
		}
		return nil
	}
	defer v.closeSession()
	if err := dial(); err != nil {
		return err
	}
	err := v.session.Push(updates, out)
	if v.closeSession(); errors.Is(err, git.ErrRejected) && v.pause(400*time.Millisecond) == nil && errors.Is(dial(), errMoved) {
		return fmt.Errorf("%w (%w)", errMoved, err)
	}
	return err
}
