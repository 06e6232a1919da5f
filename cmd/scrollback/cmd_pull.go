package main

import "scrollback/archive/remote"

type pullCmd struct{ exchangeFlags }

func (pullCmd) Help() string {
	return `It changes only the archive: "restore" and "resume" give a session to the client. ` +
		"What another machine has forgotten is dropped here too."
}

func (c *pullCmd) Run(a *app) error { return c.exchange(a, remote.Pull) }
