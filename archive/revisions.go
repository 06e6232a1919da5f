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
	lead, files := t.File(), []*File{t.Agent}
	if t.Agent == nil {
		files = append(slices.Clone(t.Session.Files), t.Session.Shared...)
	}
	current := map[FileKey]objects.ID{}
	for _, f := range files {
		if f.Role != transcript.Prompts || f == lead {
			current[f.key()] = objects.ID{}
		}
	}
	var revisions []Revision
	var size int64
	newestBest := -1
	for _, c := range commits {
		revision := Revision{Commit: c.ID, Time: c.Time, Host: c.Host}
		for _, change := range c.Changes {
			key := change.key()
			was, ours := current[key]
			if !ours || change.Gone || change.Removed || was == change.Content {
				continue
			}
			current[key] = change.Content
			revision.Files++
			if lead != nil && key == lead.key() {
				size, revision.Rewritten = change.Size, was != objects.ID{} && was != change.Extends
			}
		}
		if revision.Size = size; revision.Files > 0 {
			if lead != nil && current[lead.key()] == lead.Best().content {
				newestBest = len(revisions)
			}
			revisions = append(revisions, revision)
		}
	}
	if newestBest >= 0 {
		revisions[newestBest].Default = true
	}
	slices.Reverse(revisions)
	return revisions, nil
}

// A Point picks a version of each file. The nil Point picks the best.
type Point struct {
	archive *Archive
	changes map[FileKey]datedChange
}

type datedChange struct {
	*Change
	commit *Commit
}

// At returns the archive as of the commit whose id starts with version, or nil for "".
// A file that the commit's own machine had seen is as that machine had it.
func (a *Archive) At(version string) (*Point, error) {
	if version = strings.ToLower(strings.TrimSpace(version)); version == "" {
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
			if was, ok := p.changes[key]; !change.Gone && !change.Removed && (!ok || c.Machine == machine || was.commit.Machine != machine) {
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
	chunks, err := p.archive.readChunkList(change.Content)
	if err != nil && !errors.Is(err, objects.ErrDamaged) {
		return nil, err
	}
	return &Version{
		Commit: change.commit.ID, Time: change.commit.Time, Size: change.Size, Mode: change.Mode, ModTime: change.ModTime,
		Path: change.Path, Whole: locate(change.Client, change.Path).Whole, content: change.Content, chunks: chunks,
	}, nil
}
