package main

import (
	"context"
	"time"

	"scrollback/archive"
	"scrollback/objects"
)

type remoteVerbs struct{}

// fetchFromRemote is archive.RepairOptions.Fetch. It runs while the writer lock is held.
func (a *app) fetchFromRemote(_ []objects.ID, _ func(content []byte) error) error { return nil }

// syncAfterSnapshot is `snapshot --push`: it pushes and then, if pull is set, pulls. With no remote it does nothing.
func (a *app) syncAfterSnapshot(_ context.Context, _ bool) error { return nil }

// pullBriefly gives a pull a few seconds before a resume, and warns if it fails. With no remote it does nothing.
func (a *app) pullBriefly() {}

// A backupStatus is what `status` says of the remote.
type backupStatus struct {
	URL         string    `json:"url"` // without credentials
	Unpushed    int       `json:"unpushed_commits"`
	LastPush    time.Time `json:"last_push,omitzero"`
	LastFailure time.Time `json:"last_failure,omitzero"` // zero once a later try has succeeded
	Failure     string    `json:"failure,omitempty"`
}

// backupStatus returns nil if there is no remote. It does not use the network.
func (a *app) backupStatus(_ *archive.Archive) (*backupStatus, error) { return nil, nil }
