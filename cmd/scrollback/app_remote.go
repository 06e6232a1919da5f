package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"scrollback/archive/remote"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
)

// This file holds what the verbs that reach the remote have in common.

// unattendedOptions returns options under which nothing prompts or draws.
func unattendedOptions() (remote.Options, error) {
	text := strings.TrimSpace(os.Getenv("SCROLLBACK_TIMEOUT"))
	if text == "" {
		return remote.Options{}, nil
	}
	timeout, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || timeout <= 0 {
		return remote.Options{},
			fmt.Errorf("$SCROLLBACK_TIMEOUT is %q, and must be a time with a unit, such as 90s or 5m", text)
	}
	return remote.Options{Patience: timeout}, nil
}

// withRemote calls work for a person who may be watching: it draws a progress
// bar, allows prompts on a terminal, ends at a signal, and adds advice to an error.
func (a *app) withRemote(work func(context.Context, remote.Options) error) error {
	options, err := unattendedOptions()
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	options.Attended = term.IsTerminal(os.Stdin) && term.IsTerminal(os.Stderr)
	bar := term.NewProgress("", false)
	var shownStep string
	options.Progress = func(step string, done, total int) {
		if step != shownStep {
			bar.Clear()
			bar = term.NewProgress(step, false)
			shownStep = step
		}
		bar.Update(int64(done), int64(total))
	}
	options.Waiting = func(wait time.Duration, reason string) {
		bar.Clear()
		warnf("waiting %v, since %s", max(wait.Round(time.Second), time.Second), reason)
	}
	err = work(ctx, options)
	bar.Clear()
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted; nothing is lost, and the same command goes on from there")
	}
	return adviseOnRemote(err)
}

// adviseOnRemote adds to an error a line that says what to try, if there is one for it.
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
		advice = "Nothing of it was used. Undo the change there, " +
			"or run `scrollback remote remove`, add the remote or a new one, and push."
	default:
		return err
	}
	return fmt.Errorf("%w\n%s", err, advice)
}

// fetchFromRemote gives a repair the lost objects that the remote has. It is an
// archive.RepairOptions.Fetch. A remote that cannot be reached is only a warning,
// so that it does not stop the rest of the repair.
func (a *app) fetchFromRemote(lost []objects.ID, found func(content []byte) error) error {
	var storeErr error
	err := a.withRemote(func(ctx context.Context, options remote.Options) error {
		return remote.Recover(ctx, a.dir, options, lost, func(content []byte) error {
			storeErr = found(content)
			return storeErr
		})
	})
	if err != nil && storeErr == nil && !errors.Is(err, remote.ErrNoRemote) {
		warnf("not repaired from the remote: %v", err)
	}
	return storeErr
}

// syncAfterSnapshot pulls and pushes without prompting, for `snapshot --push` and
// the hook. With no remote it does nothing.
func (a *app) syncAfterSnapshot(ctx context.Context) error {
	options, err := unattendedOptions()
	if err != nil {
		return err
	}
	result, err := remote.Push(ctx, a.dir, options)
	warnOfExchange(result)
	if errors.Is(err, remote.ErrNoRemote) {
		return nil
	}
	a.warnOfRedactedOnDisk()
	return adviseOnRemote(err)
}

// pullBriefly gives a pull a few seconds before a resume, and warns if it fails. With no remote it does nothing.
func (a *app) pullBriefly() {
	const limit = 4 * time.Second
	ctx, cancel := context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("not done within %v", limit))
	defer cancel()
	result, err := remote.Pull(ctx, a.dir, remote.Options{})
	warnOfExchange(result)
	if err != nil && !errors.Is(err, remote.ErrNoRemote) {
		warnf("going on without other machines' latest turns: %v", err)
	}
}

// hasRemote reports whether the archive has a remote whose state can be read.
func (a *app) hasRemote() bool {
	_, err := remote.StatusOf(a.dir, nil)
	return err == nil
}
