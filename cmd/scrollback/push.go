package main

import (
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"scrollback/archive/remote"
)

type pushCmd struct{ exchangeFlags }

func (pushCmd) Help() string {
	return `It pulls first, and takes what was forgotten out of every branch. It takes no snapshot: "snapshot --push" does both. If it is cut short, the next push goes on from there.`
}

func (c *pushCmd) Run(a *app) error { return c.run(a, remote.Push) }

type pullCmd struct{ exchangeFlags }

func (pullCmd) Help() string {
	return `It changes only the archive: "restore" and "resume" give a session to the client. What another machine has forgotten is dropped here too.`
}

func (c *pullCmd) Run(a *app) error { return c.run(a, remote.Pull) }

type cloneCmd struct {
	setupFlags
	exchangeFlags
}

func (cloneCmd) Help() string {
	return `It needs only the URL and the passphrase. Whatever this machine has archived already is kept. Then "scrollback restore --all" puts the sessions back.`
}

func (c *cloneCmd) Run(a *app) error {
	return c.run(a, func(ctx context.Context, dir string, options remote.Options) (remote.Result, error) {
		if _, err := c.add(ctx, a, true, options); err != nil {
			return remote.Result{}, err
		}
		result, err := remote.Pull(ctx, dir, options)
		if err == nil && !c.Quiet && !c.JSON {
			a.notef("`scrollback log --all` lists the sessions, `restore --all` puts them back, and `install` keeps this machine backed up")
		}
		return result, err
	})
}

type exchangeFlags struct {
	Quiet bool `short:"q" help:"Print only failures and warnings."`
	jsonFlag
}

type exchangeJSON struct {
	Pulled     int      `json:"commits_pulled"`
	Pushed     int      `json:"commits_pushed"`
	BytesSent  int64    `json:"bytes_sent"`
	Rewritten  int      `json:"branches_rewritten"`
	Dropped    []string `json:"dropped"`
	Incomplete []string `json:"incomplete"`
}

func (f *exchangeFlags) run(a *app, exchange func(context.Context, string, remote.Options) (remote.Result, error)) error {
	var result remote.Result
	err := a.visitRemote(func(ctx context.Context, options remote.Options) (err error) {
		if f.Quiet {
			options.Progress = nil
		}
		result, err = exchange(ctx, a.dir, options)
		return err
	})
	if warnOfExchange(result); err != nil {
		return err
	}
	if pulled := result.Pulled; f.JSON {
		a.out.JSON(exchangeJSON{pulled.Commits, result.Pushed, result.BytesSent, result.Rewritten, append([]string{}, pulled.Dropped...), append([]string{}, pulled.Incomplete...)})
	} else if !f.Quiet {
		a.out.Printf("%s\n", describeExchange(result))
	}
	if result.Unsent+len(result.Pulled.Incomplete) > 0 {
		return exitStatus(exitPartial)
	}
	return nil
}

func describeExchange(result remote.Result) string {
	var facts []string
	if pulled := result.Pulled; pulled.Commits > 0 {
		facts = append(facts, "pulled "+count(pulled.Commits, "commit")+" with "+count(pulled.Files, "file version"))
	}
	if result.BytesSent > 0 {
		facts = append(facts, "pushed "+count(result.Pushed, "commit")+", "+size(result.BytesSent))
	}
	if result.Rewritten > 0 {
		facts = append(facts, "rewrote "+english.Plural(result.Rewritten, "branch", "branches")+" without what was forgotten")
	}
	if len(facts) == 0 {
		return "up to date"
	}
	return strings.Join(facts, "; ")
}

// warnOfExchange says what even a quiet run must not pass over.
func warnOfExchange(result remote.Result) {
	for _, name := range result.Pulled.Dropped {
		warnf("dropped %s, which another machine has forgotten or pruned", name)
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(result.Pulled.Incomplete))) {
		warnf("the remote lacks part of a version of %s; once the machine that has it has pushed it, `scrollback verify --repair` fetches it", path)
	}
	if n := result.Pulled.Reissued; n > 0 {
		warnf("this archive was rolled back or cloned with its disk, so a new machine id now holds %s made since; nothing is lost", count(n, "commit"))
	}
	if result.Unsent > 0 {
		warnf("could not push %s; run `scrollback verify --repair`, and push again", count(result.Unsent, "damaged object"))
	}
}
