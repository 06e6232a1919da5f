//go:build faults && linux

package faults

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// A scenario sets up a world, and returns the run to disturb in it.
type scenario struct {
	name    string
	prepare func(*world) job
}

var (
	firstSnapshot      = scenario{"first-snapshot", prepareFirstSnapshot}
	laterSnapshot      = scenario{"later-snapshot", prepareLaterSnapshot}
	compactingSnapshot = scenario{"compacting-snapshot", prepareCompactingSnapshot}
	hourlySnapshot     = scenario{"hourly-snapshot", prepareHourlySnapshot}
	forget             = scenario{"forget", prepareForget}
	redact             = scenario{"redact", prepareRedact}
	pullRedaction      = scenario{"pull-redaction", preparePullRedaction}
	pull               = scenario{"pull", preparePull}
	pullRemoval        = scenario{"pull-removal", preparePullRemoval}
	push               = scenario{"push", preparePush}
	pushRemoval        = scenario{"push-removal", preparePushRemoval}
	restore            = scenario{"restore", prepareRestore}
)

// A job is one run of the program, and what it promises.
type job struct {
	args []string

	// checkKept tests what must hold wherever the run stopped: nothing older was lost.
	checkKept func() error
	// checkDone tests what must hold once the run has reported success.
	checkDone func() error
	// rerun is the next ordinary run. If it is nil, that is the same command again.
	rerun func() error
}

// checkAftermath tests a machine after a run was disturbed, and then after the next ordinary run.
//
// A command that reads can itself finish what a writer left, and so hide a writer
// that cannot. The trials therefore differ in which comes first.
func (j job) checkAftermath(m machine, succeeded, readFirst bool) error {
	if succeeded {
		if err := j.checkDone(); err != nil {
			return fmt.Errorf("the run reported success, but: %w", err)
		}
	} else if readFirst {
		if err := j.checkKept(); err != nil {
			return fmt.Errorf("before the next run: %w", err)
		}
	}
	rerun := j.rerun
	if rerun == nil {
		rerun = func() error { return m.run(j.args...) }
	}
	if err := rerun(); err != nil {
		return fmt.Errorf("the next run failed: %w", err)
	}
	if err := errors.Join(j.checkDone(), m.checkSound()); err != nil {
		return fmt.Errorf("after the next run: %w", err)
	}
	return nil
}

// archivingJob is a run that takes what this machine's archive restores from one state to another.
func archivingJob(w *world, before, after tree, args ...string) job {
	return job{
		args:      args,
		checkKept: func() error { return w.here.checkRestores(before, after) },
		checkDone: func() error { return w.here.checkRestores(after) },
	}
}

func prepareFirstSnapshot(w *world) job {
	w.writeSessions(w.here)
	j := archivingJob(w, nil, w.state(), "snapshot")
	j.checkKept = func() error { return nil } // there was no archive, and there may be none yet
	// Install takes a snapshot, and without it `status` has a reason of its own to complain.
	j.rerun = func() error { return w.here.run("install", "--no-hooks") }
	return j
}

func prepareLaterSnapshot(w *world) job {
	w.useForAWhile(w.here)
	before := w.state()
	w.workOn(w.here)
	return archivingJob(w, before, w.state(), "snapshot")
}

// prepareCompactingSnapshot takes snapshots until one merges the store's tables, and then undoes that one.
func prepareCompactingSnapshot(w *world) job {
	countTables := func() int {
		tables, err := filepath.Glob(filepath.Join(w.here.archiveDir(), "store", "*.sst"))
		must(w.t, err)
		return len(tables)
	}
	w.useForAWhile(w.here)
	for range 100 {
		before := w.state()
		w.turn(w.here, liveSession, "go on")
		saved, err := saveTemplate(w.here.home)
		must(w.t, err)
		tables := countTables()
		w.run(w.here, "snapshot")
		if countTables() < tables {
			must(w.t, saved.reset())
			return archivingJob(w, before, w.state(), "snapshot")
		}
	}
	w.t.Fatal("no snapshot compacted the store")
	return job{}
}

// prepareHourlySnapshot returns the command that `install` schedules, which also checks the archive.
func prepareHourlySnapshot(w *world) job {
	j := prepareLaterSnapshot(w)
	j.args = []string{
		"snapshot", "--push", "--quiet", "--archive", w.here.archiveDir(), "--claude-dir", w.here.clientDir(),
	}
	return j
}

// removingJob is an archivingJob that must also leave no byte of the secret session.
func removingJob(w *world, before, after tree, args ...string) job {
	if w.checkSecretGone() == nil {
		w.t.Fatal("the search for forgotten bytes does not find them even before they are forgotten")
	}
	j := archivingJob(w, before, after, args...)
	j.checkDone = func() error {
		// The search goes first, because any run of the program might tidy up.
		return errors.Join(w.checkSecretGone(), w.here.checkRestores(after))
	}
	return j
}

