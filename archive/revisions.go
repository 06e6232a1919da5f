package archive

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A Revision is a commit that changed a session.
type Revision struct {
	Commit objects.ID
	Time   time.Time
	Host   string
	Size   int64 // of the transcript as of this commit
	Files  int   // that changed
	// Rewritten says that the transcript did something other than grow.
	Rewritten bool
	// Default marks the newest that has the transcript's Best version.
	Default bool
}

// Revisions lists, newest first, the commits that changed the target: any of
// a session's files, or a subagent's transcript.
func (a *Archive) Revisions(t Target) ([]Revision, error) {
	commits, err := a.Commits()
	if err != nil {
		return nil, err
	}
	tracker := newRevisionTracker(t)
	var revisions []Revision
	newestWithBest := -1
	for _, c := range commits {
		revision := tracker.apply(c)
		if revision.Files == 0 {
			continue
		}
		if tracker.hasBest() {
			newestWithBest = len(revisions)
		}
		revisions = append(revisions, revision)
	}
	if newestWithBest >= 0 {
		revisions[newestWithBest].Default = true
	}
	slices.Reverse(revisions)
	return revisions, nil
}

// A revisionTracker follows the files of a target through the commits.
type revisionTracker struct {
	transcript *File                  // nil if the target has none
	size       int64                  // of the transcript so far
	contents   map[FileKey]objects.ID // of each file so far; zero until it first appears
}

func newRevisionTracker(t Target) *revisionTracker {
	tracker := &revisionTracker{transcript: t.File(), contents: map[FileKey]objects.ID{}}
	files := []*File{t.Agent}
	if t.Agent == nil {
		files = slices.Concat(t.Session.Files, t.Session.Shared)
	}
	for _, f := range files {
		if f.Role != transcript.Prompts || f == tracker.transcript {
			tracker.contents[f.key()] = objects.ID{}
		}
	}
	return tracker
}

// apply returns what c changed, which has no Files if it changed none of the target's.
func (t *revisionTracker) apply(c *Commit) Revision {
	revision := Revision{Commit: c.ID, Time: c.Time, Host: c.Host}
	for _, change := range c.Changes {
		key := change.key()
		before, tracked := t.contents[key]
		if !tracked || !change.hasContent() || before == change.Content {
			continue
		}
		t.contents[key] = change.Content
		revision.Files++
		if t.transcript != nil && key == t.transcript.key() {
			t.size = change.Size
			revision.Rewritten = before != objects.ID{} && before != change.Extends
		}
	}
	revision.Size = t.size
	return revision
}

// hasBest reports whether the transcript is now at its best version.
func (t *revisionTracker) hasBest() bool {
	return t.transcript != nil && t.contents[t.transcript.key()] == t.transcript.Best().content
}

// A Point is the archive as of one commit, and picks a version of each file. The nil Point picks the best.
type Point struct {
	archive *Archive
	changes map[FileKey]datedChange
}

// At returns the archive as of the commit whose id starts with version, or nil for "".
// A file that the commit's own machine had seen is as that machine had it.
func (a *Archive) At(version string) (*Point, error) {
	version = strings.ToLower(strings.TrimSpace(version))
	if version == "" {
		return nil, nil
	}
	commits, err := a.Commits()
	if err != nil {
		return nil, err
	}
	matches := func(c *Commit) bool { return strings.HasPrefix(c.ID.String(), version) }
	last := slices.IndexFunc(commits, matches)
	if last < 0 {
		return nil, fmt.Errorf("there is no version %q; `scrollback versions ID` lists a session's", version)
	} else if slices.ContainsFunc(commits[last+1:], matches) {
		return nil, fmt.Errorf("several versions start with %q; give more digits", version)
	}
	p := &Point{archive: a, changes: map[FileKey]datedChange{}}
	machine := commits[last].Machine
	for _, c := range commits[:last+1] {
		for i := range c.Changes {
			change := &c.Changes[i]
			key := change.key()
			earlier, seen := p.changes[key]
			ownVersionStands := seen && earlier.commit.Machine == machine && c.Machine != machine
			if change.hasContent() && !ownVersionStands {
				p.changes[key] = datedChange{change, c}
			}
		}
	}
	return p, nil
}

// Version returns f as it was at the point, or nil if it had not been archived yet.
func (p *Point) Version(f *File) (*Version, error) {
	if p == nil {
		return f.Best(), nil
	}
	change, ok := p.changes[f.key()]
	if !ok {
		return nil, nil
	}
	if v := f.version(change.Content); v != nil {
		return v, nil
	}
	return p.archive.versionOf(change)
}

// versionOf returns the version that a change brought, without the catalog's help. It can only be read.
func (a *Archive) versionOf(change datedChange) (*Version, error) {
	chunks, err := a.readChunkList(change.Content)
	if err != nil && !errors.Is(err, objects.ErrDamaged) {
		return nil, err
	}
	return &Version{
		Commit:  change.commit.ID,
		Time:    change.commit.Time,
		Path:    change.Path,
		Whole:   locate(change.Client, change.Path).Whole,
		Size:    change.Size,
		Mode:    change.Mode,
		ModTime: change.ModTime,
		content: change.Content,
		chunks:  chunks,
	}, nil
}
