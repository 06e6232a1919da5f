package remote

import (
	"context"
	"errors"
	"maps"
	"slices"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/internal/findings"
	"scrollback/internal/parallel"
	"scrollback/objects"
)

// pushPastDamage pushes. Git refuses to add to a branch whose tip is damaged, so
// if a push to a repository on this machine fails, it reads the tips from the
// repository's files and, if they are damaged, pushes without git.
func (c *conn) pushPastDamage() error {
	gitErr := c.retry(c.push)
	_, refused := errors.AsType[serverError](gitErr)
	if !refused || !c.mayBypassGit(gitErr) || c.damagedRepo != nil {
		return gitErr
	}
	if repo, err := c.client.OpenLocal(c.ctx); repo == nil || err != nil {
		return gitErr
	}
	known := c.index
	tips := map[*signedCommit]bool{}
	for _, b := range known.branches {
		tips[b.tip()] = true
	}
	c.index = known.upTo(func(commit *signedCommit) bool { return tips[commit] })
	c.bypassGit = true
	if err := c.pull(git.Fetching); err != nil || c.damagedRepo == nil {
		return gitErr
	}
	return c.retry(c.push)
}

// push makes one attempt at Push.
func (c *conn) push() error {
	if err := c.pull(git.Pushing); err != nil {
		return err
	}
	if err := c.finishRedactions(); err != nil {
		return err
	}
	removals := c.state.Purged
	if !c.onlyRecent {
		removals = chainedRemovalsDigest(c.commits)
	}
	purgeDue := removals != c.state.Purged
	damaged := c.index.isDamaged()

	s := c.newSender()
	defer s.close()
	// A damaged bundle may hold a removal. Only a machine that has it can tell a lost object from a forgotten one.
	resend := damaged && c.doubtAboutCommits() == ""
	work, err := s.plan(purgeDue || resend || len(c.state.Unsent) > 0)
	if err != nil {
		return err
	}
	// While bundles cannot be read, it is unknown what they hold, and what their commits need.
	var obsolete map[*signedCommit]bool
	if purgeDue && !damaged {
		obsolete = s.findObsolete()
		s.counted = c.index.objects(obsolete)
	}
	if err := s.sendAll(work); err != nil {
		return err
	}
	if purgeDue && damaged {
		return errors.New("what was forgotten stays on the remote while that is damaged: " +
			"run `scrollback verify --remote --repair`")
	}
	if len(obsolete) > 0 {
		if err := s.drop(obsolete); err != nil {
			return err
		}
	}
	c.state.Purged = removals
	c.state.UpToDate = len(c.state.Unsent) == 0
	return nil
}

// finishRedactions waits until the archive is clean, if it has a redaction that may be under way or
// have been cut short, and reads the commits again. So a push never sends a value after its rule.
func (c *conn) finishRedactions() error {
	redacts := func(commit *archive.Commit) bool { return commit.Redaction != nil }
	if !slices.ContainsFunc(c.commits, redacts) || chainedRemovalsDigest(c.commits) == c.state.Purged {
		return nil
	}
	if err := touchArchive(c.dir); err != nil {
		return err
	}
	return c.readArchive(false)
}

// A sender puts what the remote lacks into bundles, and pushes them.
type sender struct {
	*conn

	counted  *objectSet          // what the remote holds for good, with the open bundle
	needed   map[objects.ID]bool // the objects of the commits that were planned
	unpushed map[objects.ID]bool // the planned commits that the remote does not have yet
	unlisted []objects.ID        // chunk lists that cannot be read here
	damaged  map[objects.ID]bool // other objects that cannot be read here
	bases    []objects.ID        // objects that may need a replica

	ref         string // the branch that the open bundle is for
	bundle      bundleWriter
	bundlesSent int
	// spanning holds the commits for ref whose objects did not fit in one bundle with them.
	spanning    []objects.Object
	done, total int // objects, for the progress bar
}

// newSender returns a sender that goes on from the last pull. The caller must close it.
func (c *conn) newSender() *sender {
	return &sender{
		conn:     c,
		counted:  c.held,
		needed:   map[objects.ID]bool{},
		unpushed: map[objects.ID]bool{},
		damaged:  map[objects.ID]bool{},
	}
}

// close releases the store.
func (s *sender) close() {
	_ = s.archive.Close() // it was only read
}

