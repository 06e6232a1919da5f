package main

import (
	"cmp"
	"fmt"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
)

type verifyCmd struct {
	Repair bool `help:"Store damaged objects again, from the clients' files or the remote, and rebuild the caches. It discards nothing."`
	Remote bool `help:"Check the remote instead: download everything, as a new machine would. With --repair, send again what is damaged there."`
	jsonFlag
}

func (verifyCmd) Help() string {
	return "It names the sessions that any damage affects. The exit status is 1 if it finds damage, or if a repair leaves some."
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

func (c *verifyCmd) Run(a *app) error {
	if c.Remote {
		return c.runOnRemote(a)
	}
	report, err := c.check(a)
	if err != nil {
		return err
	}
	if c.JSON {
		a.out.JSON(verifyAsJSON(report))
	} else {
		c.print(a, report)
	}
	if !report.Clean() {
		return exitStatus(exitFailed)
	}
	return nil
}

func (c *verifyCmd) check(a *app) (*archive.Report, error) {
	bar := term.NewProgress("verifying", false)
	defer bar.Clear()
	progress := func(done, total int) { bar.Update(int64(done), int64(total)) }
	if c.Repair {
		return archive.Repair(a.dir, archive.RepairOptions{Sources: a.sources, Fetch: a.fetchFromRemote, Progress: progress})
	}
	opened, err := archive.Open(a.dir)
	if err != nil {
		return nil, err
	}
	a.opened = opened
	return opened.Verify(progress)
}

func verifyAsJSON(report *archive.Report) verifyJSON {
	row := verifyJSON{report.Clean(), report.Commits, report.Objects, report.Healed, append([]string{}, report.Faults...), []lossJSON{}, append([]string{}, report.SetAside...)}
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
		owner := "no session"
		if loss.Session != "" {
			owner = fmt.Sprintf("session %s (%s)", loss.Session, term.Cut(cmp.Or(loss.Title, "untitled"), 40))
		}
		rest := "no version is intact"
		if !loss.Current && loss.Intact != (objects.ID{}) {
			rest = "the default version is intact"
		} else if loss.Intact != (objects.ID{}) {
			rest = "the newest intact one is --at " + loss.Intact.Short()
		}
		a.out.Printf("%s %s\n  %s: %s unreadable; %s\n", a.out.Paint(term.Red, "damaged:"), term.Line(owner), term.Line(loss.Path), count(len(loss.Versions), "version"), rest)
	}
	if report.Healed > 0 {
		a.out.Printf("stored %s again\n", count(report.Healed, "damaged object"))
	}
	if report.IndexDamaged {
		a.notef("the search index is damaged, which only slows searches; `scrollback verify --repair` rebuilds it")
	}
	for _, dir := range report.SetAside {
		a.notef("a damaged store is set aside in %s; delete it once you miss nothing", dir)
	}
	checked := count(report.Commits, "commit") + " and " + count(report.Objects, "object")
	switch {
	case report.Clean():
		a.out.Printf("ok: %s, no damage\n", checked)
	case c.Repair:
		a.out.Printf("checked %s: the above is beyond repair from here; all else restores\n", checked)
	default:
		a.out.Printf("checked %s: run `scrollback verify --repair` while the client still has its files\n", checked)
	}
}
