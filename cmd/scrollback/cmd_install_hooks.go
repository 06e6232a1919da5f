package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/health"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/internal/osutil"
)

// sites lists the places for hooks that the flags select, whether or not their clients are on this machine.
func (f installFlags) sites(a *app) ([]setup.Site, error) {
	sites := a.subject().Sites()
	if f.Client != "" {
		client, err := clientNamed("--client", f.Client)
		if err != nil {
			return nil, err
		}
		sites = slices.DeleteFunc(sites, func(site setup.Site) bool { return site.Source.Client != client.Name() })
		if len(sites) == 0 {
			return nil, fmt.Errorf("%s has no hooks that scrollback can use; the hourly run archives it", client.Title())
		}
	}
	if f.NoHooks {
		return nil, nil
	}
	return sites, nil
}

// concerns reports whether a site's client was named, is on this machine, or is expected to come.
func (f installFlags) concerns(a *app, site setup.Site) bool {
	return f.Client != "" || site.IsPresent() || site.IsDefault() && a.expectsDefaultClient()
}

// expectsDefaultClient reports whether that client is likely to come: its directory was
// named, or no client is here yet, as on a new machine.
func (a *app) expectsDefaultClient() bool {
	if _, err := os.Lstat(a.clientDir); err == nil || a.claudeDirGiven || isRelocated(clients.Default()) {
		return true
	}
	return !slices.ContainsFunc(a.sources, health.InUse) && !slices.ContainsFunc(a.subject().Sites(), setup.Site.IsPresent)
}

// addHooks gives one client its hooks, which run job.
func (c *installCmd) addHooks(a *app, site setup.Site, job setup.Job) error {
	leftAlone := func(err error) error {
		const advice = "The file is unchanged. Correct it, and run `scrollback install` again."
		return fmt.Errorf("no hooks were added to %s: %w\n%s", site.Client.Title(), err, advice)
	}
	file, err := site.Read()
	if err != nil {
		return leftAlone(err)
	}
	before := file.Hooks()
	if len(before) > 0 && before[0].BelongsToAnother(job) && c.Client == "" {
		a.say("the hooks in %s stay with the installation for %s", a.tilde(site.Path), a.tilde(before[0].ClientDir))
		return nil
	}
	_, err = os.Lstat(site.Path)
	isNew := osutil.IsAbsent(err)
	wasWhole := len(file.Missing()) == 0
	rejected, release := site.Rejected()
	changes, err := file.SetHooks(job, rejected)
	if err == nil && !c.DryRun && changes.Any() {
		err = file.Save()
	}
	if err != nil {
		return leftAlone(err)
	}
	c.reportHooks(a, site, changes, before)
	if len(rejected) > 0 {
		a.say("left out %s: %s %s is in use, and would ignore the whole file",
			strings.Join(rejected, ", "), site.Client.Title(), release)
	}
	c.markInstalled(a, runlog.Hooks, job, !wasWhole || len(changes.Updated)+len(changes.Removed) > 0)
	if isNew && site.Template == "" && !site.IsDefault() {
		c.markInstalled(a, runlog.SettingsFile, job, true)
	}
	return file.Disabled()
}

func (c *installCmd) reportHooks(a *app, site setup.Site, changes setup.Changes, before []setup.Hook) {
	path := a.tilde(site.Path)
	if n := len(changes.Added); n > 0 && site.Template != "" {
		a.say("%s %s", c.did("added", "add"), path)
	} else if n > 0 {
		a.say("%s %s to %s:", c.did("added", "add"), count(n, "hook"), path)
		a.say("  %s", strings.Join(changes.Added, ", "))
	}
	if n := len(changes.Updated); n > 0 {
		a.say("%s %s%s", c.did("updated", "update"), a.hooksAt(site, n, "in"), a.formerArchive(before[0].Job))
	}
	if n := len(changes.Removed); n > 0 {
		a.say("%s %s", c.did("removed", "remove"), a.hooksAt(site, n, "from"))
	}
	if !changes.Any() {
		a.say("the hooks are already in %s", path)
	} else if site.Trust != "" {
		a.say("  %s", site.Trust)
	}
}

// hooksAt names n hooks and their file, as in "2 hooks in FILE". A file of this program's own is just named.
func (a *app) hooksAt(site setup.Site, n int, preposition string) string {
	if site.Template != "" {
		return a.tilde(site.Path)
	}
	return fmt.Sprintf("%s %s %s", count(n, "hook"), preposition, a.tilde(site.Path))
}
