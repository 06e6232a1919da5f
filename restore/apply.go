package restore

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"scrollback/archive"
	"scrollback/objects"
)

// writers is well above the cores, since each spends most of its time waiting for the disk.
const writers = 12

// A job is a step that changes the disk.
type job struct {
	*Step
	outcome *Outcome
	target  *target
}

func (r *run) jobs(actions ...Action) []job {
	var jobs []job
	for _, outcome := range r.outcomes {
		for _, step := range outcome.Steps {
			if outcome.Err == nil && step.Err == nil && slices.Contains(actions, step.Action) {
				jobs = append(jobs, job{step, outcome, r.targets[archive.Source{Client: outcome.Client, Dir: outcome.ConfigDir}]})
			}
		}
	}
	return jobs
}

// archiveCopies archives whatever the disk has of the sessions.
func (r *run) archiveCopies() error {
	var copies []archive.Found
	for _, outcome := range r.outcomes {
		for _, step := range outcome.Steps {
			if step.existing != nil && (step.Action == Remove || r.Repair && step.file.Role.IsTranscript()) {
				copies = append(copies, *step.existing)
			}
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return r.commit(func(w *archive.Writer) error { return addAll(w, copies) })
}

func (r *run) commit(add func(*archive.Writer) error) error {
	if err := r.archive.Close(); err != nil {
		return err
	}
	w, err := archive.Lock(r.archive.Dir())
	if err != nil {
		return err
	}
	if err = add(w); err == nil {
		err = w.Commit()
	}
	return errors.Join(err, w.Close())
}

func addAll(w *archive.Writer, files []archive.Found) error {
	for _, file := range files {
		if err := file.Use(func(in archive.Input) error { _, err := w.Add(in); return err }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) apply() error {
	unlock, err := r.lockTargets()
	if err != nil {
		return err
	}
	defer unlock()
	overwrites := r.jobs(Replace, Mend, Remove)
	if err := r.safeguard(overwrites); err != nil {
		return err
	}
	r.writeAll(r.jobs(Create, Extend, Replace, Mend))
	for _, j := range r.jobs(Remove) {
		if !slices.ContainsFunc(j.outcome.Steps, func(s *Step) bool { return s.Err != nil && s.file == j.file }) {
			j.Err = j.remove()
		} else {
			j.Action = Keep
		}
	}
	if len(overwrites) == 0 && r.ProjectDir == "" {
		return nil
	}
	return r.commit(r.record)
}

// lockTargets keeps two restores from sharing a temporary file. It locks the
// directory itself, so as to leave nothing behind.
func (r *run) lockTargets() (unlock func(), err error) {
	var dirs []string
	for _, j := range r.jobs(Create, Extend, Replace, Mend, Remove) {
		dirs = append(dirs, j.target.Dir)
	}
	slices.Sort(dirs)
	var held []*os.File
	unlock = func() {
		for _, dir := range held {
			_ = dir.Close() // nothing was written
		}
	}
	var seen []fs.FileInfo
	for _, path := range slices.Compact(dirs) {
		if err := os.MkdirAll(path, 0o700); err != nil {
			unlock()
			return nil, err
		}
		info, statErr := os.Stat(path)
		dir, err := os.Open(path)
		if statErr != nil || err != nil || slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue // the writes will say what is wrong
		}
		held, seen = append(held, dir), append(seen, info)
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX) // some network file systems cannot lock a directory
	}
	return unlock, nil
}

// safeguard archives what the jobs would destroy, and reads it back.
func (r *run) safeguard(jobs []job) error {
	var doomed []archive.Found
	for _, j := range jobs {
		if j.existing != nil {
			doomed = append(doomed, *j.existing)
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	return r.commit(func(w *archive.Writer) error {
		if err := errors.Join(addAll(w, doomed), w.Commit()); err != nil {
			return err
		}
		for _, j := range jobs {
			if j.existing != nil {
				if err := w.ReadBack(j.existing.Source, j.existing.Path); err != nil {
					j.Err = fmt.Errorf("%s stays, because the archive's copy of it cannot be read: %w", j.existing.Abs(), err)
				}
			}
		}
		return nil
	})
}

// record tells the archive where the sessions lie now, and what they hold.
func (r *run) record(w *archive.Writer) error {
	for _, j := range r.jobs(Create, Extend, Replace, Mend, Remove) {
		var err error
		// A copy in a directory that is no source must not pass for the client's.
		if j.Action != Remove && slices.Contains(r.Sources, j.target.Source) {
			err = addAll(w, []archive.Found{{Source: j.target.Source, Path: j.Path}})
		} else if j.existing != nil && j.Action != Extend {
			err = w.Vanished(j.file, archive.Place{Dir: j.target.Dir, Path: j.Path})
		}
		if err != nil {
			return err
		}
	}
	for _, o := range r.outcomes {
		inSource := slices.Contains(r.Sources, archive.Source{Client: o.Client, Dir: o.ConfigDir})
		if o.Err == nil && o.Session != nil && inSource && r.ProjectDir != "" && o.Session.Project != r.ProjectDir {
			w.Refile(o.Session, r.ProjectDir)
		}
	}
	return nil
}

// writeAll gives the files fresh mtimes, or the client's next sweep would
// delete them again, and keeps their order, by which the client lists them.
func (r *run) writeAll(jobs []job) {
	slices.SortStableFunc(jobs, func(a, b job) int { return a.version.ModTime.Compare(b.version.ModTime) })
	var (
		group       errgroup.Group
		mu          sync.Mutex
		done, total int64
	)
	for _, j := range jobs {
		total += j.Size
	}
	group.SetLimit(writers)
	now := time.Now()
	for i, j := range jobs {
		group.Go(func() error {
			j.Err = j.write(now.Add(time.Duration(i-len(jobs)+1)*time.Millisecond), func(w io.Writer) error {
				if j.repair == nil {
					return r.archive.Copy(w, j.version)
				}
				buffered := bufio.NewWriterSize(w, 256<<10)
				return errors.Join(j.repair.write(buffered), buffered.Flush())
			})
			mu.Lock()
			defer mu.Unlock()
			if done += j.Size; r.Progress != nil {
				r.Progress(done, total)
			}
			return nil
		})
	}
	_ = group.Wait() // each job keeps its own error
}

// write makes the file appear whole or not at all.
func (j job) write(mtime time.Time, fill func(io.Writer) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", filepath.Join(j.target.Dir, j.Path), err)
		}
	}()
	dir, err := j.target.openDir(j.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(j.Path)
	// The name is the same each time, so that the next try clears what a crash left.
	temporary := archive.TemporaryPrefix + objects.Sum([]byte(name)).Short()
	_ = dir.Remove(temporary) // usually there is none
	file, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|j.version.Mode&0o100)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = errors.Join(dir.Chtimes(temporary, mtime, mtime), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = j.stillAsPlanned(dir, name)
	}
	if err == nil {
		err = dir.Rename(temporary, name)
	}
	if err != nil {
		_ = dir.Remove(temporary) // the first error is the one that matters
		return err
	}
	return syncDir(dir)
}

func (j job) stillAsPlanned(dir *os.Root, name string) error {
	if j.existing != nil && !j.existing.Unchanged() {
		return errors.New("it changed during the restore; try again")
	}
	if _, err := dir.Lstat(name); j.existing == nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(errors.New("something else is in its place; move that away and try again"), err)
	}
	return nil
}

func (j job) remove() error {
	dir, err := j.target.openDir(j.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(j.Path)
	if err := j.stillAsPlanned(dir, name); err != nil {
		return fmt.Errorf("%s: %w", j.existing.Abs(), err)
	}
	if err := errors.Join(dir.Remove(name), syncDir(dir)); err != nil {
		return err
	}
	// The session's emptied directories go too; the project's stays. Rmdir never takes a link or a file.
	for parent := filepath.Dir(j.Path); filepath.Base(parent) != j.existing.Folder && parent != "."; parent = filepath.Dir(parent) {
		if syscall.Rmdir(filepath.Join(j.target.Dir, parent)) != nil {
			break
		}
	}
	return nil
}

func syncDir(dir *os.Root) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
