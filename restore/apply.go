package restore

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"scrollback/internal/source"
)

// writers is how many files are written at once. It is well above the cores, since each mostly waits for the disk.
const writers = 12

// A job is a step that changes the disk.
type job struct {
	*Step
	outcome *Outcome
	target  *target
}

// jobs lists the steps that have one of the actions and have not failed.
func (r *run) jobs(actions ...Action) []job {
	var jobs []job
	for _, outcome := range r.outcomes {
		for _, step := range outcome.Steps {
			if outcome.Err == nil && step.Err == nil && slices.Contains(actions, step.Action) {
				jobs = append(jobs, job{step, outcome, r.targetOf(outcome)})
			}
		}
	}
	return jobs
}

// dirsToChange lists the config directories in which the plan changes something.
func (r *run) dirsToChange() []string {
	var dirs []string
	for _, j := range r.jobs(Create, Extend, Replace, Mend, Remove) {
		if !slices.Contains(dirs, j.target.Dir) {
			dirs = append(dirs, j.target.Dir)
		}
	}
	return dirs
}

// apply carries out the plan, and returns once its changes are durable.
func (r *run) apply() error {
	if err := r.checkOwners(); err != nil {
		return err
	}
	unlock, err := source.Lock(r.dirsToChange())
	if err != nil {
		return err
	}
	defer unlock()
	rewrites := r.jobs(Replace, Mend, Remove)
	if err := r.safeguard(rewrites); err != nil {
		return err
	}
	if err := r.setAside(rewrites); err != nil {
		return err
	}
	r.writeFiles()
	// The new files must be durable before the copies that they supersede go.
	if err := r.syncTargets(); err != nil {
		return err
	}
	for _, j := range r.jobs(Remove) {
		j.remove()
	}
	if err := r.syncTargets(); err != nil {
		return err
	}
	if len(rewrites) == 0 && !slices.ContainsFunc(r.outcomes, func(o *Outcome) bool { return o.moved }) {
		return nil // the next snapshot notes that the files are back
	}
	return r.commit(r.record)
}

func (r *run) syncTargets() error {
	for _, t := range r.targets {
		if err := t.writer.Sync(); err != nil {
			return fmt.Errorf("what was restored may not survive a power cut: %w", err)
		}
	}
	return nil
}

// writeFiles carries out the steps that write. A session that is being moved or recovered has its
// transcripts written first, and if that fails, the rest of it stays as it is.
func (r *run) writeFiles() {
	isWhole := func(o *Outcome) bool { return o.moved || r.Recover }
	goesFirst := func(j job) bool { return isWhole(j.outcome) && j.isTranscript() }
	r.writeAll(slices.DeleteFunc(r.jobs(Create, Extend, Replace, Mend), func(j job) bool { return !goesFirst(j) }))
	for _, o := range r.outcomes {
		if isWhole(o) && o.transcriptFailed() {
			o.Steps = slices.DeleteFunc(o.Steps, func(step *Step) bool { return !step.isTranscript() })
		}
	}
	r.writeAll(slices.DeleteFunc(r.jobs(Create, Extend, Replace, Mend), goesFirst))
}

// writeAll writes the jobs' files. They get fresh mtimes, or the client's next sweep would delete them again, in their
// original order, by which the client lists them.
func (r *run) writeAll(jobs []job) {
	slices.SortStableFunc(jobs, func(a, b job) int { return a.version.ModTime.Compare(b.version.ModTime) })
	var done, total int64
	for _, j := range jobs {
		total += j.Size
	}
	var mu sync.Mutex // guards done, and keeps the calls of Progress apart
	var group errgroup.Group
	group.SetLimit(writers)
	now := time.Now()
	for i, j := range jobs {
		mtime := now.Add(-time.Duration(len(jobs)-1-i) * time.Millisecond)
		group.Go(func() error {
			j.Err = r.write(j, mtime)
			mu.Lock()
			defer mu.Unlock()
			done += j.Size
			if r.Progress != nil {
				r.Progress(done, total)
			}
			return nil
		})
	}
	_ = group.Wait() // each job keeps its own error
}

// write writes one job's file, unless the disk has changed since the plan was made.
func (r *run) write(j job, mtime time.Time) error {
	if j.rows != nil {
		return j.describe(r.importRows(j))
	}
	file := source.NewFile{
		Path:       j.Path,
		Executable: j.version.Mode&0o100 != 0,
		ModTime:    mtime,
		Fill: func(w io.Writer) error {
			return j.writeMoved(w, func(w io.Writer) error { return r.writeContent(w, j.Step) })
		},
	}
	return j.describe(j.target.writer.Write(file, j.plannedStamp()))
}

func (r *run) writeContent(w io.Writer, step *Step) error {
	switch {
	case step.log != nil:
		_, err := w.Write(step.log.content)
		return err
	case step.repair != nil:
		buffered := bufio.NewWriterSize(w, 256<<10)
		return errors.Join(step.repair.write(buffered), buffered.Flush())
	}
	return r.archive.Copy(w, step.version)
}

// remove deletes a superseded copy. It keeps it if the file that was to take its place could not be written.
func (j job) remove() {
	if slices.ContainsFunc(j.outcome.Steps, func(s *Step) bool { return s.Err != nil && s.file == j.file }) {
		j.Action = Keep
		return
	}
	j.Err = j.describe(j.target.writer.Remove(j.Path, j.plannedStamp()))
}

// plannedStamp returns the stamp that the job's file had when the plan was made, or the zero Stamp if there was none.
func (j job) plannedStamp() source.Stamp {
	if j.existing == nil {
		return source.Stamp{}
	}
	return source.Stamp(j.existing.Stamp)
}

// describe adds the job's path to err, which may be nil.
func (j job) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", filepath.Join(j.target.Dir, j.Path), err)
}
