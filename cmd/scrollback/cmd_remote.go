package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"scrollback/archive"
	"scrollback/archive/remote"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type remoteCmd struct {
	Add    remoteAddCmd    `cmd:"" help:"Start a backup in an empty repository, or join one that is there."`
	Show   remoteShowCmd   `cmd:"" default:"withargs" help:"Show the remote, and what is not yet pushed."`
	Remove remoteRemoveCmd `cmd:"" help:"Forget the remote and its key. The repository stays as it is."`
}

type remoteAddCmd struct{ setupFlags }

func (remoteAddCmd) Help() string {
	return "All is encrypted, paths and host names too. " +
		"The passphrase is needed once on each machine, and nothing can be read without it. " +
		"It comes from --passphrase-file, else $SCROLLBACK_PASSPHRASE, else a prompt."
}

func (c *remoteAddCmd) Run(a *app) error {
	return a.withRemote(func(ctx context.Context, options remote.Options) error {
		started, err := c.add(ctx, a, false, options)
		if err != nil {
			return err
		}
		status, err := a.remoteStatus()
		if err != nil {
			return err
		}
		url := term.Line(status.URL)
		switch {
		case !started:
			a.out.Printf("joined the backup in %s\n", url)
			a.out.Printf("`scrollback push` sends this machine's sessions and brings in the others'.\n")
			return nil
		case status.Encrypted:
			a.out.Printf("started an encrypted backup in %s\n", url)
			a.out.Printf("Keep the passphrase away from this machine: nothing can be recovered without it.\n")
		default:
			a.out.Printf("started a backup in %s\n", url)
		}
		a.out.Printf("`scrollback push` sends the archive.\n")
		return nil
	})
}

type remoteShowCmd struct{ jsonFlag }

type remoteJSON struct {
	URL          string    `json:"url"` // without credentials
	Unpushed     int       `json:"unpushed_commits"`
	LastPush     time.Time `json:"last_push,omitzero"`
	LastFailure  time.Time `json:"last_failure,omitzero"` // zero once a later try has succeeded
	Failure      string    `json:"failure,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	Encrypted    bool      `json:"encrypted"`
	Machines     int       `json:"machines"`
	LastPull     time.Time `json:"last_pull,omitzero"`
	Bytes        int64     `json:"bytes"`
}

func (c *remoteShowCmd) Run(a *app) error {
	status, err := a.remoteStatus()
	if err != nil {
		return adviseOnRemote(err)
	}
	if !c.JSON {
		printRemoteStatus(a, status)
		return nil
	}
	a.out.JSON(remoteJSON{
		URL:          status.URL,
		Unpushed:     status.Unpushed,
		LastPush:     status.LastPush,
		LastFailure:  status.LastFailure,
		Failure:      status.Failure,
		FailingSince: status.FailingSince,
		Encrypted:    status.Encrypted,
		Machines:     status.Machines,
		LastPull:     status.LastPull,
		Bytes:        status.Bytes,
	})
	return nil
}

func printRemoteStatus(a *app, status remote.Status) {
	row := func(name, value string) { a.out.Printf("%-12s%s\n", name, term.Line(value)) }
	moment := func(t time.Time) string {
		if t.IsZero() {
			return "never"
		}
		return when.Minute(t)
	}
	row("remote", status.URL)
	if status.Encrypted {
		row("encryption", "age")
	} else {
		row("encryption", "none: whoever can read the repository can read every transcript")
	}
	row("machines", strconv.Itoa(status.Machines))
	if status.Bytes > 0 {
		row("size", size(status.Bytes))
	}
	row("not pushed", count(status.Unpushed, "commit"))
	row("last push", moment(status.LastPush))
	row("last pull", moment(status.LastPull))
	if status.Failure != "" {
		row("failed", moment(status.LastFailure)+": "+status.Failure)
	}
	if status.FailingSince.Before(status.LastFailure) {
		row("failing", "since "+moment(status.FailingSince))
	}
}

type remoteRemoveCmd struct{}

func (remoteRemoveCmd) Run(a *app) error {
	if err := remote.Remove(context.Background(), a.dir); err != nil {
		return adviseOnRemote(err)
	}
	a.out.Printf("removed the remote and this machine's copy of its key; the repository is as it was\n")
	return nil
}

// remoteStatus returns what this machine knows of its remote, without using the network.
func (a *app) remoteStatus() (remote.Status, error) {
	opened, err := archive.Open(a.dir)
	if errors.Is(err, archive.ErrNoArchive) {
		return remote.Status{}, remote.ErrNoRemote
	} else if err != nil {
		return remote.Status{}, err
	}
	a.opened = opened
	return remote.StatusOf(a.dir, opened.Heads())
}