func prepareForget(w *world) job {
	w.useForAWhile(w.here)
	before := w.state()
	w.dropSecret()
	j := removingJob(w, before, w.state(), "forget", "--yes", secretSession)
	// Either the next snapshot finishes the removal, or the session is still whole and can be forgotten.
	j.rerun = func() error {
		if err := w.here.run("snapshot"); err != nil {
			return err
		}
		restored, err := w.here.restoreAll()
		if err != nil || !maps.Equal(restored, before) {
			return err // checkDone judges any other state
		}
		return w.here.run(j.args...)
	}
	return j
}

// shareRemote leaves this machine with all that the other has pushed to an encrypted remote.
func shareRemote(w *world) {
	w.useForAWhile(w.other)
	w.run(w.other, "remote", "add", w.remote)
	w.run(w.other, "push")
	// This session is on no other machine, so a pull cannot make good its loss.
	const localSession = "eeeeeeee-0000-4000-8000-000000000005"
	w.turn(w.here, localSession, "a session of this machine")
	w.run(w.here, "install", "--no-hooks")
	must(w.t, os.Remove(filepath.Join(w.here.clientDir(), transcriptPath(localSession))))
	w.run(w.here, "snapshot")
	w.run(w.here, "clone", w.remote)
}

func preparePull(w *world) job {
	shareRemote(w)
	before := w.state()
	w.workOn(w.other)
	w.run(w.other, "snapshot")
	w.run(w.other, "push")
	return archivingJob(w, before, w.state(), "pull")
}

// preparePullRemoval has the other machine forget a session and then work on, so that one pull brings both.
func preparePullRemoval(w *world) job {
	shareRemote(w)
	before := w.state()
	w.run(w.other, "forget", "--yes", secretSession)
	w.dropSecret()
	w.workOn(w.other)
	w.run(w.other, "snapshot")
	w.run(w.other, "push")
	return removingJob(w, before, w.state(), "pull")
}

// backUp leaves this machine with a remote that is up to date. It is not
// encrypted, so that it can be searched, and cloned without deriving a key.
func backUp(w *world) {
	w.useForAWhile(w.here)
	w.run(w.here, "remote", "add", "--no-encryption", w.remote)
	w.run(w.here, "push")
}

// pushingJob is a push that takes what a new clone restores from one state to another.
func pushingJob(w *world, before, after tree) job {
	return job{
		args:      []string{"push"},
		checkKept: func() error { return errors.Join(w.checkClone(before, after), w.here.checkRestores(after)) },
		checkDone: func() error { return errors.Join(w.checkClone(after), w.here.checkRestores(after)) },
	}
}

func preparePush(w *world) job {
	backUp(w)
	before := w.state()
	w.workOn(w.here)
	w.run(w.here, "snapshot")
	return pushingJob(w, before, w.state())
}

func preparePushRemoval(w *world) job {
	backUp(w)
	before := w.state()
	w.run(w.here, "forget", "--yes", secretSession)
	w.dropSecret()
	if w.checkSecretGoneFromRemote() == nil {
		w.t.Fatal("the search for forgotten bytes does not find them on the remote even before the push")
	}
	j := pushingJob(w, before, w.state())
	checkPushed := j.checkDone
	j.checkDone = func() error { return errors.Join(w.checkSecretGoneFromRemote(), w.checkSecretGone(), checkPushed()) }
	return j
}

// prepareRestore leaves the client with the start of one transcript and nothing
// else, so that restore both extends a file and makes new directories.
func prepareRestore(w *world) job {
	w.useForAWhile(w.here)
	live := transcriptPath(liveSession)
	before := tree{live: w.written[live]}
	w.workOn(w.here)
	w.run(w.here, "snapshot")
	after := w.state()
	must(w.t, os.RemoveAll(w.here.clientDir()))
	w.appendTo(w.here, live, before[live])

	return job{
		args: []string{"restore", "--all"},
		checkKept: func() error {
			files, err := readTree(w.here.clientDir())
			if err != nil {
				return err
			}
			// Temporary files may be left until the next restore.
			maps.DeleteFunc(files, func(path, _ string) bool { return strings.Contains(path, ".scrollback-") })
			return files.checkMatches(before, after)
		},
		checkDone: func() error {
			files, err := readTree(w.here.clientDir())
			if err != nil {
				return err
			}
			return files.checkMatches(after)
		},
		// The snapshot shows `status` the restored files, which have new times.
		rerun: func() error { return errors.Join(w.here.run("restore", "--all"), w.here.run("snapshot")) },
	}
}
