package archive

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"scrollback/archive/clients"
	"scrollback/objects"
)

// A prune judges a session by what its own machine has seen, and another machine may have continued the session
// meanwhile. A Removal is final, so the machine that first holds both the prune and the continuation commits the
// pruned versions again, before it applies either. Those are ordinary commits, which every release understands.

// isPrune reports whether the commit was made by prune rather than by forget.
func (c *Commit) isPrune() bool {
	return c.Removal != nil && slices.ContainsFunc(c.Tombstones, func(t Tombstone) bool { return t.Pruned })
}

// reinstateContinued commits again the pruned versions of every session that turns out to be in use, and reports
// whether there were any. The incoming commits are not stored yet, and markRemoved has seen both lists.
// A version that neither the store nor the supply still has is left to a machine that has it.
func (im *importer) reinstateContinued(stored, incoming []*Commit) (bool, error) {
	commits := slices.Concat(stored, incoming)
	if !slices.ContainsFunc(commits, (*Commit).isPrune) {
		return false, nil
	}
	sortCommits(commits)
	use := newUsage(im.writer.Archive, commits)
	if slices.ContainsFunc(incoming, (*Commit).isPrune) {
		use.noteChanges(commits)
		use.noteOnDisk()
	} else {
		use.noteChanges(incoming)
	}
	use.noteDependencies()

	copies, err := copyPrunedChanges(commits, use, im.newObjectCopier().copyVersion)
	if err != nil || len(copies) == 0 {
		return false, err
	}
	if err := numberCopies(copies, commits); err != nil {
		return false, err
	}
	_, err = im.store(copies)
	return true, err
}

// A usage is the sessions and files that are in use, whatever a prune took them for.
type usage struct {
	archive *Archive
	// owners holds the sessions of pruned files whose paths name none.
	owners   map[FileKey][]string
	sessions map[sessionKey]bool
	files    map[FileKey]bool
}

func newUsage(a *Archive, commits []*Commit) *usage {
	u := &usage{
		archive:  a,
		owners:   map[FileKey][]string{},
		sessions: map[sessionKey]bool{},
		files:    map[FileKey]bool{},
	}
	for _, c := range commits {
		if !c.isPrune() {
			continue
		}
		for session, positions := range c.Removal.Owners {
			for _, i := range positions {
				if i >= 0 && i < len(c.Removal.Files) {
					key := c.Removal.Files[i]
					u.owners[key] = append(u.owners[key], session)
				}
			}
		}
	}
	return u
}

// sessionsOf lists the sessions to which the changed file belongs.
func (u *usage) sessionsOf(change *Change) []string {
	key := change.key()
	session := cmp.Or(change.Session, locate(change.Client, change.Path).Session)
	if f := u.archive.catalog.file(key); f != nil && f.Session != "" {
		return []string{f.Session}
	}
	if owners := u.owners[key]; len(owners) > 0 || session == "" {
		return owners
	}
	return []string{session}
}

// noteChanges marks the files and sessions that have a version in commits which no Removal covers.
func (u *usage) noteChanges(commits []*Commit) {
	for _, c := range commits {
		for i := range c.Changes {
			change := &c.Changes[i]
			if change.Gone || change.Removed {
				continue
			}
			u.files[change.key()] = true
			for _, session := range u.sessionsOf(change) {
				u.sessions[sessionKey{change.Client, session}] = true
			}
		}
	}
}

// noteOnDisk marks the sessions that a client here still has. They may hold turns that no snapshot has seen, and
// the next snapshot would bring them back in any case, but only in part.
func (u *usage) noteOnDisk() {
	for _, s := range u.archive.Sessions() {
		if slices.ContainsFunc(s.Parts, func(f *File) bool { return len(u.archive.CopiesOnDisk(f, nil)) > 0 }) {
			u.sessions[s.key()] = true
		}
	}
}