// A plannedCommit is a commit, with those of its objects that no commit before it needs.
type plannedCommit struct {
	commit *archive.Commit
	needs  []objects.ID
}

// plan returns the commits that the remote lacks, or all of them, with each machine's together.
func (s *sender) plan(all bool) ([]plannedCommit, error) {
	var commits []*archive.Commit
	rank := map[string]int{} // of each machine, by its first commit
	for _, commit := range s.commits {
		if s.held.has(commit.ID) && !all {
			continue
		}
		s.unpushed[commit.ID] = !s.held.has(commit.ID)
		if _, seen := rank[commit.Machine]; !seen {
			rank[commit.Machine] = len(rank)
		}
		commits = append(commits, commit)
	}
	slices.SortStableFunc(commits, func(a, b *archive.Commit) int { return rank[a.Machine] - rank[b.Machine] })
	work, err := s.planCommits(commits)
	return work, errors.Join(err, s.archive.Close())
}

// planCommits finds the objects that each of commits is the first to need. It reads several commits' chunk lists at a time.
func (s *sender) planCommits(commits []*archive.Commit) (work []plannedCommit, _ error) {
	type listing struct {
		commit        *archive.Commit
		ids, unlisted []objects.ID
		err           error
	}
	list := func(commit *archive.Commit) listing {
		ids, unlisted, err := s.archive.Needs(commit)
		return listing{commit, ids, unlisted, err}
	}
	for listed := range parallel.Map(slices.Values(commits), list) {
		if listed.err != nil {
			return nil, listed.err
		}
		s.unlisted = append(s.unlisted, listed.unlisted...)
		s.needed[listed.commit.ID] = true
		planned := plannedCommit{commit: listed.commit}
		for _, id := range listed.ids {
			if !s.needed[id] {
				s.needed[id] = true
				planned.needs = append(planned.needs, id)
			}
		}
		work = append(work, planned)
	}
	return work, nil
}

// sendAll pushes the planned commits. Each goes to its own machine's branch,
// whoever pushes it, so that compare-and-swap keeps two commits from ever
// having one number there.
func (s *sender) sendAll(work []plannedCommit) error {
	if err := s.raiseFormat(); err != nil {
		return err
	}
	for id := range s.needed {
		if !s.counted.has(id) {
			s.total++
		}
	}
	for _, planned := range work {
		if err := s.sendCommit(planned); err != nil {
			return err
		}
	}
	if err := s.finishBranch(); err != nil {
		return err
	}
	s.state.Unsent = slices.Collect(maps.Keys(s.damaged))
	s.result.Unsent = len(s.damaged)
	return s.sendReplicas()
}

// sendCommit adds a commit to the open bundle after its objects, unless the remote has them.
func (s *sender) sendCommit(planned plannedCommit) error {
	if ref := machinePrefix + planned.commit.Machine; ref != s.ref {
		if err := s.finishBranch(); err != nil {
			return err
		}
		s.ref = ref
	}
	firstBundle := s.bundlesSent
	if err := s.sendObjects(planned.needs); err != nil {
		return err
	}
	if s.counted.has(planned.commit.ID) {
		return nil
	}
	object, err := planned.commit.Object()
	if err != nil {
		return err
	}
	if err := s.add(kindCommit, object); err != nil {
		return err
	}
	if s.bundlesSent > firstBundle {
		s.spanning = append(s.spanning, object)
	}
	return nil
}

// finishBranch pushes the open bundle, and then a second copy of each commit
// that spans several. Without that, damage to the one bundle that has the commit
// would leave nothing to name the objects in the others.
func (s *sender) finishBranch() error {
	if err := s.flush(); err != nil {
		return err
	}
	for _, commit := range s.spanning {
		if err := s.add(kindCommit, commit); err != nil {
			return err
		}
	}
	s.spanning = nil
	return s.flush()
}

// A readObject is an object in its stored form, or the reason why it could not be read.
type readObject struct {
	id     objects.ID
	object objects.Object
	err    error
}

// read gets an object from the store, which decodes it as a check. It is safe for concurrent use.
func (s *sender) read(id objects.ID) readObject {
	object, err := s.archive.Objects().Object(id)
	return readObject{id, object, err}
}

// isDealtWith reports whether an object is on the remote, in the open bundle, or known to be damaged.
func (s *sender) isDealtWith(id objects.ID) bool { return s.counted.has(id) || s.damaged[id] }

