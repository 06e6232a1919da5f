package hook

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/coalesce"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/snapshot"
)

const (
	// workerInputTime is how long the worker waits for the hook's input, which may never end.
	workerInputTime = 2 * time.Second
	// sessionInputTime is how much of that a snapshot waits. Without the input it looks at every session.
	sessionInputTime = 200 * time.Millisecond

	// A worker looks only at the sessions whose hooks have fired, unless no snapshot has looked at
	// everything for this long. It is shorter when a session starts, as the last may have crashed.
	walkInterval        = 15 * time.Minute
	walkIntervalAtStart = time.Minute

	// These are how long a worker waits for another to take up its request.
	snapshotPatience = 20 * time.Second
	pushPatience     = 10 * time.Minute
)

// A Worker does a hook's work. Nobody sees its output, so it reports to the archive's log.
type Worker struct {
	Hook
	// Flags are the hook's arguments, apart from the verb, the client and the two directories.
	Flags []string
	// Push brings the remote up to date, if there is one.
	Push func(context.Context) error
}

// Work takes snapshots until the hooks stop coming, and pushes at the end of a
// session. If another worker is already doing so, it leaves the job to that one.
func (w Worker) Work() {
	if w.Refusal != nil || slices.Contains(w.Flags, "--dry-run") {
		return
	}
	if !w.Installed && archive.Claim(w.Archive) != nil || !w.mayWrite() {
		return // there is nowhere to log, and `status` will say why
	}
	defer w.logPanic()
	w.markHook()
	for _, flag := range w.Flags {
		if !slices.Contains([]string{"--hook", "--push", "--quiet", "-q", "--json", "--rehash"}, flag) {
			w.logFailure(runlog.StepHook, fmt.Errorf("ignored the unknown argument %q", flag))
		}
	}
	if w.ConfigErr != nil {
		w.Log().RecordSnapshot(w.Sources, snapshot.Result{}, w.ConfigErr)
		return
	}
	_ = os.Chdir("/") // so that the project's disk can be unmounted

	input := sync.OnceValue(func() event {
		e, _ := within(workerInputTime, w.readEvent)
		if e.starts && w.walkIsDue(walkIntervalAtStart) {
			_ = w.Log().Unmark(runlog.Walked(w.Sources)) // which tells whichever worker is serving
		}
		return e
	})

	// Pushes have a queue of their own, so that a slow network delays no snapshot.
	var pushing sync.WaitGroup
	defer pushing.Wait()
	pushing.Go(func() { w.pushIfWanted(input()) })

	fired, _ := within(sessionInputTime, input)
	queue := coalesce.Queue{
		LockFile: w.lockFile("hook"),
		// The client often writes its last reply after the hook, so the worker looks again.
		Delays:   []time.Duration{200 * time.Millisecond, time.Second, 3 * time.Second, 8 * time.Second},
		Patience: snapshotPatience,
	}
	w.request(queue, fired, func(transcripts []string) { _ = w.snapshot(transcripts) })
}

// mayWrite reports false once the archive of an installed hook is not there.
func (w Worker) mayWrite() bool { return !w.Installed || archive.Exists(w.Archive) == nil }

// markHook notes that a hook has fired. It also corrects the marks of an
// installation that a wrong clock has dated in the future, since nothing else rewrites those.
func (w Worker) markHook() {
	log := w.Log()
	id := w.Site.Job(w.Job()).ID()
	_ = log.Mark(runlog.HookRan(id)) // a log that cannot be written must not stop a snapshot
	for _, part := range []runlog.Part{runlog.Hooks, runlog.Schedule} {
		if event := runlog.Installed(part, id); log.Has(event) && log.Last(event).IsZero() {
			_ = log.Mark(event)
		}
	}
}

// walkIsDue reports whether no snapshot has looked at every file within the last interval.
func (w Worker) walkIsDue(interval time.Duration) bool {
	return time.Since(w.Log().Last(runlog.Walked(w.Sources))) > interval
}

// snapshot archives the sessions that have these transcripts, or everything if that is due or the last snapshot failed.
func (w Worker) snapshot(transcripts []string) error {
	if !w.mayWrite() {
		return archive.ErrNoArchive
	}
	options := snapshot.Options{Sources: w.Sources, Rehash: slices.Contains(w.Flags, "--rehash")}
	if !w.walkIsDue(walkInterval) && !w.Log().Has(runlog.FailedSnapshot) {
		options.Transcripts = transcripts
	}
	result, err := snapshot.Take(context.Background(), w.Archive, options)
	w.Log().RecordSnapshot(w.Sources, result, err)
	return err
}

// pushIfWanted takes a snapshot and pushes, at the end of a session or if the flags ask for it.
func (w Worker) pushIfWanted(fired event) {
	defer w.logPanic()
	if !fired.ends && !slices.Contains(w.Flags, "--push") {
		return
	}
	job := func(transcripts []string) {
		if w.snapshot(transcripts) != nil {
			return
		}
		if err := w.Push(context.Background()); err != nil {
			w.logFailure(runlog.StepPush, err)
		}
	}
	delays := []time.Duration{time.Second}
	w.request(coalesce.Queue{LockFile: w.lockFile("hook-push"), Delays: delays, Patience: pushPatience}, fired, job)
}

// lockFile names the lock of a queue. Only workers that read the same sources share one.
func (w Worker) lockFile(queue string) string {
	name := fmt.Sprintf("%s-%08x", queue, crc32.ChecksumIEEE(fmt.Append(nil, w.Sources)))
	return filepath.Join(w.Archive, "locks", name)
}

// request has job done for the session whose hook has fired, here or by another worker.
// If the queue fails, or the other worker does not answer, it logs that and does the job itself.
func (w Worker) request(queue coalesce.Queue, fired event, job func(transcripts []string)) {
	sessions := newAgenda(queue.LockFile, slices.Max(queue.Delays))
	queue.Job = func() { job(sessions.next()) }
	err := sessions.add(fired.transcript)
	if err == nil {
		err = queue.Request()
	}
	if err == nil {
		err = queue.Watch()
	}
	if err == nil {
		return
	}
	if _, statErr := os.Stat(w.Archive); statErr == nil {
		w.logFailure(runlog.StepHook, err)
		queue.Job()
	}
}

func (w Worker) logFailure(step string, err error) {
	if w.mayWrite() {
		_ = w.Log().Fail(step, err) // there is nowhere else to say it
	}
}

// logPanic logs a panic as a failed snapshot. It must be deferred.
func (w Worker) logPanic() {
	if cause := recover(); cause != nil {
		w.Log().RecordSnapshot(w.Sources, snapshot.Result{}, fmt.Errorf("internal error: %v %s", cause, debug.Stack()))
	}
}
