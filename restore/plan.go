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
	if r.mapping, err = loadMapping(r.archive.Dir(), r.Map); err != nil {
		return err
	}
	sessions, err := r.chooseSessions()
	if err != nil {
		return err
	}
	for _, s := range sessions {
		if outcome := r.planSession(s); outcome != nil {
			r.outcomes = append(r.outcomes, outcome)
		}
	}
	if r.withLoose() {
		r.planLoose()
	} else {
		r.planSessionLogs()
	}
	return nil
}

// withLoose reports whether the files that belong to no session are restored too.
func (r *run) withLoose() bool { return r.All && !r.Gone }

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
	outcome := &Outcome{Session: s, Client: s.Client, Project: cmp.Or(r.ProjectDir, r.mapping.Apply(s.Project))}
	nothingToRestore := func(why error) *Outcome {
		if !named {
			return nil
		}
		outcome.Err = why
		return outcome
	}
	files := newestFirst(s.Files)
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
	place := r.placementOf(t, s)
	outcome.moved = place.moved
	for _, f := range files {
		r.planFile(outcome, t, f, place)
	}
	for _, f := range s.Shared {
		// A project's label names the old directory, so it does not move with the session.
		if f.Role != transcript.Label || !place.moved {
			r.planFile(outcome, t, f, placement{})
		}
	}
	if len(outcome.Steps) == 0 {
		return nothingToRestore(fmt.Errorf("it had not been archived yet at version %s", r.At))
	}
	if process := t.running[s.ID]; process.Unknown && named {
		outcome.Caveat = "it may still be open in a container or on another system, according to " + process.Entry
	}
	outcome.Err = cmp.Or(r.refusal(t, outcome, named), r.protectUnarchivable(t, outcome))
	// A restore of everything brings the memory with the other loose files.
	if place.moved && outcome.Err == nil && !r.withLoose() && (r.ProjectDir != "" || r.isNewIn(s, place)) {
		r.planMemory(outcome, t)
	}
	return outcome
}

// newestFirst returns files without the parts of prompt logs, in the order in which to plan them: where
// two would land on one path, the newer wins.
func newestFirst(files []*archive.File) []*archive.File {
	files = slices.DeleteFunc(slices.Clone(files), isPrompts)
	slices.SortStableFunc(files, func(a, b *archive.File) int { return b.Best().Time.Compare(a.Best().Time) })
	return files
}

func isPrompts(f *archive.File) bool { return f.Role == transcript.Prompts }

// noteLost marks the transcripts of s that are to be recovered, and reports whether the client has lost the session.
// One with no transcript is lost if none of its files is on disk.
func (r *run) noteLost(t *target, s *archive.Session, files []*archive.File) bool {
	if s.Transcript == nil || !s.Listed() {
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
	for _, f := range newestFirst(r.archive.Loose()) {
		if outcome := outcomeFor(f); outcome.Err == nil {
			r.planLooseFile(outcome, r.targetOf(outcome), f)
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
