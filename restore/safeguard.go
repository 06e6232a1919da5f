package restore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
	"scrollback/internal/source"
)

// This file holds all that a restore writes to the archive. None of it goes past the rule of package admission.

// protectUnarchivable fails each step that would destroy bytes which the archive lacks and may not take. With Force,
// a step that replaces a file sets it aside instead. It returns a step's failure if the rest of the session must then
// stay too: when it is the transcript, or a move.
func (r *run) protectUnarchivable(t *target, outcome *Outcome) (ofSession error) {
	for _, step := range outcome.Steps {
		if step.Err != nil || !step.destroys() && !r.takesIn(step) {
			continue
		}
		if t.checker == nil {
			t.checker = r.policy.Scan(t.Source)
		}
		reason := t.checker.Check(*step.existing)
		if reason == nil || versionHolding(r.archive, step.file, *step.existing) != nil {
			continue
		}
		if !step.destroys() {
			outcome.Caveat = fmt.Sprintf("%s was not repaired, because its newer lines may not be archived: %v",
				step.existing.Abs(), reason)
			continue
		}
		if r.Force && step.Action != Remove {
			step.SetAside = asidePath(step.Path)
			continue
		}
		step.Err = unarchivableError(*step.existing, reason)
		if step.file.Role == transcript.Main || step.Action == Remove {
			ofSession = cmp.Or(ofSession, step.Err)
		}
	}
	return ofSession
}

func unarchivableError(file archive.Found, reason error) error {
	return fmt.Errorf("%s stays, because it has bytes that the archive lacks and may not take (%w); "+
		"`scrollback restore --force` sets such a file aside on disk and replaces it", file.Abs(), reason)
}

// asidePath returns a new name beside path, which neither the client nor a snapshot looks at.
func asidePath(name string) string {
	stamp := time.Now().UTC().Format("20060102T150405.000")
	return path.Join(path.Dir(name), source.TemporaryPrefix+"kept-"+path.Base(name)+"."+stamp)
}

// setAside copies each job's file on disk to its SetAside path, if it has one, and fails the job if it cannot.
func (r *run) setAside(jobs []job) error {
	for _, j := range jobs {
		if j.SetAside == "" {
			continue
		}
		copyFile := func(w io.Writer) error { return copyFound(w, *j.existing) }
		aside := source.NewFile{Path: j.SetAside, ModTime: time.Now(), Fill: copyFile}
		if err := j.target.writer.Write(aside, source.Stamp{}); err != nil {
			j.Err = fmt.Errorf("%s stays, because it could not be set aside: %w", j.existing.Abs(), err)
		}
	}
	return r.syncTargets()
}

// versionHolding returns a version of f that has all the bytes of a file on disk, or nil if none is known to.
func versionHolding(a *archive.Archive, f *archive.File, found archive.Found) *archive.Version {
	for _, v := range slices.Backward(f.Versions) {
		if v.Size < found.Stamp.Size {
			continue
		}
		var relation archive.Relation
		err := found.Use(func(in archive.Input) (err error) {
			relation, err = a.Relate(in.Content, v)
			return err
		})
		if err == nil && (relation == archive.Same || relation == archive.Shorter) {
			return v
		}
	}
	return nil
}

// takesIn reports whether the step's file on disk must be archived before planning is final, so that what is merged or
// moved includes it.
func (r *run) takesIn(step *Step) bool {
	if step.existing == nil || step.log != nil {
		return false
	}
	if step.rows != nil {
		return r.Repair || r.lost[step.file]
	}
	isRewritten := r.lost[step.file] || step.moving != nil
	return step.Action == Remove || r.Repair && step.file.Role.IsTranscript() || isRewritten && step.destroys()
}

// copiesToTakeIn lists the files on disk for which takesIn holds.
func (r *run) copiesToTakeIn() []archive.Found {
	var copies []archive.Found
	for _, outcome := range r.outcomes {
		for _, step := range outcome.Steps {
			if r.takesIn(step) {
				copies = append(copies, *step.existing)
			}
		}
	}
	return copies
}

// archiveCopies archives those of copies that are admitted. The next plan deals with the others.
func (r *run) archiveCopies(copies []archive.Found) error {
	return r.commit(func(w *guardedWriter) error {
		for _, found := range copies {
			if w.check(found) != nil {
				continue
			}
			if _, err := w.add(found); err != nil {
				return err
			}
		}
		return nil
	})
}

