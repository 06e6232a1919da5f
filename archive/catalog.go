package archive

import (
	"slices"
	"sync"
	"time"

	"scrollback/archive/internal/table"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// The catalog is the outcome of all commits: every file, with its places and
// versions. It is a cache in one file, so that a listing or a snapshot with
// nothing to do never opens the store. A catalogBuilder keeps it up to date.
//
// Only its state and its rules are always read. The files lie in a table
// (catalog_keys.go), and are read as they are asked for (catalog_read.go).
type catalog struct {
	// The state is written at every save.
	fingerprint objects.ID // of the store and the journal that it reflects
	journalEnd  int64      // where the next commit is appended
	index       indexState
	purgeDue    bool      // the store may still hold what a Removal covers
	enforceDue  bool      // some file may be one that a tombstone keeps out
	cleaningDue bool      // some version is not known to be free of redacted values
	firstFuture time.Time // the earliest recorded time that was not believed for being in the future
	heads       []head
	sources     []archivedSource
	sharedBases []sharedBase
	counts      catalogCounts

	// The rules are written when they change.
	refilings  []datedRefiling
	tombstones []Tombstone // those in force
	redactions redactionRules
	savedRules string // encoded, as the table has them
	byTarget   tombstoneIndex

	mu       sync.Mutex // for all that follows
	table    *table.Table
	byNumber map[fileNumber]*File // the files that have been read, or added
	byKey    map[FileKey]*File    // the same, after completeByKey
	all      []*File              // every file, as of when they were last asked for
	changed  map[*File]bool       // since the table's entries were made

	// rebuild makes the files again from the commits up to heads. If it is nil, damage is final.
	rebuild   func(heads []head) ([]*File, error)
	recovered bool  // the table was damaged, and has been made again but not saved
	err       error // why some answer was incomplete
}

// newCatalog returns a catalog whose files lie in t.
func newCatalog(t *table.Table) *catalog {
	return &catalog{table: t, byKey: map[FileKey]*File{}, byNumber: map[fileNumber]*File{}, changed: map[*File]bool{}}
}

// An archivedSource is a source from which a machine has archived a file.
type archivedSource struct {
	Source
	machine string
	last    time.Time // when it last did
}

// sourcesOf returns the sources from which a machine has archived a file.
func (c *catalog) sourcesOf(machine string) []archivedSource {
	return slices.DeleteFunc(slices.Clone(c.sources), func(s archivedSource) bool { return s.machine != machine })
}

// noteSource records that change archived a file from its source.
func (c *catalog) noteSource(change datedChange) {
	now := archivedSource{Source{change.Client, change.Dir}, change.commit.Machine, change.commit.Time}
	i := slices.IndexFunc(c.sources, func(s archivedSource) bool { return s.Source == now.Source && s.machine == now.machine })
	if i < 0 {
		c.sources = append(c.sources, now)
	} else {
		c.sources[i] = now
	}
}

// A head is a machine's latest commit.
type head struct {
	machine string
	seq     uint64
	id      objects.ID
	time    time.Time
}

// A datedRefiling is a Refiling, with the machine and the time of its commit.
type datedRefiling struct {
	Refiling
	machine string
	time    time.Time
}

// head returns a machine's latest commit, whose seq is zero if it has none.
func (c *catalog) head(machine string) head {
	for _, h := range c.heads {
		if h.machine == machine {
			return h
		}
	}
	return head{machine: machine}
}

// advance makes to its machine's head, unless that is later already.
func (c *catalog) advance(to head) {
	if to.seq > c.head(to.machine).seq {
		c.heads = slices.DeleteFunc(c.heads, func(h head) bool { return h.machine == to.machine })
		c.heads = append(c.heads, to)
	}
}

// hasSeen reports whether the catalog has reached commit's number on its machine.
func (c *catalog) hasSeen(commit *Commit) bool { return commit.Seq <= c.head(commit.Machine).seq }

// apply records what a commit says. It adds to dirty each file that got a
// version, and those must be analyzed before the catalog is used.
func (c *catalog) apply(commit *Commit, dirty map[*File]bool) {
	for _, refiling := range commit.Refilings {
		c.refilings = append(c.refilings, datedRefiling{refiling, commit.Machine, commit.Time})
	}
	for i := range commit.Changes {
		change := datedChange{&commit.Changes[i], commit}
		switch {
		case change.Removed:
		case change.Gone:
			c.markGone(change)
		default:
			dirty[c.applyVersion(change)] = true
		}
	}
	// This comes last, so that a recovery in the meantime leaves the commit out.
	c.advance(head{commit.Machine, commit.Seq, commit.ID, commit.Time})
}

// markGone records that a file has left one of its places.
func (c *catalog) markGone(change datedChange) {
	f := c.file(change.key())
	if place := f.place(change.commit.Machine, change.Dir, change.Path); place != nil {
		place.Gone = true
		place.stamp = Stamp{}
		c.touch(f)
		c.dropProgress(f, change)
	}
}

// applyVersion records a file's content at a place, and returns the file.
func (c *catalog) applyVersion(change datedChange) *File {
	at := locate(change.Client, change.Path)
	at.Key = change.key().Key
	f := c.file(change.key())
	if f == nil {
		f = &File{Client: change.Client, Location: at}
		c.add(f)
	}
	if at.Role == transcript.Opaque && change.Session != "" {
		f.statedSession = change.Session
	}
	c.noteSource(change)
	c.dropProgress(f, change)
	rewritten := f.setPlace(change)
	v := f.version(change.Content)
	clean := change.commit.CleanedBy == c.redactions.Digest() || v != nil && v.clean
	if v != nil && !rewritten {
		v.clean = clean
		// Content that merely turns up again, or somewhere else, is no newer for
		// it. It has been stored again, though, so any damage is worth another look.
		v.summarized = v.summarized && !v.damaged
		return f
	}
	if v == nil {
		v = &Version{content: change.Content, Size: change.Size}
		f.Versions = append(f.Versions, v)
	}
	v.clean = clean
	v.renew(change, at.Whole)
	f.replacePrefix(f.version(change.Extends), v)
	return f
}

// setPlace records where a change put f, and reports whether other content lay there before.
func (f *File) setPlace(change datedChange) (rewritten bool) {
	now := Place{
		Machine: change.commit.Machine,
		Host:    change.commit.Host,
		Dir:     change.Dir,
		Path:    change.Path,
		Link:    change.Link,
		Time:    change.commit.Time,
		content: change.Content,
	}
	place := f.place(now.Machine, now.Dir, now.Path)
	if place == nil {
		f.Places = append(f.Places, now)
		return false
	}
	rewritten = place.content != now.content
	*place = now
	return rewritten
}

// renew dates v by change, and makes it due to be compared with the file's other versions.
func (v *Version) renew(change datedChange, whole bool) {
	v.Commit = change.commit.ID
	v.Time = change.commit.Time
	v.Mode = change.Mode
	v.ModTime = change.ModTime
	v.Path = change.Path
	v.Whole = whole
	v.summarized = v.summarized && !v.Covered && !v.damaged
	v.Covered = false
	v.prefix = false
	v.compared = false
}

// replacePrefix drops shorter, which may be nil, now that longer extends it. That
// is why the catalog does not grow with the number of turns.
func (f *File) replacePrefix(shorter, longer *Version) {
	if shorter == nil || shorter == longer {
		return
	}
	if shorter.summarized && !shorter.damaged {
		longer.grownFrom = shorter
	} else {
		longer.grownFrom = shorter.grownFrom
	}
	f.Versions = slices.DeleteFunc(f.Versions, func(v *Version) bool { return v == shorter })
}
