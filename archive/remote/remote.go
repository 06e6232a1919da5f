// Package remote backs an archive up to a git repository, through which
// several machines share it. docs/remote.md has the format and the threat model.
//
// It keeps four invariants. Nothing fetched is used before its signature and
// hashes are checked. A commit is sent with or after the objects that it needs.
// Every ref moves by compare-and-swap, from a state that this machine has read
// in full. The archive's writer lock is never held across the network.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/internal/durable"
	"scrollback/objects"
)

// formatVersion covers the repository, and the file state.json.
const formatVersion = 1

var (
	// ErrNoRemote means that the archive has no remote.
	ErrNoRemote = errors.New("no remote is set")
	// ErrUntrusted means that the repository is not as holders of the key left it.
	ErrUntrusted = errors.New("the remote has been altered or damaged")

	// errMoved means that another machine pushed meanwhile.
	errMoved = errors.New("other machines keep changing the remote; try again")
)

// Options says how to reach the remote. The zero value never prompts.
type Options struct {
	// Attended lets ssh and git's credential helpers ask a person.
	Attended bool
	// Patience is how long the server may be silent. The default is 30 seconds.
	Patience time.Duration
	// Progress, which may be nil, is told how far each step has come.
	Progress func(step string, done, total int)
}

// state is the file remote/state.json. Unlike the remoteIndex it is no cache: its
// heads are what shows that the remote was rolled back.
type state struct {
	Format int    `json:"format"`
	URL    string `json:"url"`
	Key    string `json:"key"` // an age identity, or noKey

	Heads  map[string]head   `json:"heads"`  // by ref
	Pushed map[string]uint64 `json:"pushed"` // each machine's last commit on the remote
	// Purged is the digest of the removals whose objects are known to be off the remote.
	Purged objects.ID `json:"scrubbed,omitzero"`
	// UpToDate says that at the last look at all commits, nothing was left to do but push newer ones.
	UpToDate bool `json:"settled,omitempty"`
	// Unsent lists objects that were damaged here when their commits were pushed.
	Unsent []objects.ID `json:"unsent,omitempty"`

	LastPush    time.Time `json:"last_push,omitzero"`
	LastPull    time.Time `json:"last_pull,omitzero"`
	LastFailure time.Time `json:"last_failure,omitzero"`
	Failure     string    `json:"failure,omitempty"`
	// FailingSince is the time of the first failure since the last success.
	FailingSince time.Time `json:"failing_since,omitzero"`
	PushFailed   bool      `json:"push_failed,omitempty"`
}

type head struct {
	Count  uint64 `json:"count"`
	Commit string `json:"commit"`
}

func stateDir(dir string) string  { return filepath.Join(dir, "remote") }
func statePath(dir string) string { return filepath.Join(stateDir(dir), "state.json") }

func readState(dir string) (*state, error) {
	data, err := os.ReadFile(statePath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoRemote
	} else if err != nil {
		return nil, err
	}
	var s state
	err = json.Unmarshal(data, &s)
	switch {
	case s.Format > formatVersion:
		return nil, fmt.Errorf("%s was written by a newer release: upgrade scrollback", statePath(dir))
	case err != nil || s.Format < 1 || s.URL == "" || s.Heads[rootRef].Count == 0:
		return nil, fmt.Errorf("%s is damaged: run `scrollback remote remove`, and add the remote again", statePath(dir))
	}
	s.correctTimes(time.Now().UTC())
	return &s, nil
}

// correctTimes drops the times that a wrong clock put in the future, so that
// they cannot outrank later events. A failure stays on record, dated now.
func (s *state) correctTimes(now time.Time) {
	const skew = time.Minute
	for _, success := range []*time.Time{&s.LastPush, &s.LastPull} {
		if success.After(now.Add(skew)) {
			*success = time.Time{}
		}
	}
	if s.LastFailure.After(now.Add(skew)) {
		s.LastFailure = now
	}
	// Earlier releases clear a failure without clearing FailingSince, and never set it.
	stale := s.FailingSince.Before(s.LastPush)
	if stale || s.FailingSince.IsZero() || s.FailingSince.After(s.LastFailure) {
		s.FailingSince = s.LastFailure
	}
}

// recordOutcome notes how a push or pull ended. A pull does not replace the
// failure of a push, which would hide that nothing is being backed up.
func (s *state) recordOutcome(push bool, err error, now time.Time) {
	if err == nil {
		s.LastPull = now
	}
	if s.PushFailed && !push {
		return
	}
	if err != nil {
		s.LastFailure = now
		s.Failure = err.Error()
		s.PushFailed = push
		if s.FailingSince.IsZero() {
			s.FailingSince = now
		}
		return
	}
	if push {
		s.LastPush = now
	}
	s.LastFailure = time.Time{}
	s.FailingSince = time.Time{}
	s.Failure = ""
	s.PushFailed = false
}

func (s *state) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(statePath(dir), append(data, '\n'))
}

// Status is what this machine knows of its remote.
type Status struct {
	URL       string // without credentials
	Encrypted bool
	Machines  int // that have pushed to it
	Unpushed  int // commits

	LastPush, LastPull time.Time
	LastFailure        time.Time // zero once a later try has succeeded
	Failure            string
	// FailingSince is the time of the first failure since the last success, or zero.
	FailingSince time.Time
}

