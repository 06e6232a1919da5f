package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/objects"
	"scrollback/snapshot"
)

type globals struct {
	Archive   string           `placeholder:"DIR" help:"The archive. The default is $SCROLLBACK_DIR, else ~/.local/share/scrollback."`
	ClaudeDir string           `placeholder:"DIR" help:"Claude Code's directory. The default is $CLAUDE_CONFIG_DIR, else ~/.claude."`
	Version   kong.VersionFlag `help:"Print the version."`
}

// jsonFlag goes in every verb that reports.
type jsonFlag struct {
	JSON bool `help:"Print one JSON object a line."`
}

// An app is what every verb needs.
type app struct {
	out     *term.Output
	home    string
	dir     string // the archive's, absolute
	config  archive.Config
	sources []archive.Source // each client's own directory first, in the order of clients.All

	claudeDirGiven bool
	inheritedUmask int
	opened         *archive.Archive
	closingNotes   []string
}

func (a *app) configure(g globals) (err error) {
	if a.home, err = os.UserHomeDir(); err != nil && (cmp.Or(g.Archive, os.Getenv("SCROLLBACK_DIR")) == "" || cmp.Or(g.ClaudeDir, os.Getenv("CLAUDE_CONFIG_DIR")) == "") {
		return fmt.Errorf("%w: set it, or give --archive and --claude-dir", err)
	}
	dataHome := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(dataHome) {
		dataHome = filepath.Join(a.home, ".local", "share")
	}
	if a.dir, err = a.absolute(cmp.Or(g.Archive, os.Getenv("SCROLLBACK_DIR"), filepath.Join(dataHome, "scrollback"))); err != nil {
		return err
	}
	if a.config, err = archive.ReadConfig(a.dir); err != nil {
		return err
	}
	a.claudeDirGiven = g.ClaudeDir != ""
	for i, client := range clients.All() {
		dir := client.Dir(cmp.Or(a.home, os.DevNull))
		if i == 0 {
			dir = cmp.Or(g.ClaudeDir, dir)
		}
		if dir, err = a.absolute(dir); err != nil {
			return err
		}
		a.sources = append(a.sources, archive.Source{Client: client.Name(), Dir: dir})
	}
	for _, source := range a.config.Sources {
		if !slices.Contains(a.sources, source) {
			a.sources = append(a.sources, source)
		}
	}
	return nil
}

// absolute also expands the ~ that a shell leaves alone in --flag=~/path.
func (a *app) absolute(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = a.home + path[1:]
	}
	return filepath.Abs(path)
}

// spellings returns a path that the user typed as it may stand in a
// transcript: made absolute, with symlinks resolved, and as it is if it is a Windows path.
func (a *app) spellings(typed string) ([]string, error) {
	if len(typed) > 2 && typed[1] == ':' || strings.HasPrefix(typed, `\\`) {
		return []string{typed, strings.ReplaceAll(typed, "/", `\`)}, nil
	}
	path, err := a.absolute(typed)
	if err != nil {
		return nil, err
	}
	for dir, rest := path, ""; dir != "/"; dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			return slices.Compact([]string{path, filepath.Join(resolved, rest)}), nil
		}
	}
	return []string{path}, nil
}

// tilde shortens a path for display.
func (a *app) tilde(path string) string {
	if len(a.home) > 1 && archive.Within(path, a.home) {
		return "~" + path[len(strings.TrimRight(a.home, "/")):]
	}
	return path
}

// open returns the archive for reading; finish closes it.
func (a *app) open() (opened *archive.Archive, err error) {
	a.catchUp()
	a.opened, err = archive.Open(a.dir)
	return a.opened, err
}

// catchUp takes a snapshot for a person at a terminal, whose first search may
// come right after a crash. A script reads the archive as it is.
func (a *app) catchUp() {
	if a.out.Terminal && !archive.Busy(a.dir) {
		a.snapshotFirst()
	}
}

// snapshotFirst only warns if it fails, since the archive may still have what is wanted.
func (a *app) snapshotFirst() {
	progress := term.NewProgress("archiving", true)
	result, err := snapshot.Take(context.Background(), a.dir, snapshot.Options{Sources: a.sources, Progress: progress.Update})
	progress.Clear()
	if a.reportTrouble(result); err != nil {
		warnf("the archive may be behind: %v", err)
	}
}

// warnf writes to standard error.
func warnf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "scrollback: %s\n", term.Safe(fmt.Sprintf(format, args...)))
}

// notef is warnf for after the output, and the pager, are done.
func (a *app) notef(format string, args ...any) {
	a.closingNotes = append(a.closingNotes, fmt.Sprintf(format, args...))
}

// finish closes what is open, reports err, and returns the exit status.
func (a *app) finish(err error, failure int) int {
	if a.opened != nil {
		_ = a.opened.Close() // it was only read
	}
	status, quiet := errors.AsType[exitStatus](err)
	if outErr := a.out.Close(); outErr != nil && (err == nil || quiet) {
		err, quiet = outErr, false
	}
	for _, note := range a.closingNotes {
		warnf("%s", note)
	}
	switch {
	case quiet:
		return int(status)
	case err == nil || errors.Is(a.out.Err(), syscall.EPIPE) && errors.Is(err, syscall.EPIPE):
		return exitDone
	}
	warnf("%s", a.explain(err))
	return failure
}

// explain adds what to try.
func (a *app) explain(err error) string {
	if ambiguous, ok := errors.AsType[*archive.AmbiguousError](err); ok {
		return a.listCandidates(ambiguous)
	}
	switch {
	case errors.Is(err, archive.ErrNoArchive):
		return err.Error() + "\nRun `scrollback snapshot` to make one, or `scrollback install` to keep it up to date."
	case errors.Is(err, archive.ErrNotFound):
		return err.Error() + "\n`scrollback log --all` lists sessions, and `scrollback grep TEXT` finds one."
	case errors.Is(err, objects.ErrBroken), errors.Is(err, objects.ErrDamaged):
		return err.Error() + "\nRun `scrollback verify --repair`."
	}
	return err.Error()
}
