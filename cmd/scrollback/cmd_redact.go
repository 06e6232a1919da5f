package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/secrets"
	"scrollback/cmd/scrollback/internal/term"
)

type redactCmd struct {
	IDs         []string `arg:"" name:"id" optional:"" sep:"none" help:"Findings, as secrets prints them. Never the secret itself."`
	Stdin       bool     `help:"Read the text to redact from standard input, a value on each line."`
	Reapply     bool     `help:"Take all that was redacted earlier, on any machine, out of the clients' files here."`
	ArchiveOnly bool     `help:"Leave the clients' own files as they are."`
	removalFlags
}

func (redactCmd) Help() string {
	return "With no id, it asks for the value at a hidden prompt. It overwrites the value in every version of every file " +
		"and in the clients' own files, and keeps it out from then on; the sessions still resume. The remote is cleaned " +
		"at the next push. The exit status is 3 if it names a place that it could not clean. Rotate the secret first."
}

func (c *redactCmd) Run(a *app) error {
	if c.Reapply && c.ArchiveOnly {
		return errors.New("--reapply is for the clients' files, which --archive-only leaves alone")
	}
	typed, err := c.readText()
	if err != nil {
		return err
	}
	if !c.DryRun {
		a.catchUp()
	}
	if a.opened, err = archive.Open(a.dir); err != nil {
		return err
	}
	values, err := c.values(a, typed)
	if err != nil {
		return err
	}
	plan, err := c.plan(a, values)
	if err != nil {
		return err
	}
	report := redactReport{app: a, cmd: c, plan: plan, leftInArchive: plan.LeftInArchive(a.opened)}
	report.list()
	if !c.DryRun {
		if err := c.ask(a, report); err != nil {
			return err
		}
		if err := c.carryOut(a, plan, values); err != nil {
			return err
		}
	}
	return report.finish()
}

// wantsText reports whether the value is to come from standard input or the prompt.
func (c *redactCmd) wantsText() bool { return c.Stdin || len(c.IDs) == 0 && !c.Reapply }

// readText returns what the person gives on standard input or at the prompt, if anything is wanted.
func (c *redactCmd) readText() (string, error) {
	switch {
	case !c.wantsText():
		return "", nil
	case term.IsTerminal(os.Stdin):
		ctx, stop := interruptible()
		defer stop()
		return askHidden(ctx, "The text to redact (it is not shown): ")
	case !c.Stdin:
		return "", errors.New("say what to redact: ids that `scrollback secrets` printed, or --stdin")
	}
	text, err := io.ReadAll(io.LimitReader(os.Stdin, secrets.MaxInput+1))
	if len(text) > secrets.MaxInput {
		return "", fmt.Errorf("standard input may have %d MiB; give only the secret", secrets.MaxInput>>20)
	}
	return string(text), err
}

// values gathers all that the command line and the typed text name.
func (c *redactCmd) values(a *app, typed string) (values secrets.Values, err error) {
	if c.Reapply {
		if values = secrets.KnownValues(a.opened); len(values) == 0 {
			return nil, errors.New("nothing has been redacted yet")
		}
	}
	if c.wantsText() {
		if err := values.Add(a.opened, "the text", typed); err != nil {
			return nil, err
		}
	}
	if len(c.IDs) == 0 {
		return values, nil
	}
	scan, err := scanForSecrets(a.opened)
	if err != nil {
		return nil, err
	}
	findings, err := scan.Named(c.IDs)
	if err != nil {
		return nil, fmt.Errorf("%w. A value is never an argument, which the shell's history would keep: use --stdin", err)
	}
	for _, finding := range findings {
		text, err := scan.Value(finding)
		if err == nil {
			err = values.Add(a.opened, "finding "+finding.ID, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// plan finds the copies of values, with a progress bar.
func (c *redactCmd) plan(a *app, values secrets.Values) (*secrets.Plan, error) {
	ctx, stop := interruptible()
	defer stop()
	progress := term.NewProgress("finding copies", true)
	plan, err := secrets.NewPlan(ctx, a.opened, a.sources, values, c.ArchiveOnly, progress.Update)
	progress.Clear()
	switch {
	case errors.Is(err, context.Canceled):
		return nil, errors.New("interrupted; nothing was changed")
	case err != nil:
		return nil, err
	case len(plan.Absent) == len(values):
		return nil, errors.New("it occurs nowhere in the archive or the clients' files, so nothing was changed; " +
			"if only another machine has it, `scrollback pull` comes first")
	}
	for _, v := range plan.Absent {
		warnf("%s occurs nowhere, and is passed over", v.Name)
	}
	return plan, nil
}

// ask asks whether to go ahead, unless there is nothing to change. If standard input had the text, the terminal answers.
func (c *redactCmd) ask(a *app, report redactReport) error {
	if c.Yes || report.copies() == 0 {
		return nil
	}
	answers := os.Stdin
	if c.Stdin && term.IsTerminal(os.Stderr) {
		if terminal, err := os.Open("/dev/tty"); err == nil {
			defer terminal.Close()
			answers = terminal
		}
	}
	return c.confirm(a, answers, "Redact "+report.summary()+", in every version? It cannot be undone.")
}

// carryOut cleans the clients' files and then the archive. In that order, a finding's
// id stays good for another try until the archive has the rule, and can finish by itself.
func (c *redactCmd) carryOut(a *app, plan *secrets.Plan, values secrets.Values) error {
	if !c.ArchiveOnly {
		if err := plan.CleanDisk(); err != nil {
			return err
		}
	}
	return a.write(func(w *archive.Writer) error {
		err := w.Redact(plan.Archive)
		if w.Totals().FormatRaised {
			announceFormat("archive")
		}
		if err == nil {
			_ = secrets.NoteRedacted(w.Archive, values) // at worst the next pull repeats what was said here
		}
		return err
	})
}

// warnOfRedactedOnDisk says which of the clients' files hold a value that a pull has just redacted in the archive.
func (a *app) warnOfRedactedOnDisk() {
	paths, err := secrets.CheckAfterPull(a.dir, a.sources)
	if len(paths) > 0 {
		warnf("the clients' files here still hold a value that was redacted; "+
			"`scrollback redact --reapply` takes it out:%s", a.shortList(paths))
	} else if err != nil && !errors.Is(err, archive.ErrNoArchive) {
		warnf("could not look for redacted values in the clients' files: %v", err)
	}
}
