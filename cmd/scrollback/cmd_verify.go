package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"scrollback/archive"
	"scrollback/archive/remote"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/findings"
	"scrollback/objects"
)

type verifyCmd struct {
	Repair     bool `help:"Store damaged objects again, from set-aside stores, the clients' files or the remote, and rebuild the caches. It discards nothing."`
	AcceptLoss bool `xor:"what" help:"Repair, and then accept what is still lost, so that status no longer reports it. It discards nothing."`
	Remote     bool `xor:"what" help:"Check the remote instead: download everything, as a new machine would. With --repair, send again what is damaged there."`
	jsonFlag
}

func (verifyCmd) Help() string {
	return "It names the sessions that any damage affects. The exit status is 1 if it finds damage, or if a repair leaves some " +
		"and --accept-loss is not given."
}

func (c *verifyCmd) Run(a *app) error {
	if c.Remote {
		return c.runOnRemote(a)
	}
	report, err := c.check(a)
	if err != nil {
		return err
	}
	if c.AcceptLoss {
		if err := findings.Update(a.dir, (*findings.Record).AcceptLosses); err != nil {
			return err
		}
	}
	if c.JSON {
		a.out.JSON(verifyAsJSON(report))
	} else {
		c.print(a, report)
	}
	if !report.Clean() && !c.AcceptLoss {
		return exitStatus(exitFailed)
	}
	return nil
}

// check reads the whole archive, and repairs it if asked to.
func (c *verifyCmd) check(a *app) (*archive.Report, error) {
	bar := term.NewProgress("verifying", false)
	defer bar.Clear()
	progress := func(done, total int) { bar.Update(int64(done), int64(total)) }
	if c.Repair || c.AcceptLoss {
		return a.repair(archive.Repair, progress)
	}
	opened, err := archive.Open(a.dir)
	if err != nil {
		return nil, err
	}
	a.opened = opened
	return opened.Verify(progress)
}

// A repairFunc is archive.Repair or archive.CheckSlice.
type repairFunc func(dir string, options archive.RepairOptions) (*archive.Report, error)

// repair calls run with the clients' files and the remote to draw on. Lost
// commits come back only by a pull, after which it repairs once more.
func (a *app) repair(run repairFunc, progress func(done, total int)) (*archive.Report, error) {
	options := archive.RepairOptions{Sources: a.sources, Fetch: a.fetchFromRemote, Progress: progress}
	report, err := run(a.dir, options)
	if err != nil || report == nil || !a.pullLostCommits() {
		return report, err
	}
	again, err := archive.Repair(a.dir, options)
	if err != nil {
		return nil, err
	}
	again.Healed += report.Healed
	return again, nil
}

// pullLostCommits pulls if commits are known to be lost, and reports whether that brought any.
func (a *app) pullLostCommits() bool {
	record, err := findings.Read(a.dir)
	if err != nil || len(record.LostCommits) == 0 {
		return false
	}
	var result remote.Result
	err = a.withRemote(func(ctx context.Context, options remote.Options) (err error) {
		result, err = remote.Pull(ctx, a.dir, options)
		return err
	})
	if err != nil && !errors.Is(err, remote.ErrNoRemote) {
		warnf("not repaired from the remote: %v", err)
	}
	return result.Pulled.Commits > 0
}

type verifyJSON struct {
	OK       bool       `json:"ok"`
	Commits  int        `json:"commits"`
	Objects  int        `json:"objects"`
	Healed   int        `json:"healed"`
	Faults   []string   `json:"faults"`
	Damaged  []lossJSON `json:"damaged"`
	SetAside []string   `json:"set_aside"`
}

type lossJSON struct {
	Session  string   `json:"session"`
	Path     string   `json:"path"`
	Versions []string `json:"versions"`
	Intact   string   `json:"intact"`
}

func verifyAsJSON(report *archive.Report) verifyJSON {
	row := verifyJSON{
		OK:       report.Clean(),
		Commits:  report.Commits,
		Objects:  report.Objects,
		Healed:   report.Healed,
		Faults:   append([]string{}, report.Faults...),
		Damaged:  []lossJSON{},
		SetAside: append([]string{}, report.SetAside...),
	}
	for _, loss := range report.Losses {
		each := lossJSON{Session: loss.Session, Path: loss.Path}
		for _, version := range loss.Versions {
			each.Versions = append(each.Versions, version.Short())
		}
		if loss.Intact != (objects.ID{}) {
			each.Intact = loss.Intact.Short()
		}
		row.Damaged = append(row.Damaged, each)
	}
	return row
}

func (c *verifyCmd) print(a *app, report *archive.Report) {
	for _, fault := range report.Faults {
		a.out.Printf("%s %s\n", a.out.Paint(term.Red, "fault:"), term.Line(fault))
	}
	for _, loss := range report.Losses {
		printLoss(a, loss)
	}
	if report.Healed > 0 {
		a.out.Printf("stored %s again\n", count(report.Healed, "damaged object"))
	}
	if report.IndexDamaged {
		a.notef("the search index is damaged, which only slows searches; `scrollback verify --repair` rebuilds it")
	}
	record, err := findings.Read(a.dir)
	for _, dir := range report.SetAside {
		if err == nil && report.Clean() && record.IsSafeToDelete(dir) {
			a.notef("a damaged store is set aside in %s; the archive has all that it holds, so you may delete it", dir)
		} else {
			a.notef("a damaged store is set aside in %s; keep it, since it may hold what the archive lacks", dir)
		}
	}
	checked := count(report.Commits, "commit") + " and " + count(report.Objects, "object")
	accepted := err == nil && record.LossCount() > 0 && len(record.Problems()) == 0
	switch {
	case report.Clean():
		a.out.Printf("ok: %s, no damage\n", checked)
	case accepted:
		a.out.Printf("checked %s: the loss above is accepted; all else restores\n", checked)
	case c.Repair:
		a.out.Printf("checked %s: the above is beyond repair from here; all else restores\n", checked)
		a.notef("`scrollback status` reports the loss until it is repaired, or accepted with `scrollback verify --accept-loss`")
	default:
		a.out.Printf("checked %s: run `scrollback verify --repair` while the client still has its files\n", checked)
	}
}

// printLoss says whose file has lost versions, and what is left of it.
func printLoss(a *app, loss archive.Loss) {
	owner := "no session"
	if loss.Session != "" {
		owner = fmt.Sprintf("session %s (%s)", loss.Session, term.Cut(cmp.Or(loss.Title, "untitled"), 40))
	}
	var left string
	switch {
	case loss.Intact == objects.ID{}:
		left = "no version is intact"
	case loss.Current:
		left = "the newest intact one is --at " + loss.Intact.Short()
	default:
		left = "the default version is intact"
	}
	a.out.Printf("%s %s\n", a.out.Paint(term.Red, "damaged:"), term.Line(owner))
	a.out.Printf("  %s: %s unreadable; %s\n", term.Line(loss.Path), count(len(loss.Versions), "version"), left)
}
