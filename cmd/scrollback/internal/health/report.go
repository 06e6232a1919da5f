// Package health decides whether sessions are protected. It goes by evidence
// that snapshots happen and can be read back, and not by settings that look right.
//
// Check finds out all that `status` prints. Warning is the part of that which is quick enough for a hook.
package health

import (
	"fmt"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/secrets"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/internal/findings"
	"scrollback/internal/hooks"
)

// A Subject is an archive, and what should be going into it.
type Subject struct {
	Archive   string
	Home      string
	Sources   []archive.Source // each client's own directory comes before any other of that client's
	ClientDir string           // the config directory of clients.Default
	Config    archive.Config
	ConfigErr error // why config.toml could not be read
}

// Job returns the job that `install` sets up for the subject, without its program and environment.
func (s Subject) Job() setup.Job { return setup.Job{Archive: s.Archive, ClientDir: s.ClientDir} }

// Sites lists the places for hooks, one for each client that has them.
func (s Subject) Sites() []setup.Site {
	var sites []setup.Site
	for _, client := range clients.All() {
		if site, hasHooks := setup.SiteOf(s.ownSource(client.Name()), s.Home); hasHooks {
			sites = append(sites, site)
		}
	}
	return sites
}

// SiteOf returns the place for a client's hooks. For a name that is empty, or that only a later
// release knows to have hooks, it returns that of clients.Default.
func (s Subject) SiteOf(client string) setup.Site {
	if _, hasHooks := clients.Named(client).(hooks.Client); !hasHooks {
		client = clients.Default().Name()
	}
	site, _ := setup.SiteOf(s.ownSource(client), s.Home)
	return site
}

// ownSource returns the directory that a client uses in this environment.
func (s Subject) ownSource(client string) archive.Source {
	return s.Sources[slices.IndexFunc(s.Sources, func(source archive.Source) bool { return source.Client == client })]
}

// Log returns the archive's log.
func (s Subject) Log() runlog.Log { return runlog.In(s.Archive) }

// A Report is all that Check finds. It is also the output of `status --json`.
type Report struct {
	Protected bool     `json:"protected"`
	Problems  []string `json:"problems"` // each breaks the protection, and says what to do

	Archive      string `json:"archive"`
	Exists       bool   `json:"archive_exists"`
	Missing      bool   `json:"archive_missing"`         // it does not exist, although snapshots are set up for it
	Format       int    `json:"archive_format"`          // 0 if it is not known
	ArchiveError string `json:"archive_error,omitempty"` // why it cannot be opened
	ConfigError  string `json:"config_error,omitempty"`

	LastSnapshot   *time.Time      `json:"last_snapshot"`
	SnapshotFailed bool            `json:"snapshot_failed"` // the last one that was tried
	LastFailure    *runlog.Failure `json:"last_failure"`
	LastFullCheck  *time.Time      `json:"last_full_check"`
	Hooks          Trigger         `json:"hooks"` // those of clients.Default
	Schedule       Trigger         `json:"schedule"`
	Remote         *Remote         `json:"remote"`
	RemoteKnown    bool            `json:"remote_known"` // false if Remote is nil because its settings are out of reach

	Clients        []Client `json:"clients"`         // those that are on this machine
	Sources        []Source `json:"sources"`         // those that hold something to archive
	MissingSources []Source `json:"missing_sources"` // those that should be there, and are not

	FilesPending int   `json:"files_pending"`
	BytesPending int64 `json:"bytes_pending"`
	PendingKnown bool  `json:"pending_known"` // false if the archive could not be compared with the sources
	Sessions     int   `json:"sessions"`
	SessionsGone int   `json:"sessions_gone"`
	Bytes        int64 `json:"bytes"`
	BytesStored  int64 `json:"bytes_stored"`

	RetentionDays    int    `json:"retention_days"` // 0 if the client's settings are invalid
	RetentionSetting string `json:"-"`              // empty if the client's default applies
	Expiring         int    `json:"expiring"`
	ExpiringPending  int    `json:"expiring_pending"`

	Secrets *secrets.Summary `json:"secrets"` // nil until there has been a scan
	// RedactedOnDisk lists the clients' files that hold a value which another machine has redacted.
	RedactedOnDisk []string `json:"redacted_on_disk"`

	Losses       []findings.Loss `json:"losses"`
	Damaged      []Mention       `json:"damaged"`
	CutOff       []Mention       `json:"cut_off"`
	Interrupted  []Mention       `json:"interrupted"`
	Forgotten    []Mention       `json:"forgotten_growing"`
	SetAside     []string        `json:"set_aside"`
	SafeToDelete []string        `json:"safe_to_delete"` // those of SetAside that hold nothing that the archive lacks
}

func (r *Report) problemf(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

// A Trigger is something that should take snapshots by itself: the hooks, or the hourly run.
type Trigger struct {
	State   State      `json:"state"`
	Detail  string     `json:"detail"`
	LastRun *time.Time `json:"last_run,omitempty"`
	// MissedTurn is when the newest turn ended for which no hook fired.
	MissedTurn *time.Time `json:"missed_turn,omitempty"`
}

// A State is how a Trigger stands.
type State string

// The states.
const (
	Works  State = "ok"
	Absent State = "absent" // and `install` never added it
	Broken State = "broken"

	Untrusted   State = "untrusted"   // the hooks have never fired, and the client runs none until the person agrees
	Unsupported State = "unsupported" // the client has no hooks that this program can use
)

// A Remote is how the backup stood after the last try to reach it.
type Remote struct {
	URL          string    `json:"url"` // without credentials
	Unpushed     int       `json:"unpushed_commits"`
	LastPush     time.Time `json:"last_push,omitzero"`
	LastFailure  time.Time `json:"last_failure,omitzero"` // zero once a later try has succeeded
	Failure      string    `json:"failure,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	Damaged      bool      `json:"damaged,omitempty"` // a new machine could not recover everything from it
	Bytes        int64     `json:"bytes"`
	// SizeWarning says that the repository is near what its host allows, or is empty.
	SizeWarning string `json:"size_warning,omitempty"`
}

// A Client is how one client's own directory is protected.
type Client struct {
	Name     string    `json:"client"`
	Dir      string    `json:"dir"`
	Archived Frequency `json:"archived"`
	Hooks    Trigger   `json:"hooks"`
	// Advice says what the person can do to have it archived after every turn, where that is no problem yet.
	Advice string `json:"advice,omitempty"`
}

// A Source is a client's directory.
type Source struct {
	Client   string    `json:"client"`
	Dir      string    `json:"dir"`
	Archived Frequency `json:"archived,omitempty"`
	// UnknownColumns lists those in the client's databases that this release does not know, and leaves out.
	UnknownColumns []string `json:"unknown_columns,omitempty"`
}

// A Frequency is how often a Source is certain to be archived.
type Frequency string

// The frequencies.
const (
	EveryTurn Frequency = "every-turn"
	EveryHour Frequency = "every-hour"
	WithHooks Frequency = "with-hooks" // only when the hooks of another directory fire
	Never     Frequency = "never"
)

// A Mention is a session, or a file that has none, that deserves a look.
type Mention struct {
	ID      string     `json:"id"`
	ShortID string     `json:"-"`
	Title   string     `json:"title"`
	Time    *time.Time `json:"time"`
}

// latest returns the latest of some times, or the zero time if there are none.
func latest(times ...time.Time) time.Time {
	var result time.Time
	for _, t := range times {
		if t.After(result) {
			result = t
		}
	}
	return result
}
