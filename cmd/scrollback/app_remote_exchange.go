package main

import (
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"scrollback/archive/remote"
)

// exchangeFlags are shared by push, pull and clone, which print their results alike.
type exchangeFlags struct {
	Quiet bool `short:"q" help:"Print only failures and warnings."`
	jsonFlag
}

type exchangeJSON struct {
	Pulled       int      `json:"commits_pulled"`
	Pushed       int      `json:"commits_pushed"`
	BytesSent    int64    `json:"bytes_sent"`
	Rewritten    int      `json:"branches_rewritten"`
	Dropped      []string `json:"dropped"`
	Incomplete   []string `json:"incomplete"`
	RemoteDamage []string `json:"remote_damage"`
}

// An exchangeFunc is remote.Push, remote.Pull, or a function that calls one of them.
type exchangeFunc func(ctx context.Context, dir string, options remote.Options) (remote.Result, error)

// exchange calls run, and prints what it did.
func (f *exchangeFlags) exchange(a *app, run exchangeFunc) error {
	var result remote.Result
	err := a.withRemote(func(ctx context.Context, options remote.Options) (err error) {
		if f.Quiet {
			options.Progress = nil
			options.Waiting = nil
		}
		result, err = run(ctx, a.dir, options)
		return err
	})
	warnOfExchange(result)
	a.warnOfRedactedOnDisk()
	if err != nil {
		return err
	}
	if f.JSON {
		a.out.JSON(exchangeJSON{
			Pulled:       result.Pulled.Commits,
			Pushed:       result.Pushed,
			BytesSent:    result.BytesSent,
			Rewritten:    result.Rewritten,
			Dropped:      append([]string{}, result.Pulled.Dropped...),
			Incomplete:   append([]string{}, result.Pulled.Incomplete...),
			RemoteDamage: append([]string{}, result.Damage...),
		})
	} else if !f.Quiet {
		a.out.Printf("%s\n", describeExchange(result))
	}
	if result.Unsent+len(result.Pulled.Incomplete)+len(result.Damage) > 0 {
		return exitStatus(exitPartial)
	}
	return nil
}

// describeExchange says in one line what a push or pull did.
func describeExchange(result remote.Result) string {
	var facts []string
	if pulled := result.Pulled; pulled.Commits > 0 {
		facts = append(facts, "pulled "+count(pulled.Commits, "commit")+" with "+count(pulled.Files, "file version"))
	}
	if result.Completed > 0 {
		facts = append(facts, "fetched "+count(result.Completed, "object")+" that an earlier pull lacked")
	}
	if result.BytesSent > 0 {
		facts = append(facts, "pushed "+count(result.Pushed, "commit")+", "+size(result.BytesSent))
	}
	if result.Rewritten > 0 {
		branches := english.Plural(result.Rewritten, "branch", "branches")
		facts = append(facts, "rewrote "+branches+" without what was forgotten or redacted")
	}
	switch {
	case len(facts) > 0:
		return strings.Join(facts, "; ")
	case len(result.Damage) > 0:
		return "nothing new could be read"
	}
	return "up to date"
}

// warnOfExchange says what even a quiet run must not pass over.
func warnOfExchange(result remote.Result) {
	if result.Pulled.FormatRaised {
		announceFormat("archive")
	}
	if result.FormatRaised {
		announceFormat("remote")
	}
	if n := result.Pulled.Redactions; n > 0 {
		warnf("this archive is now clean of %s that another machine has redacted", count(n, "value"))
	}
	for _, name := range result.Pulled.Dropped {
		warnf("dropped %s, which another machine has forgotten or pruned", name)
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(result.Pulled.Incomplete))) {
		warnf("the remote lacks part of a version of %s; "+
			"once the machine that has it has pushed it, the next pull fetches it", path)
	}
	warnOfDamage(result)
	if result.Pulled.Reissued > 0 {
		warnf("this archive was rolled back or cloned with its disk, so a new machine id now holds %s made since; "+
			"nothing is lost", count(result.Pulled.Reissued, "commit"))
	}
	if result.Unsent > 0 {
		warnf("could not push %s; run `scrollback verify --repair`, and push again",
			count(result.Unsent, "damaged object"))
	}
}

// warnOfDamage names what is damaged on the remote, and what the archive lacks because of it.
func warnOfDamage(result remote.Result) {
	if len(result.Damage) == 0 {
		return
	}
	for _, line := range result.Damage {
		warnf("on the remote, %s", line)
	}
	if result.Gaps > 0 {
		warnf("this archive lacks at least %s, with the versions that only they name", count(result.Gaps, "commit"))
	}
	warnf("all else was read, but whatever lies only in the damaged part was not. " +
		"Run `scrollback verify --remote --repair` on the machine that pushed it; the next pull then fills any gap")
}
