package archive

import (
	"slices"

	"scrollback/internal/parallel"
	"scrollback/objects"
)

// The catalog marks each version that is known to be clean: to hold no value that a rule
// matches. That is so if its commit says that it was cleaned by the present rules, or if it has
// been searched since the rules last changed. A Writer cleans all others before it does anything else.

// setClean records whether a version of f is known to be clean.
func (w *Writer) setClean(f *File, v *Version, clean bool) {
	if v.clean != clean {
		v.clean = clean
		w.catalog.touch(f)
		w.builder.unsaved = true
	}
	if !clean {
		w.catalog.cleaningDue = true
	}
}

// reuseCleanMarks copies from an earlier catalog the marks that still hold. The files that have been
// redacted since lose all their marks, so that their versions are read back.
func (c *catalog) reuseCleanMarks(old *catalog, newlyRedacted []FileKey) {
	if len(c.redactions.list) == 0 {
		return
	}
	if c.redactions.Digest() == old.redactions.Digest() {
		for known := range old.eachFile {
			for _, was := range known.Versions {
				if v := c.file(known.key()).version(was.content); v != nil {
					v.clean = was.clean
				}
			}
		}
	}
	for _, key := range newlyRedacted {
		for _, v := range c.file(key).Versions {
			v.clean = false
		}
	}
}

// redactedInUnseen returns the files that have redacted versions in those of commits that the catalog has not seen.
func (c *catalog) redactedInUnseen(commits []*Commit) (files []FileKey) {
	for _, commit := range commits {
		if c.hasSeen(commit) {
			continue
		}
		for _, change := range commit.replacedChanges() {
			files = append(files, change.key())
		}
	}
	return files
}

// enforceRules replaces every version that holds a redacted value. The collector then has to erase the old ones.
//
// New versions are not marked as clean, so the next round reads them back, and
// finds nothing to change. Only values that overlap each other can take more rounds.
func (w *Writer) enforceRules() error {
	const mostRounds = 8
	for round := 1; w.catalog.cleaningDue; round++ {
		suspects, err := w.filesToClean()
		if err != nil {
			return err
		}
		replaced := false
		if round < mostRounds {
			if replaced, err = w.cleanFiles(suspects); err != nil {
				return err
			}
		}
		if !replaced {
			for f := range suspects {
				for _, v := range f.Versions {
					w.setClean(f, v, true)
				}
			}
			w.catalog.cleaningDue = false
			w.builder.unsaved = true
		}
	}
	return nil
}

// filesToClean searches the versions that are not marked as clean, and marks those that are. It returns
// the other files, and those that have had Replacements: two machines may have cleaned a version and its start differently.
func (w *Writer) filesToClean() (map[*File]bool, error) {
	h, err := w.readHistory()
	if err != nil {
		return nil, err
	}
	replaced := map[FileKey]bool{}
	for _, c := range h.commits {
		for _, change := range c.replacedChanges() {
			replaced[change.key()] = true
		}
	}
	suspects := map[*File]bool{}
	searches, err := w.searchesOf(func(v *Version) bool { return !v.clean })
	if err != nil {
		return nil, err
	}
	searches = slices.DeleteFunc(searches, func(s valueSearch) bool {
		if replaced[s.file.key()] {
			suspects[s.file] = true
		}
		return suspects[s.file]
	})
	for s := range parallel.Map(slices.Values(searches), w.searchFor(w.catalog.redactions.Set())) {
		switch {
		case s.err != nil && !cannotBeCleaned(s.err):
			return nil, s.err
		case s.err != nil || s.tally.Total().Copies > 0:
			suspects[s.file] = true
		default:
			w.setClean(s.file, s.version, true)
		}
	}
	return suspects, w.Err()
}

// cleanFiles stores the cleaned form of every version of files, and commits a
// Replacement for each change whose content that alters. It reports whether there was any.
func (w *Writer) cleanFiles(files map[*File]bool) (replaced bool, err error) {
	if len(files) == 0 {
		return false, nil
	}
	h, err := w.readHistory()
	if err != nil {
		return false, err
	}
	keys := map[FileKey]bool{}
	for f := range files {
		keys[f.key()] = true
	}
	var replacements []Replacement
	for key, changes := range changesByFile(h.commits, func(key FileKey) bool { return keys[key] }) {
		cleaned, err := w.newFileCleaner(key, changes).run()
		if err != nil {
			return false, err
		}
		for _, change := range changes {
			if r := cleaned[change.Content]; r.Content != change.Content && r.Content != (objects.ID{}) {
				replacements = append(replacements, r.of(change))
			}
		}
	}
	return len(replacements) > 0, w.commitReplacements(replacements, nextRank(h.commits))
}

// of returns r as the Replacement for a change.
func (r Replacement) of(change datedChange) Replacement {
	r.Commit = change.commit.ID
	for i := range change.commit.Changes {
		if &change.commit.Changes[i] == change.Change {
			r.Change = i
		}
	}
	return r
}

// commitReplacements commits replacements, whose objects are stored or queued.
func (w *Writer) commitReplacements(replacements []Replacement, rank uint64) error {
	const mostInCommit = 100_000 // which must fit in one object
	for some := range slices.Chunk(replacements, mostInCommit) {
		w.next.Redaction = &Redaction{Rank: rank, Replacements: some}
		if err := w.Commit(); err != nil {
			return err
		}
	}
	return nil
}

// suspectAgain marks the versions of files as not known to be clean, and saves that.
// A repair calls it first, since the bytes that it finds may hold a value that was redacted while they were lost.
func (w *Writer) suspectAgain(files scope) error {
	if len(w.RedactionRules()) == 0 {
		return nil
	}
	for _, f := range w.Files() {
		if files.includes(f.key()) {
			for _, v := range f.Versions {
				w.setClean(f, v, false)
			}
		}
	}
	return w.builder.save()
}