// safeguard makes sure that the archive can give back what the jobs would destroy, and fails each job where it cannot.
func (r *run) safeguard(jobs []job) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return !j.destroys() || j.SetAside != "" })
	if len(jobs) == 0 {
		return nil
	}
	return r.commit(func(w *guardedWriter) error {
		var added []job
		for _, j := range jobs {
			if reason := w.check(*j.existing); reason != nil {
				j.Err = w.checkAlreadyArchived(j, reason)
				continue
			}
			changed, err := w.add(*j.existing)
			if err != nil {
				return err
			}
			if changed && r.takesIn(j.Step) && r.point == nil { // the plan was made without its newest lines
				j.Err = fmt.Errorf("%s: it changed during the restore; try again", j.existing.Abs())
			}
			added = append(added, j)
		}
		if err := w.Commit(); err != nil {
			return err
		}
		for _, j := range added {
			if err := w.ReadBack(j.existing.Source, j.existing.Path); err != nil {
				j.Err = unreadableCopyError(*j.existing, err)
			}
		}
		return nil
	})
}

func unreadableCopyError(file archive.Found, err error) error {
	return fmt.Errorf("%s stays, because the archive's copy of it cannot be read: %w", file.Abs(), err)
}

// record tells the archive where the sessions lie now, and what they hold.
func (r *run) record(w *guardedWriter) error {
	for _, j := range r.jobs(Create, Extend, Replace, Mend, Remove) {
		var err error
		switch {
		case j.log != nil: // the next snapshot divides it
		case j.Action != Remove && r.isSource(j.target.Source):
			err = w.addRestored(j)
		case j.destroys():
			// A copy that was archived from a directory which is no source must not pass for the client's either.
			err = w.Vanished(j.file, archive.Place{Dir: j.target.Dir, Path: j.Path})
		}
		if err != nil {
			return err
		}
	}
	for _, o := range r.outcomes {
		if r.needsRefiling(o) {
			w.Refile(o.Session, o.Project)
		}
	}
	return nil
}

// A guardedWriter is an archive.Writer with the policy that holds while it has the lock.
type guardedWriter struct {
	*archive.Writer
	policy   *admission.Policy
	checkers map[archive.Source]*admission.Checker
	files    map[archive.FileKey]*archive.File // made when first needed
}

// commit runs change under the writer lock, and commits what it adds.
func (r *run) commit(change func(*guardedWriter) error) error {
	if err := r.archive.Close(); err != nil {
		return err
	}
	w, err := archive.Lock(r.archive.Dir())
	if err != nil {
		return err
	}
	err = change(&guardedWriter{
		Writer:   w,
		policy:   admission.LoadPolicy(w.Archive),
		checkers: map[archive.Source]*admission.Checker{},
	})
	if err == nil {
		err = w.Commit()
	}
	return errors.Join(err, w.Close())
}

// check returns why a file may not be archived, or nil.
func (w *guardedWriter) check(found archive.Found) error {
	if w.checkers[found.Source] == nil {
		w.checkers[found.Source] = w.policy.Scan(found.Source)
	}
	return w.checkers[found.Source].Check(found)
}

// add archives a file that check has admitted, and reports whether it has changed.
func (w *guardedWriter) add(found archive.Found) (changed bool, err error) {
	err = found.Use(func(in archive.Input) error {
		changed, err = w.Add(in)
		return err
	})
	return changed, err
}

// current returns f as the archive has it now, or nil if it has been forgotten since the plan was made.
func (w *guardedWriter) current(f *archive.File) *archive.File {
	if w.files == nil {
		w.files = map[archive.FileKey]*archive.File{}
		for _, each := range w.Files() {
			w.files[keyOf(each)] = each
		}
	}
	return w.files[keyOf(f)]
}

// checkAlreadyArchived fails unless the archive can give back the job's file on disk, which for reason it may not take.
func (w *guardedWriter) checkAlreadyArchived(j job, reason error) error {
	var v *archive.Version
	if f := w.current(j.file); f != nil {
		v = versionHolding(w.Archive, f, *j.existing)
	}
	if v == nil {
		return unarchivableError(*j.existing, reason)
	}
	if err := w.Copy(io.Discard, v); err != nil {
		return unreadableCopyError(*j.existing, err)
	}
	return nil
}

// addRestored archives the file that a job has written. One that is not admitted is recorded only while it is exactly
// an archived version, which adds its new place and no bytes.
func (w *guardedWriter) addRestored(j job) error {
	at, _ := j.target.client.Locate(j.Path)
	found := archive.Found{Source: j.target.Source, Location: at, Path: j.Path, Stamp: archive.Stamp{Size: j.Size}}
	if w.check(found) == nil {
		_, err := w.add(found)
		return err
	}
	if w.current(j.file) == nil {
		return nil
	}
	return found.Use(func(in archive.Input) error {
		relation, err := w.Relate(in.Content, j.version)
		if err != nil || relation != archive.Same {
			return err
		}
		if _, err := in.Content.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err = w.Add(in)
		return err
	})
}
