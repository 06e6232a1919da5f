package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/remote"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
)

// unattended returns options under which nothing prompts or draws.
func unattended() (options remote.Options, err error) {
	text := strings.TrimSpace(os.Getenv("SCROLLBACK_TIMEOUT"))
	if text == "" {
		return options, nil
	}
	if options.Patience, err = time.ParseDuration(strings.ToLower(text)); err != nil || options.Patience <= 0 {
		return options, fmt.Errorf("$SCROLLBACK_TIMEOUT is %q, and must be a time with a unit, such as 90s or 5m", text)
	}
	return options, nil
}

// withRemote runs a verb that a person may be watching, and may interrupt.
func (a *app) withRemote(visit func(context.Context, remote.Options) error) error {
	options, err := unattended()
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	options.Attended = term.IsTerminal(os.Stdin) && term.IsTerminal(os.Stderr)
	bar, shown := term.NewProgress("", false), ""
	options.Progress = func(step string, done, total int) {
		if step != shown {
			bar.Clear()
			bar, shown = term.NewProgress(step, false), step
		}
		bar.Update(int64(done), int64(total))
	}
	err = visit(ctx, options)
	if bar.Clear(); err != nil && ctx.Err() != nil {
		return errors.New("interrupted; nothing is lost, and the same command goes on from there")
	}
	return adviseOnRemote(err)
}

// adviseOnRemote adds what to try.
func adviseOnRemote(err error) error {
	var advice string
	switch {
	case errors.Is(err, remote.ErrNoRemote):
		advice = "`scrollback remote add URL` sets one: a private, empty git repository."
	case errors.Is(err, remote.ErrEncrypted):
		advice = "Leave out --no-encryption."
	case errors.Is(err, remote.ErrNotEncrypted):
		advice = "If you set it up so, give --no-encryption. If not, someone has replaced it: do not use it."
	case errors.Is(err, remote.ErrUntrusted):
		advice = "Nothing of it was used. Undo the change there, or run `scrollback remote remove`, add the remote or a new one, and push."
	default:
		return err
	}
	return fmt.Errorf("%w\n%s", err, advice)
}

// fetchFromRemote is archive.RepairOptions.Fetch. A remote that cannot be
// reached does not stop the rest of a repair.
func (a *app) fetchFromRemote(lost []objects.ID, found func(content []byte) error) (storing error) {
	err := a.withRemote(func(ctx context.Context, options remote.Options) error {
		return remote.Recover(ctx, a.dir, options, lost, func(content []byte) error {
			storing = found(content)
			return storing
		})
	})
	if err != nil && storing == nil && !errors.Is(err, remote.ErrNoRemote) {
		warnf("not repaired from the remote: %v", err)
	}
	return storing
}

// syncAfterSnapshot is `snapshot --push`. A push pulls first, since it must
// know of every tombstone. With no remote it does nothing.
func (a *app) syncAfterSnapshot(ctx context.Context) error {
	options, err := unattended()
	if err != nil {
		return err
	}
	result, err := remote.Push(ctx, a.dir, options)
	if warnOfExchange(result); errors.Is(err, remote.ErrNoRemote) {
		return nil
	}
	return adviseOnRemote(err)
}

// pullBriefly gives a pull a few seconds before a resume, and warns if it fails. With no remote it does nothing.
func (a *app) pullBriefly() {
	const limit = 4 * time.Second
	ctx, cancel := context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("not done within %v", limit))
	defer cancel()
	result, err := remote.Pull(ctx, a.dir, remote.Options{})
	if warnOfExchange(result); err != nil && !errors.Is(err, remote.ErrNoRemote) {
		warnf("going on without other machines' latest turns: %v", err)
	}
}

// A backupStatus is what `status` says of the remote.
type backupStatus struct {
	URL         string    `json:"url"` // without credentials
	Unpushed    int       `json:"unpushed_commits"`
	LastPush    time.Time `json:"last_push,omitzero"`
	LastFailure time.Time `json:"last_failure,omitzero"` // zero once a later try has succeeded
	Failure     string    `json:"failure,omitempty"`
	// FailingSince is the time of the first failure since the last success.
	FailingSince time.Time `json:"failing_since,omitzero"`
}

func asBackupStatus(s remote.Status) *backupStatus {
	return &backupStatus{s.URL, s.Unpushed, s.LastPush, s.LastFailure, s.Failure, s.FailingSince}
}

// backupStatus returns nil if there is no remote. It does not use the network.
func (a *app) backupStatus(opened *archive.Archive) (*backupStatus, error) {
	status, err := remote.StatusOf(a.dir, opened.Heads())
	if errors.Is(err, remote.ErrNoRemote) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return asBackupStatus(status), nil
}
