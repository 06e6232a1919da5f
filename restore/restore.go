// Package restore puts archived files back where their client looks for them.
// It never destroys a byte that the archive lacks, and never writes outside
// the config directory that it was given.
package restore

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// Options says what to restore, and how.
type Options struct {
	IDs  []string
	All  bool // every session, and the files that belong to none
	Gone bool // every session whose transcript is missing
	At   string

	// Sources are the config directories in use. A session goes back to the one
	// it came from, or else to the first of its client.
	Sources    []archive.Source
	To         string // an absolute config directory to use instead
	ProjectDir string // an absolute project directory to file the sessions under

	DryRun bool
	Force  bool // replace diverged files, once they are archived
	Repair bool // write transcripts that the client resumes whole

	// Progress, if set, is told how many of the bytes to be written have been.
	Progress func(done, total int64)
}

// An Outcome is what happened to one session, or to one client's loose files.
type Outcome struct {
	Session   *archive.Session // nil for loose files
	Client    string
	ConfigDir string
	Project   string
	Steps     []*Step
	// Err is why the session was left alone as a whole.
	Err error
	// Loss says how much of its history the client will not see, if any.
	Loss string
	// Caveat is anything else that stands between the files and a resume.
	Caveat string
}

// A Step is what happens to one file.
type Step struct {
	Path   string // within the config directory
	Action Action
	Size   int64
	Err    error
	// Lost is how many bytes a repair had to leave out, because the archive's copy is damaged.
	Lost int

	file     *archive.File
	version  *archive.Version
	existing *archive.Found
	repair   *repair
}

// Action is what a Step does.
type Action string

// The actions.
const (
	Keep    Action = "keep"    // the disk has the same, or more
	Create  Action = "create"  // the disk has nothing
	Extend  Action = "extend"  // the disk has a prefix
	Replace Action = "replace" // the disk has something else, which is archived first
	Mend    Action = "repair"  // as Replace or Create, with repaired content
	Remove  Action = "remove"  // a copy under the session's former project, which is archived first
)

// Errors that leave a file or session alone.
var (
	ErrDiverged = errors.New("differs from the archived version")
	ErrRunning  = errors.New("it is running")
)

// Run restores from the archive in dir. What goes wrong with one session or
// file is in its Outcome, and stops no other.
func Run(dir string, options Options) ([]*Outcome, error) {
	r, err := plan(dir, options)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.archive.Close() }() // it was only read
	if !options.DryRun && (options.Repair || options.ProjectDir != "") {
		// What is on disk may be newer than the archive, and must be part of what is merged or moved.
		if err := r.archiveCopies(); err != nil {
			return nil, err
		}
		replanned, err := plan(dir, options)
		if err != nil {
			return nil, err
		}
		r = replanned
	}
	if !options.DryRun {
		if err := r.apply(); err != nil {
			return nil, err
		}
	}
	for _, outcome := range r.outcomes {
		if outcome.Session != nil && outcome.Session.Transcript != nil {
			outcome.Loss = r.loss(outcome)
			if adviser, ok := clients.Named(outcome.Client).(clients.Adviser); ok {
				outcome.Caveat = adviser.Caveat(outcome.Session.ID, r.archive.Latest(outcome.Session.Transcript).Path, outcome.Session.Ended)
			}
		}
	}
	return r.outcomes, nil
}

// A run is the plan for one Run.
type run struct {
	Options
	archive  *archive.Archive
	point    *archive.Point
	targets  map[archive.Source]*target
	outcomes []*Outcome
	planned  map[placeKey]bool
}

type placeKey struct{ dir, path string }

func plan(dir string, options Options) (*run, error) {
	a, err := archive.Open(dir)
	if err != nil {
		return nil, err
	}
	r := &run{Options: options, archive: a, targets: map[archive.Source]*target{}, planned: map[placeKey]bool{}}
	if err := r.planAll(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return r, nil
}

func (r *run) planAll() (err error) {
	if r.point, err = r.archive.At(r.At); err != nil {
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
	if r.All && !r.Gone {
		r.planLoose()
	}
	return nil
}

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
		t, err := r.archive.Resolve(id)
		if err != nil {
			return nil, err
		}
		add(t.Session)
	}
	for i := 0; i < len(chosen); i++ {
		if _, inherits := clients.Named(chosen[i].Client).(clients.Inheritor); inherits && chosen[i].ForkedFrom != "" {
			if parent, err := r.archive.Resolve(chosen[i].ForkedFrom); err == nil {
				add(parent.Session)
			}
		}
	}
	return chosen, nil
}

// targetFor returns the config directory to which f goes.
func (r *run) targetFor(f *archive.File) (*target, error) {
	client := clients.Named(f.Client)
	source := archive.Source{Client: f.Client, Dir: r.archive.Latest(f).Dir}
	first := slices.IndexFunc(r.Sources, func(s archive.Source) bool { return s.Client == f.Client })
	switch {
	case client == nil || first < 0:
		return nil, fmt.Errorf("this release does not know the client %q: upgrade scrollback", f.Client)
	case r.To != "":
		source.Dir = r.To
	case !slices.Contains(r.Sources, source):
		source = r.Sources[first]
	}
	if r.targets[source] == nil {
		r.targets[source] = newTarget(r.archive, client, source)
	}
	return r.targets[source], nil
}

func (r *run) planLoose() {
	outcomes := map[*target]*Outcome{}
	for _, f := range r.archive.Loose() {
		if f.Role == transcript.Prompts {
			continue
		}
		t, err := r.targetFor(f)
		if outcomes[t] == nil {
			outcomes[t] = &Outcome{Client: f.Client, Err: err}
			r.outcomes = append(r.outcomes, outcomes[t])
		}
		if err == nil {
			outcomes[t].ConfigDir = t.Dir
			r.planFile(outcomes[t], t, f, func(path string) string { return path })
		}
	}
}