// StatusOf compares the heads of the archive in dir with what was pushed. It does not use the network.
func StatusOf(dir string, heads map[string]uint64) (Status, error) {
	s, err := readState(dir)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		URL: git.Redact(s.URL), Encrypted: s.Key != noKey, Machines: len(s.Heads) - 1,
		LastPush: s.LastPush, LastPull: s.LastPull, LastFailure: s.LastFailure, Failure: s.Failure,
		FailingSince: s.FailingSince,
	}
	for machine, last := range heads {
		status.Unpushed += int(last - min(last, s.Pushed[machine]))
	}
	return status, nil
}

// Remove makes the archive in dir forget its remote and key. The repository stays as it is.
func Remove(ctx context.Context, dir string) error {
	if _, err := os.Stat(statePath(dir)); errors.Is(err, fs.ErrNotExist) {
		return ErrNoRemote
	}
	lock, err := takeLock(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	return os.RemoveAll(stateDir(dir))
}

// takeLock waits until no other process pushes or pulls. It comes before the writer lock.
func takeLock(ctx context.Context, dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Join(dir, "locks"), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "locks", "remote"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, errors.Join(fmt.Errorf("another push or pull is running: %w", err), lock.Close())
	}
	return lock, nil
}

// A Result is what a push or pull did, even one that failed part way.
type Result struct {
	Pulled archive.Adoption

	Pushed    int   // commits
	BytesSent int64 // in packs
	Rewritten int   // branches from which forgotten bytes were taken
	Unsent    int   // objects that are damaged here, and that the remote lacks
}

// A conn is one push, pull or repair.
type conn struct {
	dir      string
	state    *state
	keys     keys
	client   *git.Client
	progress func(step string, done, total int)
	index    *remoteIndex
	result   Result

	// As of the last pull:
	archive *archive.Archive
	commits []*archive.Commit
	partial bool // commits has just those that are not pushed, and none of them removes anything
	held    *objectSet

	ctx     context.Context
	session *git.Session // opened for a push, and not yet used
}

func newConn(ctx context.Context, dir string, s *state, options Options) (v *conn, err error) {
	v = &conn{ctx: ctx, dir: dir, state: s, progress: options.Progress, index: &remoteIndex{}}
	v.client = &git.Client{URL: s.URL, Interactive: options.Attended, Timeout: options.Patience}
	if options.Patience <= 0 {
		v.client.Timeout = 30 * time.Second
	}
	if v.progress == nil {
		v.progress = func(string, int, int) {}
	}
	v.keys, err = parseKey(s.Key)
	return v, err
}

// resume takes up from what the last conn knew.
func resume(ctx context.Context, dir string, options Options) (*conn, error) {
	s, err := readState(dir)
	if err != nil {
		return nil, err
	}
	v, err := newConn(ctx, dir, s, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", statePath(dir), err)
	}
	v.index = loadIndex(dir)
	return v, nil
}

func (v *conn) closeSession() {
	if v.session != nil {
		v.session.Close()
		v.session = nil
	}
}

// Pull brings in what other machines have pushed, and applies their tombstones.
func Pull(ctx context.Context, dir string, options Options) (Result, error) {
	return run(ctx, dir, options, false)
}

// Push pulls, sends every commit that the remote lacks, and takes what was
// forgotten out of every branch. If it is cut short, the next goes on from there.
func Push(ctx context.Context, dir string, options Options) (Result, error) {
	return run(ctx, dir, options, true)
}

func run(ctx context.Context, dir string, options Options, push bool) (Result, error) {
	if _, err := readState(dir); err != nil {
		return Result{}, err
	}
	lock, err := takeLock(ctx, dir)
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	v, err := resume(ctx, dir, options)
	if err != nil {
		return Result{}, err
	}
	verb, attempt := "pull from", func() error { return v.pull(git.Fetching) }
	if push {
		verb, attempt = "push to", v.push
	}
	s := v.state
	if err = v.retry(attempt); err != nil {
		err = fmt.Errorf("%s %s: %w", verb, git.Redact(s.URL), err)
	}
	if err == nil || !errors.Is(ctx.Err(), context.Canceled) {
		s.recordOutcome(push, err, time.Now().UTC())
	}
	return v.result, errors.Join(err, s.save(dir))
}

// retry runs attempt again for as long as it loses races with other machines, within reason.
func (v *conn) retry(attempt func() error) error {
	const tries = 10
	for try := 1; ; try++ {
		err := attempt()
		if v.closeSession(); !errors.Is(err, errMoved) || try == tries {
			return err
		}
		if err := v.pause(time.Duration(try) * 100 * time.Millisecond); err != nil {
			return err
		}
	}
}

// pause waits for a random part of longest, so that rivals fall out of step.
func (v *conn) pause(longest time.Duration) error {
	select {
	case <-v.ctx.Done():
		return context.Cause(v.ctx)
	case <-time.After(longest/4 + rand.N(longest*3/4)):
		return nil
	}
}

// remember makes the remoteIndex's tips the heads behind which the remote may never fall.
func (v *conn) remember() error {
	v.state.Heads = map[string]head{}
	for _, b := range v.index.branches {
		v.state.Heads[b.ref] = head{b.tip().count, b.tip().commit.String()}
	}
	if err := v.state.save(v.dir); err != nil {
		return err
	}
	return v.index.save(v.dir)
}