// noteDependencies marks what the sessions in use need: their shared files, and the parents of forks that cannot
// resume alone.
func (u *usage) noteDependencies() {
	byKey := u.archive.sessionsByKey()
	for queue := slices.Collect(maps.Keys(u.sessions)); len(queue) > 0; queue = queue[1:] {
		s := byKey[queue[0]]
		if s == nil {
			continue
		}
		for _, f := range s.Shared {
			u.files[f.key()] = true
		}
		if parent, ok := s.neededParent(); ok && !u.sessions[parent] {
			u.sessions[parent] = true
			queue = append(queue, parent)
		}
	}
}

// covers reports whether the changed file is in use.
func (u *usage) covers(change *Change) bool {
	inUse := func(session string) bool { return u.sessions[sessionKey{change.Client, session}] }
	return u.files[change.key()] || slices.ContainsFunc(u.sessionsOf(change), inUse)
}

// sessionsByKey indexes the sessions by client and id.
func (a *Archive) sessionsByKey() map[sessionKey]*Session {
	byKey := make(map[sessionKey]*Session, len(a.Sessions()))
	for _, s := range a.Sessions() {
		byKey[s.key()] = s
	}
	return byKey
}

// neededParent returns the session without which s, a fork, does not resume.
func (s *Session) neededParent() (parent sessionKey, ok bool) {
	_, inherits := clients.Named(s.Client).(clients.Inheritor)
	return sessionKey{s.Client, s.ForkedFrom}, inherits && s.ForkedFrom != ""
}

// A fileContent is one content of one file.
type fileContent struct {
	file    FileKey
	content objects.ID
}

// copyPrunedChanges returns a copy of each commit that has pruned changes to files in use, with only those changes.
// It calls fetch to secure each version's objects. What forget removed is never copied.
func copyPrunedChanges(commits []*Commit, use *usage, fetch func(Change) error) ([]*Commit, error) {
	forgets := removalsByFile(slices.DeleteFunc(slices.Clone(commits), (*Commit).isPrune))
	kept := map[fileContent]bool{}
	for key, changes := range changesByFile(commits, nil) {
		for _, change := range changes {
			for _, each := range change.contentsSoFar() { // a redaction may have reached only one of two copies
				kept[fileContent{key, each.Content}] = true
			}
		}
	}
	var copies []*Commit
	copied := map[FileKey]bool{}
	for _, c := range commits {
		var changes []Change
		for _, change := range c.Changes {
			if !change.Removed || !use.covers(&change) {
				continue
			}
			key := change.key()
			isKept := func(r Replacement) bool { return kept[fileContent{key, r.Content}] }
			if anyCovers(forgets[key], c) || slices.ContainsFunc(change.contentsSoFar(), isKept) || change.Gone && !copied[key] {
				continue
			}
			if !change.Gone {
				var err error
				change, err = fetchAnyContent(change, fetch)
				if errors.Is(err, ErrUnavailable) {
					continue
				} else if err != nil {
					return nil, err
				}
				copied[key] = true
			}
			change.Removed = false
			changes = append(changes, change)
		}
		if len(changes) > 0 {
			copies = append(copies, &Commit{Format: c.Format, Machine: c.Machine, Host: c.Host, Time: c.Time, Changes: changes})
		}
	}
	return copies, nil
}

// numberCopies moves each machine's copies to a new machine id, which no Removal names. They keep their times, so
// the versions keep their order. The id follows from the copies and the prunes among commits, so two machines that
// reinstate the same versions make the same commits.
func numberCopies(copies, commits []*Commit) error {
	var seed []byte
	for _, c := range commits {
		if c.isPrune() {
			seed = append(seed, c.ID[:]...)
		}
	}
	for _, c := range copies {
		if err := c.seal(); err != nil {
			return err
		}
		seed = append(seed, c.ID[:]...)
	}
	digest := objects.Sum(seed).String()
	latest := map[string]*Commit{} // by the original's machine
	for _, c := range copies {
		parent := latest[c.Machine]
		if parent == nil {
			parent = &Commit{Machine: objects.Sum([]byte(digest + c.Machine)).String()[:16]}
		}
		latest[c.Machine] = c
		c.Machine = parent.Machine
		c.Seq = parent.Seq + 1
		c.Parent = parent.ID
		if err := c.seal(); err != nil {
			return err
		}
	}
	return nil
}
