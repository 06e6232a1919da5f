package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/conversation"
	"scrollback/internal/source"
)

type forgetCmd struct {
	IDs     []string `arg:"" name:"id" optional:"" sep:"none" help:"Sessions, subagents, or any other name that grep -l prints."`
	File    []string `sep:"none" placeholder:"PATH" help:"A file or directory, such as memory or a plan: absolute, or as grep prints it."`
	Project []string `sep:"none" placeholder:"DIR" help:"All of this project: sessions, memory and prompts."`
	Undo    bool     `help:"Let them be archived again. It brings back only what the client still has."`
	removalFlags
}

func (forgetCmd) Help() string {
	return `Every version, side file, prompt-history line and index entry goes, ` +
		`here at once and from the remote at the next push. ` +
		`To take out only a secret, and keep the session, use "scrollback redact".`
}

// selection returns what the arguments name, with each path in every spelling that the archive may have for it.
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
		selection.Paths = append(selection.Paths, spellings...)
		selection.Paths = append(selection.Paths, filepath.Clean(file))
	}
	for _, project := range c.Project {
		spellings, err := a.spellings(project)
		if err != nil {
			return selection, err
		}
		selection.Projects = append(selection.Projects, a.mapping().WithOthers(spellings)...)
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
	c.resolveNames(a.opened, &selection)
	plan, err := a.opened.PlanForget(selection)
	if err != nil {
		return err
	}
	if len(plan.Files) == 0 {
		return errors.New("the archive holds nothing there; " +
			"`scrollback grep --raw -l --json TEXT` gives the path of each file that holds some text")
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

// resolveNames lets every name that grep prints stand as an id or as a file, by turning it into the file's path.
func (c *forgetCmd) resolveNames(opened *archive.Archive, selection *archive.Selection) {
	ids, files := setOf(c.IDs), setOf(c.File)
	namesFile := map[string]bool{}
	for _, f := range opened.Files() {
		name := conversation.Handle(opened.SessionOf(f), f)
		givenAsID := ids[name] && !f.Role.IsTranscript()
		if givenAsID {
			namesFile[name] = true
		}
		if givenAsID || files[name] {
			place := opened.Latest(f)
			selection.Paths = append(selection.Paths, filepath.Join(place.Dir, place.Path))
		}
	}
	selection.IDs = slices.DeleteFunc(slices.Clone(c.IDs), func(id string) bool { return namesFile[id] })
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// leftovers returns notes that name the copies which forgetting cannot reach.
func (a *app) leftovers(plan *archive.Plan) []string {
	var notes []string
	if paths := a.clientCopies(plan); len(paths) > 0 {
		notes = append(notes, "the client's own copies are yours to delete:"+a.shortList(paths))
	}
	if lines := repeatsThatStay(plan); len(lines) > 0 {
		notes = append(notes, "these forks and shared files repeat some of it, and stay:"+a.shortList(lines))
	}
	if a.hasRemote() { // push reports a remote that is set up wrongly
		notes = append(notes, "`scrollback push` makes it unreachable on the remote, whose host may retain old objects; "+
			"other machines drop it when they next pull")
	}
	return notes
}

// clientCopies lists the paths at which a client on this machine still has some of what the plan takes.
func (a *app) clientCopies(plan *archive.Plan) []string {
	var paths []string
	for _, f := range plan.Files {
		client := clients.Named(f.Client)
		if _, inDatabase := client.(source.Database); inDatabase {
			for _, path := range a.opened.CopiesOnDisk(f, a.sources) {
				paths = append(paths, path+"  (rows of a database: delete the session in "+client.Title()+")")
			}
		} else if f.Role != transcript.Prompts {
			paths = append(paths, a.opened.CopiesOnDisk(f, a.sources)...)
		} else if place := a.opened.Latest(f); a.opened.Here(place) && !place.Gone {
			paths = append(paths, filepath.Join(place.Dir, source.LogOf(client, place.Path)))
		}
	}
	return paths
}

// repeatsThatStay describes the forks and shared files that repeat some of what the plan takes.
func repeatsThatStay(plan *archive.Plan) []string {
	var lines []string
	goes := setOf(plan.Files)
	forgotten := map[string]bool{}
	for _, s := range plan.Sessions {
		forgotten[s.ID] = true
		for _, f := range s.Shared {
			if f.Role != transcript.Label && !goes[f] {
				lines = append(lines, f.Key+"  (another session uses it)")
			}
		}
	}
	for _, relative := range plan.Relatives {
		line := relative.ShortID + "  " + term.Cut(title(relative), 60)
		if _, inherits := clients.Named(relative.Client).(clients.Inheritor); inherits && forgotten[relative.ForkedFrom] {
			line += "  (it will not resume without its parent)"
		}
		lines = append(lines, line)
	}
	return lines
}

// shortList formats the first of the distinct items, in order, each on an indented line of its own.
func (a *app) shortList(items []string) string {
	const most = 20
	items = slices.Compact(slices.Sorted(slices.Values(items)))
	if len(items) > most {
		items = append(items[:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	var list strings.Builder
	for _, item := range items {
		list.WriteString("\n  " + term.Line(a.tilde(item)))
	}
	return list.String()
}

// undo lifts the tombstones that keep the selection out.
func (c *forgetCmd) undo(a *app, selection archive.Selection) error {
	tombstones, err := a.opened.TombstonesFor(selection, a.sources)
	if err != nil {
		return err
	}
	if len(tombstones) == 0 {
		return errors.New("nothing there has been forgotten")
	}
	if !c.DryRun {
		if err := a.write(func(w *archive.Writer) error { return w.Lift(tombstones) }); err != nil {
			return err
		}
	}
	for _, t := range tombstones {
		name := term.Line(cmp.Or(t.Key, t.Session))
		switch {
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
