package restore

import (
	"fmt"
	"path"
	"slices"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/osutil"
	"scrollback/internal/source"
)

// planFile adds to outcome the step that restores f, and those that remove the copies which it supersedes.
func (r *run) planFile(outcome *Outcome, t *target, f *archive.File, place placement) {
	v, err := r.point.Version(f)
	if v == nil && err == nil || osutil.IsFinderFile(path.Base(f.Key)) { // earlier releases archived those
		return
	}
	if _, isDatabase := t.client.(source.Database); isDatabase && err == nil {
		r.planRows(outcome, t, f, v, place.moved)
		return
	}
	step := &Step{Path: place.path(r.pathOf(t, f, v)), Action: Create, Err: err, file: f, version: v}
	at, allowed := t.locate(step.Path)
	if !allowed {
		step.Err = fmt.Errorf("%q is not a path that %s uses", step.Path, t.client.Title())
	}
	if mover, ok := t.client.(source.Mover); ok && place.moved {
		step.moving = &lineMove{func(line []byte) []byte { return mover.MoveLine(at, line, place.moveDir) }}
	}
	var superseded []archive.Found
	for _, found := range t.copiesWithKeys(at.Key, f.Key) {
		// The client may have compressed or converted a transcript, or moved it to its own archive.
		sameTranscript := found.Role == transcript.Main && found.Key == at.Key && found.Folder == at.Folder
		switch {
		case sameTranscript && r.lost[f] && found.Whole != at.Whole:
			superseded = append(superseded, found)
		case step.existing == nil && (found.Path == step.Path || sameTranscript):
			step.existing = &found
			step.Path = found.Path
		case place.moved && found.Folder != at.Folder:
			superseded = append(superseded, found)
		}
	}
	superseded = t.spareLinked(step, superseded)
	if r.claim(t, step.Path) {
		if step.Err == nil {
			step.Size = v.Size
			step.Err = r.decide(t, step)
		}
		outcome.Steps = append(outcome.Steps, step)
	}
	for _, found := range superseded {
		if r.claim(t, found.Path) {
			outcome.Steps = append(outcome.Steps, &Step{Path: found.Path, Action: Remove, file: f, existing: &found})
		}
	}
}

// claim reports whether path has no step yet, and notes that it has one now.
func (r *run) claim(t *target, path string) bool {
	key := placeKey{t.Dir, path}
	free := !r.planned[key]
	r.planned[key] = true
	return free
}

// pathOf returns the archived path to which version v of f goes: the file's latest, if that suits the version's form.
func (r *run) pathOf(t *target, f *archive.File, v *archive.Version) string {
	path := r.archive.Latest(f).Path
	if v == nil {
		return path
	}
	if at, _ := t.client.Locate(path); at.Whole != v.Whole {
		path = v.Path
	}
	if converter, ok := t.client.(source.LineConverter); ok && v.Whole && r.mustJoin(t, f, v) {
		return converter.LinesPath(path)
	}
	return path
}

// mustJoin reports whether recovering f takes more than its version v: when what remains on disk has turns of its own,
// or when v is a file that the client began again, and so lacks the start of the conversation.
func (r *run) mustJoin(t *target, f *archive.File, v *archive.Version) bool {
	if !r.lost[f] || v.Lacks == 0 {
		return false
	}
	started, _ := v.Span()
	return len(t.copiesOf(f)) > 0 || slices.ContainsFunc(f.Versions, func(other *archive.Version) bool {
		_, ended := other.Span()
		return !ended.IsZero() && ended.Before(started)
	})
}

// decide compares the disk with the archive, and sets the step's action.
func (r *run) decide(t *target, step *Step) error {
	joining := r.mustJoin(t, step.file, step.version)
	if step.existing != nil && step.existing.Whole != step.version.Whole && !joining {
		step.Action = Keep // the client has converted it
		return nil
	}
	relation, isUnmoved, err := r.compare(step)
	if err != nil {
		return err
	}
	repairing := joining || r.Repair && step.file.Role.IsTranscript() && !step.version.Whole
	if repairing {
		step.repair, err = r.planRepair(step.file, step.version, joining)
		if err != nil {
			return err
		}
	}
	// A recovery, or a repair of the whole history, takes in the transcript on disk, so replacing that loses nothing.
	mayReplace := r.Force || isUnmoved || r.lost[step.file] || repairing && r.point == nil
	switch {
	case step.repair != nil && (mayReplace || relation == archive.Same || relation == archive.Shorter):
		step.Action = Mend
		step.Lost = step.repair.lost
		step.Repairs = step.repair.changes
	case step.existing == nil:
		step.Action = Create
	case relation == archive.Same || relation == archive.Longer:
		step.Action = Keep
	case relation == archive.Shorter:
		step.Action = Extend
	default:
		step.Action = Replace
		if !mayReplace {
			return fmt.Errorf("%s %w", step.existing.Abs(), ErrDiverged)
		}
	}
	return nil
}

// compare returns how the file on disk stands to what the step would write. It also reports whether
// the file is that, or the start of it, with the directories not yet moved. To replace such a file loses nothing.
func (r *run) compare(step *Step) (relation archive.Relation, isUnmoved bool, err error) {
	relation, err = r.relation(step)
	if err != nil || step.moving == nil || step.existing == nil {
		return relation, false, err
	}
	isUnmoved = relation == archive.Same || relation == archive.Shorter
	relation, err = r.relationWhenMoved(step)
	return relation, isUnmoved, err
}

// relation returns how the file on disk stands to the step's version. No file at all counts as Shorter.
func (r *run) relation(step *Step) (archive.Relation, error) {
	relation := archive.Shorter
	if step.existing == nil {
		return relation, nil
	}
	err := step.existing.Use(func(in archive.Input) (err error) {
		relation, err = r.archive.Relate(in.Content, step.version)
		return err
	})
	return relation, err
}

// spareLinked returns the superseded copies without any that is the step's own destination, seen through a link.
func (t *target) spareLinked(step *Step, superseded []archive.Found) []archive.Found {
	return slices.DeleteFunc(superseded, func(found archive.Found) bool {
		if !source.SameFile(t.Dir, step.Path, found.Path) {
			return false
		}
		if step.existing == nil { // a directory on the way is the link, so the file is in place already
			step.existing = &found
			step.Path = found.Path
		}
		return true
	})
}
