package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type removeVerbs struct {
	Forget  forgetCmd  `cmd:"" help:"Remove sessions or files for good, and keep them out."`
	Prune   pruneCmd   `cmd:"" help:"Remove old sessions that the client no longer has."`
	Exclude excludeCmd `cmd:"" help:"Keep project directories out of future snapshots."`
}

type removalFlags struct {
	Yes    bool `short:"y" help:"Do not ask."`
	DryRun bool `help:"Say what would be done, and change nothing."`
	jsonFlag
}

type forgetCmd struct {
	IDs     []string `arg:"" name:"id" optional:"" sep:"none" help:"Sessions, subagents, or any other name that grep -l prints."`
	File    []string `sep:"none" placeholder:"PATH" help:"A file or directory, such as memory or a plan: absolute, or as grep prints it."`
	Project []string `sep:"none" placeholder:"DIR" help:"All of this project: sessions, memory and prompts."`
	Undo    bool     `help:"Let them be archived again. It brings back only what the client still has."`
	removalFlags
}

func (forgetCmd) Help() string {
	return `Every version, side file, prompt-history line and index entry goes, here at once and from the remote at the next push. "scrollback grep --raw -l SECRET" finds all that holds a secret.`
}

func (c *forgetCmd) selection(a *app) (archive.Selection, error) {
	selection := archive.Selection{IDs: c.IDs}
	if len(c.IDs)+len(c.File)+len(c.Project) == 0 || slices.Contains(c.File, "") || slices.Contains(c.Project, "") {
		return selection, errors.New("say what to forget: ids, --file PATH or --project DIR")
	}
	for _, file := range c.File {
		spellings, err := a.spellings(file)
		if err != nil {
			return selection, err
		}
		selection.Paths = append(append(selection.Paths, spellings...), filepath.Clean(file))
	}
	for _, project := range c.Project {
		spellings, err := a.spellings(project)
		if err != nil {
			return selection, err
		}
		selection.Projects = append(selection.Projects, spellings...)
	}
	return selection, nil
}

func (c *forgetCmd) Run(a *app) error {
	selection, err := c.selection(a)
	if err != nil {
		return err
	}
	if !c.DryRun && !c.Undo {
		a.catchUp()
	}
	if a.opened, err = archive.Open(a.dir); err != nil {
		return err
	}
	if c.Undo {
		return c.undo(a, selection)
	}
	// Every name that grep prints will do, as an id or as a file.
	for _, f := range a.opened.Files() {
		name, place := handle(a.opened.SessionOf(f), f), a.opened.Latest(f)
		if asID := slices.Contains(c.IDs, name) && !f.Role.IsTranscript(); asID || slices.Contains(c.File, name) {
			selection.Paths = append(selection.Paths, filepath.Join(place.Dir, place.Path))
			selection.IDs = slices.DeleteFunc(slices.Clone(selection.IDs), func(id string) bool { return asID && id == name })
		}
	}
	plan, err := a.opened.PlanForget(selection)
	if err != nil {
		return err
	} else if len(plan.Files) == 0 {
		return errors.New("the archive holds nothing there; `scrollback grep --raw -l --json TEXT` gives the path of each file that holds some text")
	}
	leftovers := a.leftovers(plan)
	done, err := c.remove(a, plan, "Forget", "forgot")
	if done || c.DryRun {
		for _, leftover := range leftovers {
			a.notef("%s", leftover)
		}
	}
	return err
}

type removalJSON struct {
	Session  string `json:"session"`
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
	Executed bool   `json:"removed"`
}

// remove lists what the plan takes, asks, and carries it out. No lock is held while it asks.
func (f removalFlags) remove(a *app, plan *archive.Plan, question, past string) (done bool, err error) {
	var rows []removalJSON
	var bytes int64
	for _, file := range plan.Files {
		rows = append(rows, removalJSON{Session: file.Session, Path: a.opened.Latest(file).Path, Bytes: file.Best().Size, Executed: !f.DryRun})
		bytes += file.Best().Size
	}
	what := fmt.Sprintf("%s (%s, %s)", count(len(plan.Sessions), "session"), count(len(plan.Files), "file"), size(bytes))
	if len(plan.Sessions) == 0 {
		what = fmt.Sprintf("%s (%s)", count(len(plan.Files), "file"), size(bytes))
	}
	if !f.JSON {
		a.listPlan(plan)
	}
	if !f.DryRun {
		if err := f.confirm(a, question+" "+what+", in every version? It cannot be undone."); err != nil {
			return false, err
		}
		if err := a.write(func(w *archive.Writer) error { return w.Forget(plan) }); err != nil {
			return false, err
		}
	}
	switch {
	case f.JSON:
		for _, row := range rows {
			a.out.JSON(row)
		}
	case f.DryRun:
		a.out.Printf("would %s %s\n", strings.ToLower(question), what)
	default:
		a.out.Printf("%s %s\n", past, what)
	}
	if dirs := a.opened.SetAside(); len(dirs) > 0 {
		a.notef("these damaged stores were set aside, and may hold it until you delete them:\n  %s", strings.Join(dirs, "\n  "))
		if !f.DryRun {
			return true, exitStatus(exitPartial)
		}
	}
	return !f.DryRun, nil
}

