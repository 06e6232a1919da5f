package remote

import (
	"context"
	"errors"
	"os"
	"time"

	"scrollback/archive/remote/internal/git"
	"scrollback/internal/durable"
)

// Status is what this machine knows of its remote.
type Status struct {
	URL       string // without credentials
	Encrypted bool
	Machines  int // that have pushed to it
	Unpushed  int // commits
	// Bytes is the size of the backup, as of the last push or pull that moved something.
	Bytes int64
	// SizeLimit is how large its host, or else the strictest of the well-known hosts,
	// lets a repository grow. It is zero for a repository on this machine.
	SizeLimit int64

	LastPush, LastPull time.Time
	LastFailure        time.Time // zero once a later try has succeeded
	Failure            string
	// FailingSince is the time of the first failure since the last success, or zero.
	FailingSince time.Time
	// Damaged says that the repository was found damaged, and has not been seen
	// repaired. That counts as a failure, although pushes may still work.
	Damaged bool
}

// StatusOf compares the heads of the archive in dir with what was pushed. It does not use the network.
func StatusOf(dir string, heads map[string]uint64) (Status, error) {
	s, err := readState(dir)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		URL:          git.Redact(s.URL),
		Encrypted:    s.Key != noKey,
		Machines:     len(s.Heads) - 1, // all but the root
		Bytes:        s.Bytes,
		SizeLimit:    sizeLimit(s.URL),
		LastPush:     s.LastPush,
		LastPull:     s.LastPull,
		LastFailure:  s.LastFailure,
		Failure:      s.Failure,
		FailingSince: s.FailingSince,
		Damaged:      s.Damage != nil,
	}
	if status.Damaged && status.Failure == "" {
		status.Failure = "the remote is damaged: run `scrollback verify --remote --repair`"
		status.LastFailure = s.Damage.Since
		status.FailingSince = s.Damage.Since
	}
	for machine, last := range heads {
		status.Unpushed += int(last - min(last, s.Pushed[machine]))
	}
	return status, nil
}

// Remove makes the archive in dir forget its remote and key. The repository stays as it is.
func Remove(ctx context.Context, dir string) error {
	if _, err := readState(dir); errors.Is(err, ErrNoRemote) {
		return err
	}
	lock, err := takeLock(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := os.RemoveAll(stateDir(dir)); err != nil {
		return err
	}
	return durable.SyncDir(dir)
}