// sendObjects sends in order those of ids that the remote lacks, and reads several of them at a time.
func (s *sender) sendObjects(ids []objects.ID) error {
	lacking := slices.DeleteFunc(slices.Clone(ids), s.isDealtWith)
	for read := range parallel.Map(slices.Values(lacking), s.read) {
		if err := s.sendObject(read); err != nil {
			return err
		}
	}
	return nil
}

// sendObject adds an object to the open bundle after its bases, unless the remote
// has it. It goes on past damage, so that one bad object does not end all backups.
func (s *sender) sendObject(read readObject) error {
	id, object, err := read.id, read.object, read.err
	if s.isDealtWith(id) {
		return nil
	}
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	for _, base := range object.Bases() {
		if s.needed[base] && !s.isDealtWith(base) {
			if err := s.sendObject(s.read(base)); err != nil {
				return err
			}
		}
	}
	if s.counted.has(id) { // the remote has a delta that waited for those bases
		return nil
	}
	if !s.counted.hasAll(object.Bases()) {
		object, err = s.encodeAlone(id)
	}
	if errors.Is(err, objects.ErrDamaged) {
		s.noteUnsent(id)
		return nil
	} else if err != nil {
		return err
	}
	s.bases = append(s.bases, object.Bases()...)
	return s.add(kindObject, object)
}

// noteUnsent records an object that is damaged here. The state has it at once,
// since its commit may be pushed before this run is cut short.
func (s *sender) noteUnsent(id objects.ID) {
	s.damaged[id] = true
	s.state.UpToDate = false
	if !slices.Contains(s.state.Unsent, id) {
		s.state.Unsent = append(s.state.Unsent, id)
		findings.Suspect(s.dir, "a push found damaged objects, and could not send them")
	}
}

// encodeAlone returns an object in a form that needs no base.
func (s *sender) encodeAlone(id objects.ID) (objects.Object, error) {
	content, err := s.archive.Objects().Get(id, nil)
	if err != nil {
		return objects.Object{}, err
	}
	return objects.Encode(id, content)
}

// sendReplicas gives each base that the archive keeps twice a second copy, in a bundle apart from the first.
func (s *sender) sendReplicas() error {
	for _, id := range s.bases {
		if err := s.sendReplica(id); err != nil && !errors.Is(err, objects.ErrDamaged) {
			return err
		}
	}
	return s.flush()
}

// sendReplica adds a second copy of a base to the open bundle, if it deserves one and has none.
func (s *sender) sendReplica(id objects.ID) error {
	if s.counted.replicated[id] {
		return nil
	}
	if keptTwice, err := s.archive.Objects().HasSpare(id); !keptTwice || err != nil {
		return err
	}
	object, err := s.encodeAlone(id)
	if err != nil {
		return err
	}
	return s.add(kindReplica, object)
}

// add puts an object in the open bundle, having pushed that first if it is full.
func (s *sender) add(k kind, object objects.Object) error {
	if s.bundle.size+int64(len(object.Encoded)) > s.state.bundleLimit() {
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
	if err != nil {
		return err
	}
	s.counted.add(location{entry: &e})
	s.done++
	s.progress("pushing", min(s.done, s.total), s.total)
	return nil
}

// flush pushes the open bundle as the next commit of its branch.
func (s *sender) flush() error {
	if len(s.bundle.entries) == 0 {
		return nil
	}
	out, unsigned, err := s.bundle.finish()
	if err != nil {
		return err
	}
	old := s.index.branch(s.ref)
	next, err := s.extend(out, s.ref, unsigned, nil)
	if err != nil {
		return err
	}
	if old == nil {
		// A new branch moves the root too, as a rewrite does, so that neither can miss the other.
		err = s.updateWithRoot(out, next)
	} else {
		err = s.update(out, next)
	}
	if errors.Is(err, git.ErrTooLarge) {
		return s.state.shrinkBundles(unsigned, err)
	} else if err != nil {
		return err
	}
	s.bundlesSent++
	for _, e := range unsigned.entries {
		if e.isCommit() && s.unpushed[e.id] {
			s.result.Pushed++
			delete(s.unpushed, e.id)
		}
	}
	s.notePushed(s.counted)
	return s.saveProgress()
}
