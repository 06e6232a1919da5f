package restore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
)

var errOnlyPrompts = errors.New("only its prompts are known, from the client's history: " +
	"its transcript was deleted before it could be archived")

// plan opens the archive in dir and works out what a restore would do. It changes nothing. What the earlier plan,
// if there is one, took for lost stays lost, so that archiving what remains of it cannot call off its recovery.
func plan(dir string, options Options, earlier *run) (*run, error) {
	a, err := archive.Open(dir)
	if err != nil {
		return nil, err
	}
	r := &run{
		Options: options,
		archive: a,
		policy:  admission.LoadPolicy(a),
		targets: map[archive.Source]*target{},
		planned: map[placeKey]bool{},
		lost:    map[*archive.File]bool{},
		wasLost: map[archive.FileKey]bool{},
	}
	if earlier != nil {
		for f := range earlier.lost {
			r.wasLost[keyOf(f)] = true
		}
	}
	if err := r.planAll(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return r, nil
}

func (r *run) planAll() error {
	point, err := r.archive.At(r.At)
	if err != nil {
		return err
	}
	r.point = point
	sessions, err := r.chooseSessions()
	if err != nil {
		return err
	}
	for _, s := range sessions {
		if outcome := r.planSession(s); outcome != nil {
			r.outcomes = append(r.outcomes, outcome)
		}
	}
	if r.All && !r.Gone {
		r.planLoose()
	} else {
		r.planSessionLogs()
	}
	return nil
}

// chooseSessions returns the sessions that IDs names, followed by any without which those do not resume. With no IDs
// it returns all.
func (r *run) chooseSessions() ([]*archive.Session, error) {
	if len(r.IDs) == 0 {
		return r.archive.Sessions(), nil
	}
	var chosen []*archive.Session
	add := func(s *archive.Session) {
		if !slices.Contains(chosen, s) {
			chosen = append(chosen, s)
		}
	}
	for _, id := range r.IDs {
		named, err := r.archive.Resolve(id)
		if err != nil {
			return nil, err
		}
		add(named.Session)
	}
	for i := 0; i < len(chosen); i++ { // the list grows meanwhile
		s := chosen[i]
		if _, inherits := clients.Named(s.Client).(clients.Inheritor); !inherits || s.ForkedFrom == "" {
			continue
		}
		if parent, err := r.archive.Resolve(s.ForkedFrom); err == nil {
			add(parent.Session)
		}
	}
	return chosen, nil
}

// planSession plans the restore of one session. It returns nil for one that was not asked for by name and has nothing
// to restore.
func (r *run) planSession(s *archive.Session) *Outcome {
	named := len(r.IDs) > 0
	outcome := &Outcome{Session: s, Client: s.Client, Project: cmp.Or(r.ProjectDir, s.Project)}
	nothingToRestore := func(why error) *Outcome {
		if !named {
			return nil
		}
		outcome.Err = why
		return outcome
	}
	files := slices.DeleteFunc(slices.Clone(s.Files), isPrompts)
	if len(files) == 0 {
		return nothingToRestore(errOnlyPrompts)
	}
	t, err := r.targetFor(cmp.Or(s.Transcript, files[0]))
	if err != nil {
		outcome.Err = err
		return outcome
	}
	outcome.ConfigDir = t.Dir
	if r.Gone || r.Recover {
		isGone := r.noteLost(t, s, files)
		if r.Gone && !isGone {
			return nil
		}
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
			r.planFile(outcome, t, f, samePath)
		}
	}
	if len(outcome.Steps) == 0 {
		return nothingToRestore(fmt.Errorf("it had not been archived yet at version %s", r.At))
	}
	outcome.Err = cmp.Or(r.refusal(t, outcome, named), r.protectUnarchivable(t, outcome))
	return outcome
}

func isPrompts(f *archive.File) bool { return f.Role == transcript.Prompts }

func samePath(path string) string { return path }