// write runs change under the writer lock.
func (a *app) write(change func(*archive.Writer) error) error {
	if a.opened != nil {
		_ = a.opened.Close() // it was only read
	}
	w, err := archive.Lock(a.dir)
	if err != nil {
		return err
	}
	return errors.Join(change(w), w.Close())
}

func (a *app) listPlan(plan *archive.Plan) {
	var rows [][]string
	listed := map[*archive.File]bool{}
	for _, s := range plan.Sessions {
		rows = append(rows, []string{s.ShortID, when.Minute(s.Ended), a.tilde(s.Project), term.Cut(title(s), 60), count(len(s.Files), "file")})
		for _, f := range s.Files {
			listed[f] = true
		}
	}
	a.out.Table([]term.Column{
		{Heading: "ID", Style: term.Yellow}, {Heading: "LAST ACTIVE"}, {Heading: "PROJECT", Least: 12, KeepEnd: true}, {Heading: "TITLE", Least: 20}, {Right: true},
	}, rows)
	for _, f := range plan.Files {
		if !listed[f] {
			a.out.Printf("%s\n", term.Line(a.opened.Latest(f).Path))
		}
	}
}

func (f removalFlags) confirm(a *app, question string) error {
	if f.Yes {
		return nil
	}
	if err := a.out.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	} else if err != nil {
		fmt.Fprintln(os.Stderr)
		return errors.New("there was no answer, so nothing was removed; --yes goes ahead without asking")
	}
	return errors.New("nothing was removed")
}

// leftovers names the copies that forgetting cannot reach.
func (a *app) leftovers(plan *archive.Plan) []string {
	var onDisk, forks, notes []string
	for _, f := range plan.Files {
		if place := a.opened.Latest(f); f.Role == transcript.Prompts && a.opened.Here(place) && !place.Gone {
			log, _, _ := strings.Cut(place.Path, "#")
			onDisk = append(onDisk, filepath.Join(place.Dir, log))
		}
		onDisk = append(onDisk, a.opened.CopiesOnDisk(f, a.sources)...)
	}
	for _, s := range plan.Sessions {
		for _, relative := range a.opened.Relatives(s) {
			if !slices.Contains(plan.Sessions, relative) {
				line := relative.ShortID + "  " + term.Cut(title(relative), 60)
				if _, inherits := clients.Named(s.Client).(clients.Inheritor); inherits && relative.ForkedFrom == s.ID {
					line += "  (it will not resume without its parent)"
				}
				forks = append(forks, line)
			}
		}
		for _, f := range s.Shared {
			if f.Role == transcript.Note && !slices.Contains(plan.Files, f) {
				forks = append(forks, f.Key+"  (another session uses it)")
			}
		}
	}
	list := func(heading string, items []string) {
		const most = 20
		if items = slices.Compact(slices.Sorted(slices.Values(items))); len(items) > most {
			items = append(items[:most], fmt.Sprintf("and %d more", len(items)-most))
		}
		for _, item := range items {
			heading += "\n  " + term.Line(a.tilde(item))
		}
		if len(items) > 0 {
			notes = append(notes, heading)
		}
	}
	list("the client's own copies are yours to delete:", onDisk)
	list("these forks and shared files repeat some of it, and stay:", forks)
	if backup, _ := a.backupStatus(a.opened); backup != nil { // push reports a remote that is set up wrongly
		notes = append(notes, "`scrollback push` makes it unreachable on the remote, whose host may retain old objects; other machines drop it when they next pull")
	}
	return notes
}

func (c *forgetCmd) undo(a *app, selection archive.Selection) error {
	tombstones, err := a.opened.TombstonesFor(selection, a.sources)
	if err != nil {
		return err
	} else if len(tombstones) == 0 {
		return errors.New("nothing there has been forgotten")
	}
	if !c.DryRun {
		if err := a.write(func(w *archive.Writer) error { return w.Lift(tombstones) }); err != nil {
			return err
		}
	}
	for _, t := range tombstones {
		switch name := term.Line(cmp.Or(t.Key, t.Session)); {
		case c.JSON:
			a.out.JSON(removalJSON{Session: t.Session, Path: t.Key})
		case c.DryRun:
			a.out.Printf("would let %s be archived again\n", name)
		default:
			a.out.Printf("%s will be archived again, if the client still has it\n", name)
		}
	}
	return nil
}
