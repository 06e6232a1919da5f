package restore

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// planSession returns nil for a session that was not asked for by name and has nothing to restore.
func (r *run) planSession(s *archive.Session) *Outcome {
	named := len(r.IDs) > 0
	outcome := &Outcome{Session: s, Client: s.Client, Project: cmp.Or(r.ProjectDir, s.Project)}
	files := slices.DeleteFunc(slices.Clone(s.Files), func(f *archive.File) bool { return f.Role == transcript.Prompts })
	if len(files) == 0 {
		if outcome.Err = errors.New("only its prompts are known, from the client's history: its transcript was deleted before it could be archived"); named {
			return outcome
		}
		return nil
	}
	t, err := r.targetFor(cmp.Or(s.Transcript, files[0]))
	if outcome.Err = err; err != nil {
		return outcome
	}
	outcome.ConfigDir = t.Dir
	if r.Gone && (!s.Listed() || slices.ContainsFunc(files, func(f *archive.File) bool {
		return (s.Transcript == nil || f == s.Transcript) && len(t.onDisk[f.Key]) > 0
	})) {
		return nil
	}
	refile := r.refiler(t, s)
	// Where two files would land on one path, the newer wins.
	slices.SortStableFunc(files, func(a, b *archive.File) int { return b.Best().Time.Compare(a.Best().Time) })
	for _, f := range files {
		r.planFile(outcome, t, f, refile)
	}
	for _, f := range s.Shared {
		// A project's label names the old directory, so it does not move with the session.
		if f.Role != transcript.Label || r.ProjectDir == "" {
			r.planFile(outcome, t, f, func(path string) string { return path })
		}
	}
	if len(outcome.Steps) == 0 {
		if outcome.Err = fmt.Errorf("it had not been archived yet at version %s", r.At); named {
			return outcome
		}
		return nil
	}
	outcome.Err = refusal(t, outcome, named)
	return outcome
}

// refusal returns why nothing of a session may be touched, or nil.
func refusal(t *target, outcome *Outcome, named bool) error {
	hasWork := slices.ContainsFunc(outcome.Steps, func(step *Step) bool { return step.Action != Keep })
	if pid, running := t.running[outcome.Session.ID]; running && (hasWork || named) {
		if pid == 0 {
			return fmt.Errorf("%w: end it first", ErrRunning)
		}
		return fmt.Errorf("%w in process %d: end it first", ErrRunning, pid)
	}
	for _, step := range outcome.Steps {
		if step.file == outcome.Session.Transcript && errors.Is(step.Err, ErrDiverged) {
			return step.Err
		}
	}
	return nil
}

// refiler returns where each of a session's paths belongs now: under the
// project asked for, or else with the transcript.
func (r *run) refiler(t *target, s *archive.Session) func(string) string {
	if r.ProjectDir != "" {
		folder := t.client.Folder(r.ProjectDir)
		if filer, ok := t.client.(clients.Filer); ok {
			folder = filer.FolderIn(t.Dir, r.ProjectDir)
		}
		return func(path string) string { return t.client.Refile(path, folder) }
	}
	folder, former := s.Folder, map[string]bool{}
	if s.Transcript != nil {
		for _, p := range s.Transcript.Places {
			former[t.folderOf(p.Path)] = true
		}
		copies := t.onDisk[s.Transcript.Key]
		if len(copies) > 0 && !slices.ContainsFunc(copies, func(f archive.Found) bool { return f.Folder == folder }) {
			folder = copies[0].Folder // the client has moved it
		}
	}
	return func(path string) string {
		if folder == "" || !former[t.folderOf(path)] {
			return path
		}
		return t.client.Refile(path, folder)
	}
}

func (r *run) planFile(outcome *Outcome, t *target, f *archive.File, refile func(string) string) {
	v, err := r.point.Version(f)
	if v == nil && err == nil {
		return
	}
	step := &Step{Path: r.archive.Latest(f).Path, Action: Create, Err: err, file: f, version: v}
	if at, _ := t.client.Locate(step.Path); v != nil && at.Whole != v.Whole {
		step.Path = v.Path
	}
	step.Path = refile(step.Path)
	at, allowed := t.locate(step.Path)
	if !allowed {
		step.Err = fmt.Errorf("%q is not a path that %s uses", step.Path, t.client.Title())
	}
	var strays []archive.Found
	for _, found := range t.copies(at.Key, f.Key) {
		if step.existing == nil && (found.Path == step.Path || found.Key == at.Key && found.Folder == at.Folder && found.Role == transcript.Main) {
			step.existing, step.Path = &found, found.Path
		} else if r.ProjectDir != "" && found.Folder != at.Folder {
			strays = append(strays, found)
		}
	}
	strays = t.resolveLinks(step, strays)
	if !r.planned[placeKey{t.Dir, step.Path}] {
		r.planned[placeKey{t.Dir, step.Path}] = true
		if step.Err == nil {
			step.Size, step.Err = v.Size, r.decide(step)
		}
		outcome.Steps = append(outcome.Steps, step)
	}
	for _, stray := range strays {
		if !r.planned[placeKey{t.Dir, stray.Path}] {
			r.planned[placeKey{t.Dir, stray.Path}] = true
			outcome.Steps = append(outcome.Steps, &Step{Path: stray.Path, Action: Remove, file: f, existing: &stray})
		}
	}
}

// decide compares the disk with the archive, and sets the step's action.
func (r *run) decide(step *Step) error {
	if step.existing != nil && step.existing.Whole != step.version.Whole {
		step.Action = Keep // the client has converted it
		return nil
	}
	relation := archive.Shorter
	if step.existing != nil {
		err := step.existing.Use(func(in archive.Input) (err error) {
			relation, err = r.archive.Relate(in.Content, step.version)
			return err
		})
		if err != nil {
			return err
		}
	}
	// A repair of the whole history has taken in the transcript on disk, so replacing that loses nothing.
	repairing := r.Repair && step.file.Role.IsTranscript() && !step.version.Whole
	mayReplace := r.Force || repairing && r.point == nil
	if repairing {
		var err error
		if step.repair, err = r.planRepair(step.file, step.version); err != nil {
			return err
		}
	}
	switch {
	case step.repair != nil && (mayReplace || relation == archive.Same || relation == archive.Shorter):
		step.Action, step.Lost = Mend, step.repair.lost
	case step.existing == nil:
	case relation == archive.Same || relation == archive.Longer:
		step.Action = Keep
	case relation == archive.Shorter:
		step.Action = Extend
	default:
		if step.Action = Replace; !mayReplace {
			return fmt.Errorf("%s %w", step.existing.Abs(), ErrDiverged)
		}
	}
	return nil
}

// resolveLinks keeps a move from removing the file to which its destination
// is only a link, and returns the strays that may go.
func (t *target) resolveLinks(step *Step, strays []archive.Found) []archive.Found {
	destination := filepath.Join(t.Dir, step.Path)
	linked, err := os.Stat(destination)
	if err != nil {
		return strays
	}
	return slices.DeleteFunc(strays, func(stray archive.Found) bool {
		info, err := os.Stat(stray.Abs())
		if err != nil || !os.SameFile(info, linked) {
			return false
		}
		if step.existing == nil { // a directory on the way is the link, so the file is in place already
			step.existing, step.Path = &stray, stray.Path
		}
		return true
	})
}
