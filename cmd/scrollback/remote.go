package main

import "scrollback/objects"

type remoteVerbs struct{}

// fetchFromRemote is archive.RepairOptions.Fetch. It runs while the writer lock is held.
func (a *app) fetchFromRemote(_ []objects.ID, _ func(content []byte) error) error { return nil }