// noteLost marks the transcripts of s that are to be recovered, and reports whether the client has lost the session.
// One with no transcript is lost if none of its files is on disk.
func (r *run) noteLost(t *target, s *archive.Session, files []*archive.File) bool {
	if s.Transcript == nil {
		return s.Listed() && !slices.ContainsFunc(files, func(f *archive.File) bool { return len(t.copiesOf(f)) > 0 })
	}
	lost := r.archive.LostParts(s, t.copiesOf)
	if r.point != nil {
		return len(lost) > 0
	}
	isGone := false
	for _, f := range s.Parts {
		if slices.Contains(lost, f) || r.wasLost[keyOf(f)] {
			r.lost[f] = true
			isGone = true
		}
	}
	return isGone
}

func keyOf(f *archive.File) archive.FileKey { return archive.FileKey{Client: f.Client, Key: f.Key} }

// refusal returns why nothing of a session may be touched, or nil.
func (r *run) refusal(t *target, outcome *Outcome, named bool) error {
	hasWork := slices.ContainsFunc(outcome.Steps, func(step *Step) bool { return step.Action != Keep })
	switch process := t.running[outcome.Session.ID]; {
	case process.Alive && (hasWork || named) && process.PID == 0:
		return fmt.Errorf("%w: end it first", ErrRunning)
	case process.Alive && (hasWork || named):
		return fmt.Errorf("%w in process %d, according to %s: end it first", ErrRunning, process.PID, process.Entry)
	case process.Unknown && hasWork && !r.Force:
		return fmt.Errorf("%w, for all that can be seen from here: %s may belong to a client in a container or on "+
			"another system. If that has ended, use `scrollback restore --force`", ErrRunning, process.Entry)
	}
	for _, step := range outcome.Steps {
		if step.file == outcome.Session.Transcript && errors.Is(step.Err, ErrDiverged) {
			return step.Err
		}
	}
	return nil
}

// refiler returns a function that says where each of a session's paths belongs now: under the project asked for, or
// else with the transcript.
func (r *run) refiler(t *target, s *archive.Session) func(string) string {
	if r.ProjectDir != "" {
		folder := t.client.Folder(r.ProjectDir)
		if filer, ok := t.client.(clients.Filer); ok {
			folder = filer.FolderIn(t.Dir, r.ProjectDir)
		}
		return func(path string) string { return t.client.Refile(path, folder) }
	}
	folder := s.Folder
	former := map[string]bool{} // the folders in which the transcript has lain
	if s.Transcript != nil {
		for _, p := range s.Transcript.Places {
			former[t.folderOf(p.Path)] = true
		}
		copies := t.copiesOf(s.Transcript)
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

// planLoose plans the files that belong to no session, and all prompt logs, with one outcome for each target.
func (r *run) planLoose() {
	outcomes := map[*target]*Outcome{}
	outcomeFor := func(f *archive.File) *Outcome {
		t, err := r.targetFor(f)
		if outcomes[t] == nil {
			outcomes[t] = &Outcome{Client: f.Client, Err: err}
			if err == nil {
				outcomes[t].ConfigDir = t.Dir
			}
			r.outcomes = append(r.outcomes, outcomes[t])
		}
		return outcomes[t]
	}
	for _, f := range r.archive.Loose() {
		if isPrompts(f) {
			continue
		}
		if outcome := outcomeFor(f); outcome.Err == nil {
			r.planFile(outcome, r.targetOf(outcome), f, samePath)
		}
	}
	var logs logPlanner
	for _, f := range r.archive.Files() {
		if !isRestorablePrompts(f) {
			continue
		}
		if outcome := outcomeFor(f); outcome.Err == nil {
			logs.add(r, outcome, f)
		}
	}
	logs.finish(r)
	for _, outcome := range outcomes {
		_ = r.protectUnarchivable(r.targetOf(outcome), outcome) // each loose file stands alone
	}
}
