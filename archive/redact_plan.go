package archive

import (
	"context"
	"errors"
	"io"
	"slices"

	"scrollback/internal/parallel"
	"scrollback/internal/redact"
	"scrollback/objects"
)

// A RedactionPlan is what Redact will change.
type RedactionPlan struct {
	// Files lists those that hold a value, or could not be read in full.
	Files []FileCopies

	rules    []redact.Rule
	earlier  string              // the digest of the rules that the archive had
	spotless map[objects.ID]bool // the contents that neither those nor the new rules match
}

// FileCopies is what one file holds of some values.
type FileCopies struct {
	File *File
	// Tally has, for each value, the most that any one version holds.
	Tally redact.Tally
	// Err says why some version cannot be cleaned in full, or is nil.
	Err error
}

// PlanRedact reads every version of every file, and finds the copies of the values that rules stand for.
// Progress, which may be nil, is told how many bytes have been read.
func (a *Archive) PlanRedact(ctx context.Context, rules []redact.Rule, progress func(done, total int64)) (*RedactionPlan, error) {
	plan := &RedactionPlan{rules: rules, earlier: a.catalog.redactions.Digest(), spotless: map[objects.ID]bool{}}
	searches, err := a.searchesOf(func(*Version) bool { return true })
	if err != nil {
		return nil, err
	}
	var done, total int64
	for _, s := range searches {
		total += s.version.Size
	}
	for s := range parallel.Map(slices.Values(searches), a.searchFor(redact.NewSet(rules))) {
		if s.err != nil && !cannotBeCleaned(s.err) {
			return nil, s.err
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		plan.add(s)
		if done += s.version.Size; progress != nil {
			progress(done, total)
		}
	}
	return plan, a.Err()
}

// add takes in a search that has ended. Those of one file come together.
func (p *RedactionPlan) add(s valueSearch) {
	if s.err == nil && len(s.tally) == 0 {
		p.spotless[s.version.content] = s.version.clean
		return
	}
	if len(p.Files) == 0 || p.Files[len(p.Files)-1].File != s.file {
		p.Files = append(p.Files, FileCopies{File: s.file, Tally: redact.Tally{}})
	}
	copies := &p.Files[len(p.Files)-1]
	copies.Tally.Raise(s.tally)
	if s.err != nil {
		copies.Err = s.err
	}
}

// Omit takes a rule out of the plan.
func (p *RedactionPlan) Omit(rule redact.Rule) {
	p.rules = slices.DeleteFunc(p.rules, func(other redact.Rule) bool { return other == rule })
}

// cannotBeCleaned reports whether err is a lasting fault of one version, rather than a failure to read it.
func cannotBeCleaned(err error) bool {
	return errors.Is(err, objects.ErrDamaged) || errors.Is(err, redact.ErrBrokenCompression)
}

// A valueSearch is the search of one version for the values of some rules.
type valueSearch struct {
	file    *File
	version *Version
	tally   redact.Tally
	err     error
}

// searchesOf lists a search for each version that wanted accepts, of the files of which it accepts one in the
// catalog. Those that the catalog has dropped as superseded are included, and are not marked as clean.
func (a *Archive) searchesOf(wanted func(*Version) bool) ([]valueSearch, error) {
	var searches []valueSearch
	for _, f := range a.Files() {
		if !slices.ContainsFunc(f.Versions, wanted) {
			continue
		}
		versions, err := a.EveryVersion(f)
		if err != nil {
			return nil, err
		}
		for _, v := range versions {
			if wanted(v) {
				searches = append(searches, valueSearch{file: f, version: v})
			}
		}
	}
	return searches, nil
}

// searchFor returns a function that carries out a search, and is safe for concurrent use.
func (a *Archive) searchFor(set *redact.Set) func(valueSearch) valueSearch {
	return func(s valueSearch) valueSearch {
		s.tally = redact.Tally{}
		if s.err = s.version.Err(); s.err == nil {
			_, s.err = io.Copy(io.Discard, set.File(&chunkReader{archive: a, chunks: s.version.chunks}, s.tally))
		}
		return s
	}
}

// Redact commits the plan's rules, takes their values out of every version, and erases the old bytes from the store
// and the caches. The plan may be from before the lock was taken: newer versions are cleaned too. If Redact is cut short
// after its first commit, the next Writer finishes the job.
func (w *Writer) Redact(plan *RedactionPlan) error {
	if err := w.Commit(); err != nil { // what was added before the rules must not pass for clean
		return err
	}
	planHolds := plan.earlier == w.catalog.redactions.Digest()
	fresh := slices.DeleteFunc(slices.Clone(plan.rules), func(r redact.Rule) bool { return slices.Contains(w.RedactionRules(), r) })
	if len(fresh) > 0 {
		w.next.Redaction = &Redaction{Rules: fresh}
	}
	if err := w.Commit(); err != nil {
		return err
	}
	for _, f := range w.Files() {
		for _, v := range f.Versions {
			w.setClean(f, v, planHolds && plan.spotless[v.content])
		}
	}
	return w.enforceTombstones()
}
