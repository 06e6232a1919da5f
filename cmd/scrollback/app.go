package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/health"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/osutil"
	"scrollback/internal/pathmap"
	"scrollback/objects"
)

// An app is what every verb needs: the directories, the settings and the output.
type app struct {
	out      *term.Output
	home     string
	dir      string // the archive's, absolute
	dirGiven bool   // dir came from --archive

	config    archive.Config
	configErr error // a mistake in config.toml; config then has no exclusions, and may lack sources

	sources        []archive.Source // the clients' own directories, and then those of config
	ownSources     int              // how many of sources are the clients' own
	sourcePatterns []archive.Source // those whose Dir is a glob; sources has what matches now
	clientDir      string           // the directory of clients.Default
	claudeDirGiven bool             // clientDir came from --claude-dir

	inheritedUmask int
	opened         *archive.Archive   // finish closes it
	mapping        func() pathmap.Map // the paths that `restore --map` gave, read on first use
	closingNotes   []string
}

// configure finds the directories, and reads the archive's settings. It writes nothing.
func (a *app) configure(flags globals) error {
	home, err := os.UserHomeDir()
	archiveGiven := cmp.Or(flags.Archive, os.Getenv("SCROLLBACK_DIR"))
	if err != nil && (archiveGiven == "" || flags.ClaudeDir == "" && !isRelocated(clients.Default())) {
		return fmt.Errorf("%w: set it, or give --archive and --claude-dir", err)
	}
	a.home = home
	a.dirGiven = flags.Archive != ""
	a.claudeDirGiven = flags.ClaudeDir != ""

	dataHome := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(dataHome) {
		dataHome = filepath.Join(home, ".local", "share")
	}
	a.dir, err = a.absolute(cmp.Or(archiveGiven, filepath.Join(dataHome, "scrollback")))
	if err != nil {
		return err
	}
	a.mapping = sync.OnceValue(a.loadMapping)
	a.config, a.configErr = archive.ReadConfig(a.dir)
	return a.findSources(flags.ClaudeDir)
}

// checkUser refuses a run as root, as under sudo, in another user's home, archive or client directory.
func (a *app) checkUser() error {
	dirs := []string{a.dir, a.home}
	// A source in config.toml was chosen by the archive's owner, and may well be someone else's.
	for _, source := range a.sources[:a.ownSources] {
		if !slices.Contains(a.config.Sources, source) {
			dirs = append(dirs, source.Dir)
		}
	}
	for _, dir := range dirs {
		if err := osutil.CheckOwner(cmp.Or(dir, "/")); errors.Is(err, osutil.ErrOtherUser) {
			return err
		}
	}
	return nil
}

// subject describes this run's archive and sources to packages health and hook.
func (a *app) subject() health.Subject {
	return health.Subject{
		Archive: a.dir, Home: a.home, Sources: a.sources, ClientDir: a.clientDir,
		Config: a.config, ConfigErr: a.configErr,
	}
}

// say prints a line, with any control characters in it made harmless.
func (a *app) say(format string, args ...any) {
	a.out.Printf("%s\n", term.Line(fmt.Sprintf(format, args...)))
}

// warnf writes a line to standard error.
func warnf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "scrollback: %s\n", term.Safe(fmt.Sprintf(format, args...)))
}

// notef keeps a line for standard error until the output is done, and the pager has been left.
func (a *app) notef(format string, args ...any) {
	a.closingNotes = append(a.closingNotes, fmt.Sprintf(format, args...))
}

// finish closes what is open, reports err, and returns the exit status, which is failure for most errors.
func (a *app) finish(err error, failure int) int {
	if a.opened != nil {
		_ = a.opened.Close() // it was only read
		// Whatever the verb made of an incomplete list, this is the cause.
		err = cmp.Or(a.opened.Err(), err)
	}
	status, quiet := errors.AsType[exitStatus](err)
	if outErr := a.out.Close(); outErr != nil && (err == nil || quiet) {
		err = outErr
		quiet = false
	}
	for _, note := range a.closingNotes {
		warnf("%s", note)
	}
	switch {
	case quiet:
		return int(status)
	case err == nil:
		return exitDone
	case errors.Is(a.out.Err(), syscall.EPIPE) && errors.Is(err, syscall.EPIPE):
		return exitDone // the reader, such as `head`, has all that it wants
	}
	warnf("%s", a.explain(err))
	return failure
}

// explain words an error, and adds what to try next.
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
