package setup

import (
	"fmt"
	"os"
	"unicode/utf8"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/internal/hooks"
)

// A Site is the place for one client's hooks.
type Site struct {
	hooks.Spec
	Client clients.Client
	Source archive.Source // the client's own directory
}

// SiteOf returns the Site of the client that uses a source. It reports false if that client has no hooks.
func SiteOf(source archive.Source, home string) (Site, bool) {
	client := clients.Named(source.Client)
	hooked, ok := client.(hooks.Client)
	if !ok {
		return Site{}, false
	}
	return Site{Spec: hooked.Hooks(home, source.Dir), Client: client, Source: source}, true
}

// IsDefault reports whether the site is that of clients.Default.
func (s Site) IsDefault() bool { return s.Source.Client == clients.Default().Name() }

// IsPresent reports whether the client is on this machine, to judge by its directory.
func (s Site) IsPresent() bool {
	if _, err := os.Stat(s.Source.Dir); err != nil {
		return false
	}
	cohabitant, shares := s.Client.(hooks.Cohabitant)
	return !shares || cohabitant.IsPresent(s.Source.Dir)
}

// Job returns the job of an installation as this site's hooks run it.
func (s Site) Job(installation Job) Job {
	installation.Client = s.jobClient()
	return installation
}

// jobClient is the Client of the site's jobs.
func (s Site) jobClient() string {
	if s.IsDefault() {
		return ""
	}
	return s.Source.Client
}

// Rejected lists the events that must not be named, and the release of the client that rejects them.
func (s Site) Rejected() (events []string, release string) {
	if rejecter, ok := s.Client.(hooks.Rejecter); ok {
		return rejecter.RejectedEvents(s.Source.Dir)
	}
	return nil, ""
}

// Read reads the file that holds the site's hooks, which need not exist.
func (s Site) Read() (HookFile, error) {
	if s.Template != "" {
		return readPlugin(s)
	}
	return ReadSettings(s)
}

// A HookFile is a client's Settings, or a file of this program's own. Changes to it count only once they are saved.
type HookFile interface {
	// Hooks lists this program's hooks.
	Hooks() []Hook
	// Missing names the events or the files that an installation must have, and that are not there.
	Missing() []string
	// Disabled says why the client would run none of the hooks, or returns nil.
	Disabled() error
	// SetHooks leaves one hook for job at each of the client's events, and none at those that are rejected.
	SetHooks(job Job, rejected []string) (Changes, error)
	// RemoveHooks removes this program's hooks.
	RemoveHooks()
	// Save writes the changes.
	Save() error
}

// A Hook is one of this program's entries in a HookFile.
type Hook struct {
	Event string // empty in a file of this program's own, which counts as one hook
	// Async is set if the user has told the client not to wait for it. The client
	// gives the output of such a hook to the model.
	Async bool
	Job
}

// Changes lists the events at which SetHooks did something.
type Changes struct{ Added, Updated, Removed []string }

// Any reports whether there is a change.
func (c Changes) Any() bool { return len(c.Added)+len(c.Updated)+len(c.Removed) > 0 }

// commandLiteral returns the command of job's hooks as a JSON string.
func commandLiteral(job Job) (string, error) {
	command := job.hookCommand()
	if !utf8.ValidString(command) {
		return "", fmt.Errorf("JSON cannot hold a path that is not UTF-8: %q", command)
	}
	return jsonString(command), nil
}
