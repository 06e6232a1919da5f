// Package remote backs an archive up to a git repository, through which
// several machines share it. docs/remote.md has the format and the threat model.
//
// The repository has a root branch, which holds the key, and a branch for each
// machine. Every git commit on them is signed (signed_commit.go). One on a
// machine's branch holds a bundle: an encrypted batch of the archive's objects
// and commits (bundle.go). This machine keeps no clone of the repository, only
// an index of what each bundle holds (index.go), and a little state (state.go).
//
// The package keeps four invariants:
//
//   - Nothing fetched is used before its signature and hashes are checked.
//   - An archive commit is sent with or after the objects that it needs.
//   - Every ref moves by compare-and-swap, from a value that this machine has read.
//   - The archive's writer lock is never held across the network.
package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
)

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
	// Waiting, which may be nil, is told of each wait that the host asks for.
	Waiting func(wait time.Duration, reason string)
}

// A Result is what a push or pull did, even one that failed part way.
type Result struct {
	Pulled archive.Adoption
	// Completed counts the objects that earlier pulls could not get, and this one did.
	Completed int
	// Damage describes each part of the remote that was found damaged, and passed over.
	Damage []string
	// Gaps counts the commits that the archive still lacks, although it has later
	// ones of the same machines. It is set only along with Damage.
	Gaps int

	Pushed    int   // commits
	BytesSent int64 // in packs
	Rewritten int   // branches from which forgotten bytes or damaged bundles were taken
	Unsent    int   // objects that are damaged here, and that the remote lacks
	// FormatRaised says that the remote now has a format that earlier releases refuse.
	FormatRaised bool
}

// Pull brings in what other machines have pushed, and applies their tombstones.
func Pull(ctx context.Context, dir string, options Options) (Result, error) {
	return run(ctx, dir, options, pulling, func(c *conn) error {
		return c.retry(func() error { return c.pull(git.Fetching) })
	})
}

// Push pulls, sends every commit that the remote lacks, and takes what was
// forgotten out of every branch. If it is cut short, the next goes on from there.
func Push(ctx context.Context, dir string, options Options) (Result, error) {
	return run(ctx, dir, options, pushing, (*conn).pushPastDamage)
}

// A direction says whether a run only reads the remote, or writes to it too. It words the run's errors.
type direction string

const (
	pulling direction = "pull from"
	pushing direction = "push to"
)

// run calls work under the remote's lock, and records how it ended.
func run(ctx context.Context, dir string, options Options, way direction, work func(*conn) error) (Result, error) {
	// The lock's file must not appear in a directory that has no remote.
	if _, err := readState(dir); err != nil {
		return Result{}, err
	}
	lock, err := takeLock(ctx, dir)
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	c, err := openConn(ctx, dir, options)
	if err != nil {
		return Result{}, err
	}
	c.locked = true
	err = work(c)
	if err != nil {
		err = fmt.Errorf("%s %s: %w", way, git.Redact(c.state.URL), err)
	}
	interrupted := err != nil && errors.Is(ctx.Err(), context.Canceled)
	if !interrupted {
		c.state.recordOutcome(way == pushing, err, time.Now().UTC())
	}
	return c.result, errors.Join(err, c.state.save(dir))
}
