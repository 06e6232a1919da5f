package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/snapshot"
)

// open returns the archive for reading. Finish closes it.
func (a *app) open() (*archive.Archive, error) {
	a.catchUp()
	opened, err := archive.Open(a.dir)
	a.opened = opened
	return opened, err
}

// reopen replaces the open archive with a fresh one, to free the memory of all that was read from its catalog.
func (a *app) reopen() error {
	if err := a.opened.Close(); err != nil {
		return err
	}
	opened, err := archive.Open(a.dir)
	a.opened = opened
	return err
}

// catchUp takes a snapshot for a person at a terminal, whose first search may
// come right after a crash. A script reads the archive as it is.
// If the caches must be made again first, the person sees how far that has come.
func (a *app) catchUp() {
	if term.IsTerminal(os.Stderr) {
		progress := term.NewProgress("indexing", false)
		_ = archive.Refresh(a.dir, progress.Update) // whatever comes next meets any fault again, and reports it
		progress.Clear()
	}
	if a.out.Terminal && !archive.Busy(a.dir) {
		a.snapshotFirst()
	}
}

// snapshotFirst takes a snapshot before a verb that reads. It only warns if
// that fails, since the archive may still have what is wanted.
func (a *app) snapshotFirst() {
	if a.configErr != nil {
		return // prepare has warned of it
	}
	if a.archiveHasGone() {
		warnf("the hooks are set up for %s, which is not there: is its disk mounted?", a.tilde(a.dir))
		return
	}
	progress := term.NewProgress("archiving", true)
	options := snapshot.Options{Sources: a.sources, Progress: progress.Update}
	result, err := snapshot.Take(context.Background(), a.dir, options)
	progress.Clear()
	a.reportTrouble(result)
	if err != nil {
		warnf("the archive may be behind: %v", err)
	}
}

// archiveHasGone reports whether hooks are installed for an archive that is
// not there. A snapshot would then start a second one, and hide the fault.
func (a *app) archiveHasGone() bool {
	if !errors.Is(archive.Exists(a.dir), archive.ErrNoArchive) {
		return false
	}
	namesArchive := func(hook setup.Hook) bool { return hook.Archive == a.dir }
	return slices.ContainsFunc(a.subject().Sites(), func(site setup.Site) bool {
		file, err := site.Read()
		return err == nil && slices.ContainsFunc(file.Hooks(), namesArchive)
	})
}

// write runs change under the writer lock.
func (a *app) write(change func(*archive.Writer) error) error {
	if a.opened != nil {
		_ = a.opened.Close() // it was only read
		if err := a.opened.Err(); err != nil {
			return err // the change may have been planned from an incomplete list
		}
	}
	w, err := archive.Lock(a.dir)
	if err != nil {
		return err
	}
	return errors.Join(change(w), w.Close())
}
