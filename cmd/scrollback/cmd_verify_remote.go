package main

import (
	"cmp"
	"context"
	"fmt"

	"scrollback/archive"
	"scrollback/archive/remote"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
)

type verifyRemoteJSON struct {
	verifyJSON
	Unpushed  int    `json:"unpushed_commits"`
	BytesSent int64  `json:"bytes_sent"`
	Obstacle  string `json:"obstacle,omitempty"`
}

// runOnRemote is `verify --remote`.
func (c *verifyCmd) runOnRemote(a *app) error {
	var report *remote.Report
	err := a.withRemote(func(ctx context.Context, options remote.Options) (err error) {
		if !c.Repair {
			report, err = remote.Verify(ctx, a.dir, options)
			return err
		}
		passphrase := func() (string, error) { return new(setupFlags).passphrase(ctx, a, true) }
		report, err = remote.Repair(ctx, a.dir, options, passphrase)
		return err
	})
	if err != nil {
		return err
	}
	// The report has the damage that is left.
	warnOfExchange(remote.Result{Pulled: report.Repaired.Pulled, Unsent: report.Repaired.Unsent})
	if c.JSON {
		a.out.JSON(verifyRemoteJSON{
			verifyJSON: verifyAsJSON(report.Report),
			Unpushed:   report.Unpushed,
			BytesSent:  report.Repaired.BytesSent,
			Obstacle:   report.Obstacle,
		})
	} else {
		c.printRemoteReport(a, report)
	}
	if !report.Clean() {
		return exitStatus(exitFailed)
	}
	return nil
}

func (c *verifyCmd) printRemoteReport(a *app, report *remote.Report) {
	for _, fault := range report.Faults {
		a.out.Printf("%s %s\n", a.out.Paint(term.Red, "fault:"), term.Line(fault))
	}
	for _, loss := range report.Losses {
		printRemoteLoss(a, loss)
	}
	if repaired := report.Repaired; len(repaired.Damage) > 0 && report.Clean() || repaired.BytesSent > 0 {
		a.out.Printf("sent %s to repair the remote\n", size(repaired.BytesSent))
	}
	if report.Unpushed > 0 {
		a.out.Printf("not pushed: %s; `scrollback push` sends what is new\n", count(report.Unpushed, "commit"))
	}
	checked := count(report.Commits, "commit") + " and " + count(report.Objects, "object") + " on the remote"
	switch {
	case report.Clean():
		a.out.Printf("ok: %s, no damage\n", checked)
	case !c.Repair:
		a.out.Printf("checked %s: run `scrollback verify --remote --repair`\n", checked)
	case report.Obstacle != "":
		a.out.Printf("checked %s: the damage stays, since %s.\n", checked, term.Line(report.Obstacle))
		a.out.Printf("Repair it from a machine that has everything. If none is left, add a new remote and push.\n")
	default:
		a.out.Printf("checked %s: the above is beyond repair from this machine\n", checked)
	}
}

func printRemoteLoss(a *app, loss archive.Loss) {
	owner := "no session"
	if loss.Session != "" {
		owner = fmt.Sprintf("session %s (%s)", loss.Session, term.Cut(cmp.Or(loss.Title, "untitled"), 40))
	}
	rest := "the newest is intact"
	if loss.Intact == (objects.ID{}) {
		rest = "none is intact"
	} else if loss.Current {
		rest = "the newest intact one is " + loss.Intact.Short()
	}
	a.out.Printf("%s %s\n", a.out.Paint(term.Red, "damaged:"), term.Line(owner))
	a.out.Printf("  %s: a clone would lack %s; %s\n", term.Line(loss.Path), count(len(loss.Versions), "version"), rest)
}
