package archive

import (
	"slices"

	"scrollback/archive/transcript"
	"scrollback/objects"
)

// Some clients write a file anew at every turn. An earlier version of such a file is
// superseded if only a search of raw bytes would read it. The catalog keeps just the
// last few of those, so that it does not grow with the turns. The commits have them all.

// keptSuperseded is how many of a file's superseded versions stay in the catalog.
const keptSuperseded = 4

// isSuperseded reports whether v, one of f's versions, adds nothing to a listing, a search of text or a restore.
// One that may hold a redacted value is not superseded until it has been searched for that.
func (f *File) isSuperseded(v *Version) bool {
	isAtAPlace := slices.ContainsFunc(f.Places, func(p Place) bool { return p.content == v.content })
	if isAtAPlace || v == f.newest() || v.damaged || !v.clean {
		return false
	}
	if f.Role.IsTranscript() {
		return v.Covered && v != f.Best()
	}
	return (f.Role == transcript.Opaque || f.Role == transcript.Label) && len(v.summary.rare().related) == 0
}

// dropSuperseded takes the older of f's superseded versions out of the catalog.
func (f *File) dropSuperseded() {
	var kept []*Version
	superseded := 0
	for _, v := range slices.Backward(f.Versions) {
		if f.isSuperseded(v) {
			if superseded++; superseded > keptSuperseded {
				f.abridged = true
				continue
			}
		}
		kept = append(kept, v)
	}
	slices.Reverse(kept)
	f.Versions = kept
}

// EveryVersion lists, oldest first, f's Versions and the superseded ones that it lacks. Every byte
// that the archive has of f is in one of them. If f has been rewritten often, this reads the commits.
func (a *Archive) EveryVersion(f *File) ([]*Version, error) {
	if !f.abridged {
		return f.Versions, nil
	}
	changes, err := a.changesOfAbridged()
	if err != nil {
		return nil, err
	}
	listed := map[objects.ID]bool{} // or the start of one that is
	for _, v := range f.Versions {
		listed[v.content] = true
	}
	for _, change := range changes[f.key()] {
		listed[change.Extends] = true
	}
	versions := slices.Clone(f.Versions)
	for _, change := range slices.Backward(changes[f.key()]) {
		if listed[change.Content] {
			continue
		}
		listed[change.Content] = true
		v, err := a.versionOf(change)
		if err != nil {
			return nil, err
		}
		v.Covered = f.Role.IsTranscript()
		versions = append(versions, v)
	}
	slices.SortStableFunc(versions, func(a, b *Version) int { return a.Time.Compare(b.Time) })
	return versions, nil
}

// changesOfAbridged returns the changes of the files that lack some versions. It reads the commits only once.
func (a *Archive) changesOfAbridged() (map[FileKey][]datedChange, error) {
	a.assembling.Lock()
	defer a.assembling.Unlock()
	if a.derived.abridgedChanges != nil {
		return a.derived.abridgedChanges, nil
	}
	commits, err := a.Commits()
	if err != nil {
		return nil, err
	}
	a.derived.abridgedChanges = changesByFile(commits, func(key FileKey) bool {
		f := a.catalog.file(key)
		return f != nil && f.abridged
	})
	return a.derived.abridgedChanges, a.Err()
}
