// Package restore puts archived files back where their client looks for them. It never destroys a byte that the
// archive lacks, and never writes outside the config directory that it was given.
//
// A restore first plans a Step for each file (plan.go). It then archives what those steps would destroy and reads that
// back (safeguard.go), and only then writes (apply.go).
package restore

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/admission"
	"scrollback/internal/osutil"
	"scrollback/internal/pathmap"
)

// Options says what to restore, and how.
type Options struct {
	IDs  []string
	All  bool // every session, and the files that belong to none
	Gone bool // every session whose conversation the client has lost; it implies Recover
	At   string

	// Sources are the config directories in use. A session goes back to the one it came from, or else to the first of
	// its client.
	Sources []archive.Source
	// SourcePatterns have a glob for their Dir. A directory that matches one counts among Sources, even if it has gone.
	SourcePatterns []archive.Source

	To         string // an absolute config directory to use instead
	ProjectDir string // an absolute project directory to file the sessions under
	// Map is added to the mapping that is kept with the archive, and that every restore follows.
	Map []Mapping

	DryRun bool
	Force  bool // replace diverged files, once they are archived or else set aside
	Repair bool // write transcripts that the client resumes whole
	// Recover brings back a lost conversation even if a file remains in its place, such as a stub. That file is
	// archived first, and any new turns in it are kept after the old ones. It has no effect together with At.
	Recover bool

	// Check, if set, is shown the plan. If it fails, so does the restore, and nothing has been changed.
	Check func([]*Outcome) error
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

	moved bool // the session goes to another project
}

// transcriptFailed reports whether a step for one of the session's transcripts has failed.
func (o *Outcome) transcriptFailed() bool {
	return slices.ContainsFunc(o.Steps, func(step *Step) bool { return step.Err != nil && step.isTranscript() })
}

// A Step is what happens to one file.
type Step struct {
	Path   string // within the config directory
	Action Action
	Size   int64
	Err    error
	// Lost is how many bytes a repair had to leave out, because the archive's copy is damaged.
	Lost int
	// Repairs is what a step of action Mend changes.
	Repairs Repairs
	// SetAside is where the replaced file's bytes are kept instead of in the archive, which may not take them. It is a
	// path within the config directory, and is set only with Force.
	SetAside string
	// LeftOut is the key of the archived memory that did not follow its project, because the disk has another at Path.
	LeftOut string

	file     *archive.File
	version  *archive.Version
	existing *archive.Found // what the disk has at Path, or nil
	repair   *repair        // if set, it is written in place of version
	log      *mergedLog     // likewise
	rows     *importing     // set if the client imports it
	moving   *lineMove      // set if the directories in each line must change
}

func (s *Step) isTranscript() bool { return s.file.Role == transcript.Main }

// destroys reports whether the step does away with bytes on disk that its own content may lack.
func (s *Step) destroys() bool {
	return s.existing != nil && s.rows == nil && (s.Action == Replace || s.Action == Mend || s.Action == Remove)
}

// Action is what a Step does.
type Action string

// The actions.
const (
	Keep    Action = "keep"    // the disk has the same, or more
	Create  Action = "create"  // the disk has nothing
	Extend  Action = "extend"  // the disk has a prefix, or a prompt log that lacks some entries
	Replace Action = "replace" // the disk has something else, which is archived first
	Mend    Action = "repair"  // as Replace or Create, with repaired content
	Remove  Action = "remove"  // a copy that the restored file supersedes, which is archived first
)

// Errors that leave a file or session alone.
var (
	ErrDiverged = errors.New("differs from the archived version")
	ErrRunning  = errors.New("it is running")
)

// Run restores from the archive in dir. What goes wrong with one session or file is in its Outcome, and stops no other.
func Run(dir string, options Options) ([]*Outcome, error) {
	r, err := plan(dir, options, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.archive.Close() }() // it was only read
	if options.Check != nil {
		if err := options.Check(r.outcomes); err != nil {
			return nil, err
		}
	}
	if !options.DryRun {
		if err := r.checkOwners(); err != nil {
			return nil, err
		}
		if len(options.Map) > 0 {
			if err := r.mapping.Save(dir); err != nil {
				return nil, err
			}
		}
		// What is on disk may be newer than the archive, and must be part of what is merged or moved.
		if copies := r.copiesToTakeIn(); len(copies) > 0 {
			if err := r.archiveCopies(copies); err != nil {
				return nil, err
			}
			options.Map = nil // it has been saved
			replanned, err := plan(dir, options, r)
			if err != nil {
				return nil, err
			}
			r = replanned
		}
		if err := r.apply(); err != nil {
			return nil, err
		}
	}
	for _, outcome := range r.outcomes {
		r.addWarnings(outcome)
	}
	return r.outcomes, nil
}

// A run is the plan for one Run.
type run struct {
	Options
	archive  *archive.Archive
	point    *archive.Point // nil unless At is set
	policy   *admission.Policy
	mapping  pathmap.Map
	targets  map[archive.Source]*target
	outcomes []*Outcome
	planned  map[placeKey]bool             // the paths that have a step
	lost     map[*archive.File]bool        // the transcripts to recover
	wasLost  map[archive.FileKey]bool      // those that an earlier plan of this Run was to recover
	memory   map[folderKey][]*archive.File // made when first needed
}

type placeKey struct{ dir, path string }

// checkOwners fails if root would write to another user's directory, where that user could not read the files.
func (r *run) checkOwners() error {
	for _, dir := range r.dirsToChange() {
		if err := osutil.CheckOwner(dir); err != nil {
			return err
		}
	}
	return nil
}

// addWarnings sets the outcome's Loss and Caveat.
func (r *run) addWarnings(outcome *Outcome) {
	s := outcome.Session
	if s == nil || s.Transcript == nil {
		return
	}
	outcome.Loss = r.loss(outcome)
	if adviser, ok := clients.Named(outcome.Client).(clients.Adviser); ok && outcome.Caveat == "" {
		outcome.Caveat = adviser.Caveat(s.ID, r.archive.Latest(s.Transcript).Path, s.Ended)
	}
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
	case !r.isSource(source):
		source = r.Sources[first]
	}
	if r.targets[source] == nil {
		r.targets[source] = newTarget(r.archive, client, source)
	}
	return r.targets[source], nil
}

// targetOf returns the config directory of an outcome that has steps.
func (r *run) targetOf(outcome *Outcome) *target {
	return r.targets[archive.Source{Client: outcome.Client, Dir: outcome.ConfigDir}]
}
