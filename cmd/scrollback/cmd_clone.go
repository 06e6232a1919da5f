package main

import (
	"context"

	"scrollback/archive"
	"scrollback/archive/remote"
)

type cloneCmd struct {
	setupFlags
	exchangeFlags
}

func (cloneCmd) Help() string {
	return "It needs only the URL and the passphrase. Whatever this machine has archived already is kept. " +
		`If it is cut short, run it again. Then "scrollback restore --all" puts the sessions back.`
}

func (c *cloneCmd) Run(a *app) error {
	return c.exchange(a, func(ctx context.Context, dir string, options remote.Options) (remote.Result, error) {
		if _, err := c.add(ctx, a, true, options); err != nil {
			return remote.Result{}, err
		}
		result, err := remote.Pull(ctx, dir, options)
		if err == nil && !c.Quiet && !c.JSON {
			a.notef("`scrollback log --all` lists the sessions, `restore --all` puts them back, " +
				"and `install` keeps this machine backed up")
			a.noteMissingAfterClone()
		}
		return result, err
	})
}

// noteMissingAfterClone says which of the archive's projects do not exist here.
func (a *app) noteMissingAfterClone() {
	opened, err := archive.Open(a.dir)
	if err != nil {
		return // the clone has succeeded, and this is only advice
	}
	a.noteMissingProjects(opened.Sessions())
	_ = opened.Close() // it was only read
}
